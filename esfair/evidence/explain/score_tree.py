"""The cluster's `_explanation` of a score, as arithmetic that can be done again.

A step is trusted only if redoing it gives the cluster's value. Any other is one closed feature.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

_FLOAT32_ERROR = 1e-4  # relative; the cluster adds in single precision
_DEEPEST = 40
_LONGEST_NAME = 160
_OPERATIONS = (
    (r"max plus (?P<others>[0-9.]+(E-[0-9]+)?) times others of:", "max"),
    (r"sum of:?|function score, score mode \[sum\]", "sum"),
    (r"(function score, )?product of:|function score, score mode \[multiply\]", "product"),
    (r"max of:|function score, score mode \[max\]", "max"),
    (r"min of:|function score, score mode \[min\]", "min"),
    (r"avg of:?|function score, score mode \[avg\]", "mean"),
    (r"function score, score mode \[first\]", "sum"),
)
_CONSTANT = re.compile(
    r"maxBoost|(query)?[bB]oost|weight|(primary|secondary)Weight|constant score .*|match filter: .*"
    r"|No function matched|(ConstantScore\()?\*:\*.*"
)
_NAMES = (
    (r"weight\((.*) in [0-9]+\) \[.*", r"\1"),
    (r"field value function: none\(doc\['(.*)'\]\.value.* \* factor=1\.0\)", r"\1"),
    (r"field value function: none\(doc\['(.*)'\]\.value.* \* factor=(.*)\)", r"\2 * \1"),
    (r"field value function: (\w+)\(doc\['(.*)'\]\.value.* \* factor=1\.0\)", r"\1(\2)"),
    (r"field value function: (\w+)\(doc\['(.*)'\]\.value.* \* factor=(.*)\)", r"\1(\3 * \2)"),
    (r"Function for field (.*):", r"decay of \1"),
    (r"script score function.*", "script"),
    (r"Score based on [0-9]+ child docs.*", "nested documents"),
    (r"ConstantScore\((.*)\)(\^[0-9.]+)?", r"\1"),
)


@dataclass(frozen=True, slots=True)
class Node:
    """An operation on `children`, a feature if it has a `name`, or else a constant."""

    value: float
    operation: str | None = None
    children: tuple["Node", ...] = ()
    name: str | None = None
    others: float = 0.0  # the part of its other children that a `max` adds
    reads_score: bool = False  # a script that depends, in an unknown way, on the query's score


Path = tuple[Node, ...]  # from the root to a feature


def read_tree(explanation: Mapping[str, Any], depth: int = 0) -> Node:
    value, description = float(explanation["value"]), explanation["description"].strip()
    if _CONSTANT.fullmatch(description):
        return Node(value)
    details = [
        detail
        for detail in explanation.get("details", ())
        if not detail["description"].startswith("match on required clause")
    ]
    for pattern, operation in _OPERATIONS:
        if depth < _DEEPEST and (match := re.fullmatch(pattern, description)):
            if not details:
                return Node(value)
            children = tuple(read_tree(detail, depth + 1) for detail in details)
            others = float(match.groupdict().get("others", 0))
            node = Node(value, operation, children, others=others)
            condition = details[0]["description"].partition("match filter: ")[2]
            if condition and not any(paths(node)):
                return Node(value, name=f"filter {_name(condition)}")
            if agrees(_combine(node, [child.value for child in children]), value):
                return node
    reads_score = description.startswith("script") and bool(re.search(r"\b_score\b", description))
    return Node(value, name=_name(description), reads_score=reads_score)


def agrees(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=_FLOAT32_ERROR, abs_tol=1e-9)


def paths(node: Node) -> Iterator[Path]:
    if node.name is not None:
        yield (node,)
    for child in node.children:
        yield from ((node, *path) for path in paths(child))


def features(tree: Node) -> dict[str, float]:
    """Each feature's value. One that the query uses twice has the sum of both."""
    values: dict[str, float] = {}
    for *_, leaf in paths(tree):
        values[str(leaf.name)] = values.get(str(leaf.name), 0.0) + leaf.value
    return values


def score_with(tree: Node, name: str, value: float) -> float:
    """The score if one feature had another value. Its uses keep their proportions."""
    uses = [path[-1].value for path in paths(tree) if path[-1].name == name]
    total = sum(uses)

    def redo(node: Node) -> float:
        if node.name == name:
            return value * (node.value / total if total else 1 / len(uses))
        return _combine(node, [redo(c) for c in node.children]) if node.children else node.value

    return redo(tree)


def with_leaf(node: Node, parent: Node, leaf: Node) -> Node:
    """The tree with one more child under `parent`."""
    if node is parent:
        return replace(node, children=(*node.children, leaf))
    return replace(node, children=tuple(with_leaf(c, parent, leaf) for c in node.children))


def formula(node: Node, is_inner: bool = False) -> str:
    """The arithmetic on one line, without the steps that change nothing."""
    if not node.children:
        return f"{node.value:.4g}" + (f" [{node.name}]" if node.name else "")
    children = [child for child in node.children if not _is_idle(node, child)] or node.children[:1]
    if len(children) == 1:
        return formula(children[0], is_inner)
    if node.operation == "product":
        return " \N{MULTIPLICATION SIGN} ".join(formula(child, True) for child in children)
    terms = [formula(child) for child in children]
    if node.operation == "sum":
        return f"({' + '.join(terms)})" if is_inner else " + ".join(terms)
    rest = f"; plus {node.others:g} of the others" if node.others else ""
    return f"{node.operation}({', '.join(terms)}{rest})"


def _is_idle(parent: Node, child: Node) -> bool:
    if any(paths(child)):
        return False
    if parent.operation == "min":
        return child.value > parent.value
    return (parent.operation, child.value) in (("product", 1), ("sum", 0))


def _combine(node: Node, values: Sequence[float]) -> float:
    match node.operation:
        case "sum":
            return sum(values)
        case "product":
            return math.prod(values)
        case "min":
            return min(values)
        case "mean":
            return sum(values) / len(values)
        case _:
            return max(values) + node.others * (sum(values) - max(values))


def _name(description: str) -> str:
    for pattern, name in _NAMES:
        if match := re.fullmatch(pattern, description, re.DOTALL):
            return match.expand(name)[:_LONGEST_NAME]
    return description.removesuffix(":")[:_LONGEST_NAME]
