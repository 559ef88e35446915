"""Change one feature of one item and sort again, after ter Hoeve et al. (arXiv:1805.05447)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from esfair.measures.ap_correlation import tau_ap_of_move
from esfair.measures.columns import Floats

GRID_POINTS = 11
_HALVINGS = 24  # as fine as a single-precision score


@dataclass(frozen=True)
class Dial:
    """One feature of one item, the values to try, and the item's score at each."""

    name: str
    value: float
    grid: Sequence[float]
    score_at: Callable[[float], float]


@dataclass(frozen=True)
class Influence:
    feature: str
    value: float
    low: float
    high: float
    importance: float  # 1 - mean tau_AP over the grid, which is `upward` + `downward`
    upward: float
    downward: float
    best_place: int  # in the order by score, from 1
    worst_place: int
    reverses_at: float | None  # the value at which the pair changes places, if one in range does


def grid_between(low: float, high: float) -> list[float]:
    return [float(value) for value in np.linspace(low, high, GRID_POINTS)]


def new_position(scores: Floats, position: int, score: float) -> int:
    """Where an item goes when its score changes. Ties keep the order that they had."""
    above = np.count_nonzero(scores[:position] >= score)
    return int(above + np.count_nonzero(scores[position + 1 :] > score))


def influences(
    scores: Floats, position: int, dials: Sequence[Dial], reverses: Callable[[float], bool]
) -> list[Influence]:
    """The features that can move an item, most important first.

    `scores` fall, and `reverses` says whether a new score for the item turns its pair round.
    """
    found = []
    for dial in dials:
        ends = [new_position(scores, position, dial.score_at(value)) for value in dial.grid]
        losses = [(1 - tau_ap_of_move(len(scores), position, end)) / len(ends) for end in ends]
        upward = sum((loss for loss, e in zip(losses, ends, strict=True) if e < position), 0.0)
        downward = sum((loss for loss, e in zip(losses, ends, strict=True) if e > position), 0.0)
        if upward or downward:
            found.append(
                Influence(
                    feature=dial.name,
                    value=dial.value,
                    low=min(dial.grid),
                    high=max(dial.grid),
                    importance=upward + downward,
                    upward=upward,
                    downward=downward,
                    best_place=min(position, *ends) + 1,
                    worst_place=max(position, *ends) + 1,
                    reverses_at=_tipping_point(dial, reverses),
                )
            )
    return sorted(found, key=lambda influence: -influence.importance)


def _tipping_point(dial: Dial, reverses: Callable[[float], bool]) -> float | None:
    for far in (min(dial.grid), max(dial.grid)):
        if far != dial.value and reverses(dial.score_at(far)):
            near = dial.value
            for _ in range(_HALVINGS):
                middle = (near + far) / 2
                near, far = (near, middle) if reverses(dial.score_at(middle)) else (middle, far)
            return far
    return None
