"""The explanation of two items' order, for a search or for a table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from esfair.evidence.comparison import Comparison
from esfair.evidence.explain.perturbation import (
    Dial,
    Influence,
    grid_between,
    influences,
    new_position,
)
from esfair.evidence.explain.rules import method_sentence, move_sentence
from esfair.evidence.explain.score_tree import Node, formula
from esfair.evidence.explain.window import MOST_FEATURES, Window
from esfair.evidence.label.ranked_table import RankedTable
from esfair.measures.columns import Floats
from esfair.rescorers.order import full_order

_SHOWN_FEATURES = 3


@dataclass(frozen=True)
class Side:
    """One of the two items. Places count from 1."""

    name: str
    place: int
    plain_place: int
    score: float | None
    groups: Mapping[str, bool | None]
    formula: str | None
    parts: Mapping[str, float]  # each feature's value
    move: str | None
    influences: Sequence[Influence]

    @property
    def leading_influences(self) -> Sequence[Influence]:
        return self.influences[:_SHOWN_FEATURES]


@dataclass(frozen=True)
class Explanation:
    upper: Side
    lower: Side
    decided_by: str  # "score", "tie", "sort" or "rule"
    answer: str
    method: str | None
    reversals: Sequence[str]  # in words, each single change that turns the pair round
    notes: Sequence[str]  # what could not be worked out, and why


def explain_pair(
    comparison: Comparison, first: int, second: int, *, name_field: str | None = None
) -> Explanation:
    """Why the higher of two hits, given as plain positions in either order, is above the other.

    The score's parts and the perturbation need a comparison made with `explain=True`. This does
    no I/O but may take a second. Raises ValueError unless these are two hits of the window.
    Hits are called by their `name_field`, or else by their id.
    """
    hits = comparison.hits
    _check_pair(first, second, len(hits))
    pair = sorted((first, second), key=comparison.order.index)
    window = Window(hits)
    scores = np.array([hit.score for hit in hits], dtype=float)
    names = list(dict.fromkeys([*window.values[first], *window.values[second], *window.names]))
    notes = _limits(comparison, window, pair, scores)
    can_perturb = not notes
    if can_perturb and (scripts := window.scripts_reading_score()):
        names = scripts
        notes.append("A script reads `_score`, so only the script's own result could be changed.")
    if can_perturb and len(names) > MOST_FEATURES:
        notes.append(f"Only {MOST_FEATURES} of the score's {len(names)} features were changed.")
    reruns = _can_rerun(comparison)
    if can_perturb and not reruns:
        notes.append("The changes tried are to the order by score. The rescorer was not run again.")

    sides = []
    for position, other in (pair, pair[::-1]):
        hit, tree = hits[position], window.trees[position]
        dials, unplaced = window.dials(position, names[:MOST_FEATURES] if can_perturb else [])
        if unplaced:
            notes.append(
                f"{hit.name(name_field)} does not match {', '.join(unplaced)}, and the "
                "explanations do not show what its score would be if it did."
            )
        reverses = partial(_reverses_scores, scores, position, other)
        if reruns:
            reverses = partial(_reverses_served, comparison, scores, position, other)
        sides.append(
            Side(
                name=hit.name(name_field),
                place=comparison.order.index(position) + 1,
                plain_place=position + 1,
                score=hit.score,
                groups={
                    name: members[position] for name, members in comparison.memberships.items()
                },
                formula=formula(tree) if tree else None,
                parts=window.values[position],
                move=move_sentence(comparison, position),
                influences=influences(scores, position, dials, reverses),
            )
        )
    order = "" if reruns else " by score"
    return _explanation(sides, method_sentence(comparison.policy), notes, can_perturb, order)


def explain_rows(
    table: RankedTable, first: int, second: int, grids: Mapping[str, Sequence[float]] = {}
) -> Explanation:
    """The same for two positions of a table. `grids` replaces a column's values to try."""
    _check_pair(first, second, len(table.scores))
    pair = sorted((first, second))
    sides = [_row(table, position, other, grids) for position, other in (pair, pair[::-1])]
    notes = list(table.notes)
    if not table.weights:
        notes.append("A score column does not say how it was made. Declare a recipe with --weight.")
    return _explanation(sides, None, notes, bool(table.weights), "")


def _row(
    table: RankedTable, position: int, other: int, grids: Mapping[str, Sequence[float]]
) -> Side:
    score = float(table.scores[position])
    dials, terms = [], []
    for name, weight in table.weights.items():
        column = table.ingredients[name]
        value = float(column[position])
        grid = grids.get(name) or grid_between(column.min(), column.max())
        dials.append(Dial(name, value, grid, partial(_weighted, score, weight, value)))
        terms.append(Node(weight * value, "product", (Node(weight), Node(value, name=name))))
    reverses = partial(_reverses_scores, table.scores, position, other)
    return Side(
        name=table.name(position),
        place=position + 1,
        plain_place=position + 1,
        score=score,
        groups={},
        formula=formula(Node(score, "sum", tuple(terms))) if terms else None,
        parts={dial.name: dial.value for dial in dials},
        move=None,
        influences=influences(table.scores, position, dials, reverses),
    )


def _weighted(score: float, weight: float, present: float, value: float) -> float:
    return score + weight * (value - present)


def _check_pair(first: int, second: int, count: int) -> None:
    if first == second or not (0 <= first < count and 0 <= second < count):
        raise ValueError(f"Pick two different items of the {count:,} that are ranked.")


def _limits(
    comparison: Comparison, window: Window, pair: Sequence[int], scores: Floats
) -> list[str]:
    """Whatever rules the perturbation out."""
    hits = comparison.hits
    if np.isnan(scores).any():
        return ["The search is sorted by a field, so there is no score to take apart."]
    if any(hits[position].explanation is None for position in pair):
        return ["The cluster gave no explanation of the scores, so their parts are unknown."]
    if unread := [hits[position].id for position in pair if window.trees[position] is None]:
        return [f"The cluster's explanation of {unread[0]} does not add up to its score."]
    if (np.diff(scores) > 0).any():
        return ["The plain order does not follow the scores, so no change to them was tried."]
    return []


def _can_rerun(comparison: Comparison) -> bool:
    """Whether new scores alone settle the new order, and quickly."""
    policy, rescorer = comparison.policy, comparison.policy.rescorer
    is_slow = rescorer.is_slow(policy.k, policy.window, len(policy.groups))
    return not (is_slow or rescorer.is_random or rescorer.keeps_ledger or rescorer.feature_fields())


def _reverses_scores(scores: Floats, position: int, other: int, score: float) -> bool:
    return bool(score < scores[other] if position < other else score > scores[other])


def _reverses_served(
    comparison: Comparison, scores: Floats, position: int, other: int, score: float
) -> bool:
    plain = [index for index in range(len(scores)) if index != position]
    plain.insert(new_position(scores, position, score), position)
    candidates = replace(
        comparison.candidates,
        scores=[score if index == position else float(scores[index]) for index in plain],
        groups={g: [members[i] for i in plain] for g, members in comparison.memberships.items()},
        complete=True,
    )
    placement = comparison.policy.rescorer.rank(candidates, comparison.context)
    assert placement is not None, "a complete window always has an answer"
    new, old = [plain[index] for index in full_order(placement.top, len(plain))], comparison.order
    return (new.index(position) < new.index(other)) != (old.index(position) < old.index(other))


def _explanation(
    sides: Sequence[Side], method: str | None, notes: Sequence[str], was_tried: bool, order: str
) -> Explanation:
    upper, lower = sides
    reversals = [
        f"The two change places{order} if {_change(side, influence, influence.reverses_at)}."
        for side in sides
        for influence in side.influences
        if influence.reverses_at is not None
    ]
    if was_tried and not reversals:
        reversals = [f"No one feature, within its range here, makes the two change places{order}."]
    decided_by, cause = _cause(upper, lower)
    answer = (
        f"{upper.name} (place {upper.place}) is above {lower.name} (place {lower.place}) {cause}"
    )
    return Explanation(upper, lower, decided_by, answer, method, reversals, notes)


def _change(side: Side, influence: Influence, limit: float) -> str:
    present, needed = f"{influence.value:.5g}", f"{limit:.5g}"
    verb = "rises" if limit > influence.value else "falls"
    is_tie = math.isclose(limit, influence.value, rel_tol=1e-5, abs_tol=1e-7)
    extent = "by any amount" if is_tie else f"past {needed}"
    return f"{influence.feature} {verb} for {side.name} from {present} {extent}"


def _cause(upper: Side, lower: Side) -> tuple[str, str]:
    if upper.plain_place > lower.plain_place:
        return "rule", (
            f"because the policy moved it there. Without the policy they are at places "
            f"{upper.plain_place} and {lower.plain_place}."
        )
    if upper.score is None or lower.score is None or upper.score < lower.score:
        return "sort", "because the cluster sorted it first."
    if upper.score == lower.score:
        return "tie", f"only because it came first: both score {upper.score:.7g}."
    return "score", f"because its score is higher: {upper.score:.7g} against {lower.score:.7g}."
