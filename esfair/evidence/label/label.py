"""The label as a whole, and that of a search."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from esfair.evidence.comparison import Comparison
from esfair.evidence.explain.rules import method_sentence
from esfair.evidence.explain.window import Window
from esfair.evidence.label.groups import ALPHA, Diversity, Fairness, diversity, fairness
from esfair.evidence.label.scoring import (
    TOP,
    UNSTABLE_SLOPE,
    Ingredients,
    Recipe,
    Stability,
    attribute,
    ingredients,
    stability,
)
from esfair.measures.columns import Codes, Floats, membership_column

MOST_NUMERIC_ATTRIBUTES = 50
POLICY_GROUPS = "Groups of the policy"
_SHOWN_PARTS = 8

Attributes = Mapping[str, Mapping[str, Codes]]  # each attribute's groups, in rank order


@dataclass(frozen=True)
class Order:
    """The parts of a label that depend on the order."""

    name: str  # "plain", or "reordered" for a policy's order
    leaders: Sequence[str]
    stability: Stability
    fairness: Sequence[Fairness]
    diversity: Sequence[Diversity]


@dataclass(frozen=True)
class Label:
    """`orders` has the plain order, then the policy's if that differs, and none without items."""

    subject: str
    count: int
    recipe: Recipe
    ingredients: Ingredients
    orders: Sequence[Order]
    notes: Sequence[str] = field(default_factory=list)
    top: int = TOP
    alpha: float = ALPHA
    unstable_slope: float = UNSTABLE_SLOPE


def label_of_search(comparison: Comparison, *, name_field: str | None = None) -> Label:
    """The label of a search's window. It does no I/O, but is too slow for the event loop.

    The recipe lists the score's parts if the comparison was made with `explain=True`. The
    ingredients are the numeric fields of the hits' `_source`. Hits are called by their
    `name_field`, or else by their id.
    """
    hits, policy = comparison.hits, comparison.policy
    is_scored = bool(hits) and all(hit.score is not None for hit in hits)
    scores = np.array([hit.score for hit in hits], dtype=float) if is_scored else None
    groups = {n: membership_column(list(m), n) for n, m in comparison.memberships.items()}
    positions = {"plain": list(range(len(hits)))} if hits else {}
    if comparison.moves_hits:
        positions["reordered"] = list(comparison.order)
    orders = [
        measure_order(
            name,
            [hits[position].name(name_field) for position in order[:TOP]],
            None if scores is None else scores[order],
            {POLICY_GROUPS: {group: codes[order] for group, codes in groups.items()}},
        )
        for name, order in positions.items()
    ]
    notes = ["The search matched nothing."] if not hits else tie_notes(scores)
    if hits and not comparison.moves_hits:
        notes.append(f"The policy {policy.name} moves no hit of this search.")
    if (comparison.total or 0) > len(hits):
        notes.append(
            f"This label describes the best {len(hits):,} of at least {comparison.total:,} "
            "matches. A group that the score keeps out of them does not show here."
        )
    numbers = _numeric_fields([hit.source for hit in hits])
    subject = f"A search of {comparison.target}"
    return Label(
        subject, len(hits), _recipe(comparison), ingredients(scores, numbers), orders, notes
    )


def measure_order(
    name: str, leaders: Sequence[str], scores: Floats | None, attributes: Attributes
) -> Order:
    return Order(
        name,
        leaders,
        stability(scores),
        [fairness(*group) for groups in attributes.values() for group in groups.items()],
        [diversity(*pair) for pair in attributes.items()],
    )


def tie_notes(scores: Floats | None) -> list[str]:
    tied = 0 if scores is None else int(np.count_nonzero(np.diff(scores) == 0))
    if not tied:
        return []
    return [f"Items tied with the one above: {tied:,}. They are measured in the order they came."]


def _recipe(comparison: Comparison) -> Recipe:
    window = Window(comparison.hits)
    parts = [
        attribute(name, None, np.array([values.get(name, np.nan) for values in window.values]))
        for name in window.names[:_SHOWN_PARTS]
    ]
    sentence = "The parts of the cluster's score are not known."
    if parts:
        sentence = "The cluster builds each score from these parts, shown for hits that have them."
        if rest := len(window.names) - len(parts):
            sentence += f" Rarer parts, not shown: {rest:,}."
    return Recipe(parts, f"{sentence} {method_sentence(comparison.policy)}")


def _numeric_fields(sources: Sequence[Mapping[str, Any]]) -> dict[str, Floats]:
    """The commonest fields that hold one number in at least half of the hits."""
    found: dict[str, dict[int, float]] = {}
    for position, source in enumerate(sources):
        for name, value in _numbers_in(source):
            found.setdefault(name, {})[position] = value
    commonest = sorted(found, key=lambda name: -len(found[name]))[:MOST_NUMERIC_ATTRIBUTES]
    return {
        name: np.array([found[name].get(position, np.nan) for position in range(len(sources))])
        for name in commonest
        if 2 * len(found[name]) >= len(sources)
    }


def _numbers_in(source: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for key, value in source.items():
        if isinstance(value, dict):
            yield from _numbers_in(value, f"{prefix}{key}.")
        elif type(value) in (int, float):
            yield prefix + key, float(str(value))  # an integer may be too long for float()
