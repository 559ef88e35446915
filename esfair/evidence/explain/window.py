"""The score trees of a window's hits, and each feature as a dial that can be turned on one hit."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from esfair.evidence.comparison import Hit
from esfair.evidence.explain.perturbation import Dial, grid_between
from esfair.evidence.explain.score_tree import (
    Node,
    Path,
    agrees,
    features,
    paths,
    read_tree,
    score_with,
    with_leaf,
)

MOST_FEATURES = 40
# What a clause that does not match is worth to the operation above it.
_ABSENT = {"sum": 0.0, "max": 0.0, "product": 1.0}


class Window:
    """`trees` has None for a hit without an explanation that adds up to its score."""

    def __init__(self, hits: Sequence[Hit]) -> None:
        self._hits = hits
        self.trees = [_tree_of(hit) for hit in hits]
        self._paths = [_single_uses(tree) if tree else {} for tree in self.trees]
        self.values = [features(tree) if tree else {} for tree in self.trees]
        counts = Counter(name for values in self.values for name in values)
        self.names = [name for name, _ in counts.most_common()]

    def scripts_reading_score(self) -> list[str]:
        """Where there are any, no other feature can change without changing these too."""
        leaves = (path[-1] for tree in self.trees if tree for path in paths(tree))
        return sorted({str(leaf.name) for leaf in leaves if leaf.reads_score})

    def dials(self, position: int, names: Sequence[str]) -> tuple[list[Dial], list[str]]:
        """A hit's dials, each over its range in the window, and the features that have none."""
        dials, unplaced = [], []
        for name in names:
            tree = self._tree_with(position, name)
            if tree is None:
                unplaced.append(name)
                continue
            value = features(tree)[name]
            seen = [value, *(values[name] for values in self.values if name in values)]
            if any(other and name not in other for other in self.values):
                parents = [path[-2] for path in paths(tree) if path[-1].name == name and path[1:]]
                seen += [0.0 for parent in parents if parent.operation in ("sum", "max")]
            # The offset makes the present value give exactly the cluster's score, ties and all.
            base = score_with(tree, name, value)
            score_at = partial(_score_at, tree, name, self._hits[position].score or 0.0, base)
            dials.append(Dial(name, value, grid_between(min(seen), max(seen)), score_at))
        return dials, unplaced

    def _tree_with(self, position: int, name: str) -> Node | None:
        """Explanations leave out what did not match, so other hits must show where it belongs."""
        tree, own = self.trees[position], self._paths[position]
        if tree is None or name in self.values[position]:
            return tree
        for other in self._paths:
            for shared in [key for key in own if key in other] if name in other else ():
                if parent := _place_of(other[name], other[shared], own[shared]):
                    return with_leaf(tree, parent, Node(_ABSENT[str(parent.operation)], name=name))
        return None


def _score_at(tree: Node, name: str, score: float, base: float, value: float) -> float:
    return score + (score_with(tree, name, value) - base)


def _tree_of(hit: Hit) -> Node | None:
    if hit.explanation is None or hit.score is None:
        return None
    tree = read_tree(hit.explanation)
    return tree if agrees(tree.value, hit.score) else None


def _single_uses(tree: Node) -> dict[str, Path]:
    found = list(paths(tree))
    uses = Counter(path[-1].name for path in found)
    return {str(path[-1].name): path for path in found if uses[path[-1].name] == 1}


def _place_of(wanted: Path, landmark: Path, own_landmark: Path) -> Node | None:
    """The node of our tree that would hold a feature, found from one that both trees have."""
    if [node.operation for node in landmark] != [node.operation for node in own_landmark]:
        return None
    fork = sum(a is b for a, b in zip(wanted, landmark, strict=False)) - 1
    operations = [node.operation for node in wanted[fork:-1]]
    is_sibling = len(operations) == 1 and operations[0] in _ABSENT
    return own_landmark[fork] if is_sibling or set(operations) == {"sum"} else None
