"""Amortized fairness: over many searches, attention keeps up with relevance.

One ranking has one unit of attention to give and one unit of relevance to credit. The rescorer
reads the running totals from `Context.history` and says what a page adds; others keep them.
"""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from datetime import timedelta
from importlib import import_module
from typing import ClassVar, Literal

import numpy as np
from pydantic import field_validator

from esfair.measures.columns import Floats
from esfair.rescorers.base import (
    Candidates,
    Context,
    Figures,
    Placement,
    Rescorer,
    UnusableScoresError,
)
from esfair.rescorers.equity.accounts import Totals
from esfair.rescorers.equity.floor import Floor, Top, as_far_as_allowed
from esfair.rescorers.equity.groups import lags, lifted
from esfair.rescorers.equity.items import equitable_top
from esfair.rescorers.settings import as_proportion, as_seconds

_SIDES = (True, False)  # a group's members, and the other hits whose attribute is known
_QUICK_K = 25
_QUICK_WINDOW = 300


class Amortized(Rescorer):
    """Give attention to whatever has so far had less of it than its scores have earned.

    `level` is `"item"` for equity of attention (Biega et al., SIGIR 2018) or `"group"` for FairCo
    (Morik et al., SIGIR 2020). Every order keeps an NDCG of `min_ndcg` over its top k. History
    counts half after `half_life`: seconds, a `timedelta`, or text such as `"12h"`.
    """

    name: ClassVar[str] = "amortized"
    has_constraint: ClassVar[bool] = False
    keeps_ledger: ClassVar[bool] = True

    min_ndcg: float = 0.9
    level: Literal["item", "group"] = "item"
    half_life: float = timedelta(days=7).total_seconds()

    @field_validator("min_ndcg", mode="before")
    @classmethod
    def _floor(cls, value: object) -> float:
        return as_proportion(value, example=0.9)

    @field_validator("half_life", mode="before")
    @classmethod
    def _seconds(cls, value: object) -> float:
        if (seconds := as_seconds(value)) is None:
            raise ValueError(f"got {value}, expected a duration above zero, such as 30m, 12h or 7d")
        return seconds

    def rank(self, candidates: Candidates, context: Context) -> Placement | None:
        if not candidates.complete:
            return None
        relevance, sides = _relevance(candidates), _sides(candidates)
        k, history = min(context.k, candidates.count), context.history
        totals = np.zeros((candidates.count if self.level == "item" else len(sides), 2))
        if history.totals:
            totals[:] = history.totals
        floor = Floor.of(relevance, k, self.min_ndcg)
        if history.top is None and k:
            top = self._top(totals[:, 0] - totals[:, 1], sides, floor, context.attention)
        else:
            top = np.array(history.top or (), np.intp)

        by_group = sides[::2].dot(totals) if self.level == "item" else totals[::2]
        # How the ratio moves after a page of one hit tells whether that hit is a member.
        figures: dict[str, Figures] = {
            group: {"attention_ratio": attention / earned if earned and context.detailed else None}
            for group, (attention, earned) in zip(candidates.groups, by_group.tolist(), strict=True)
        }
        order: list[int] = top.tolist()
        # A viewer's order outlives the scores that it was made for, so it can break the floor.
        satisfied = floor.slack(top) >= 0
        return Placement(order[: context.wanted], satisfied, order == list(range(k)), figures)

    def accounts(self, ids: Iterable[Hashable], groups: Iterable[str]) -> list[Hashable]:
        """The names of a window's accounts, in the order of `History.totals` and `entries`."""
        if self.level == "item":
            return list(ids)
        return [(group, side) for group in groups for side in _SIDES]

    def entries(
        self, candidates: Candidates, attention: Sequence[float], served: Mapping[int, int]
    ) -> list[Totals]:
        """What each account gains when some of the top k positions, from 0, show these candidates.

        The whole window earns relevance, but only as much in all as the attention that was paid
        out. So the books balance however many pages a viewer sees.
        """
        received = np.zeros(candidates.count)
        received[list(served.values())] = _weights(attention, candidates.count)[list(served)]
        entries = np.column_stack([received, received.sum() * _relevance(candidates)])
        if self.level == "group":
            entries = _sides(candidates).dot(entries)
        return list(map(tuple, entries.tolist()))

    def named_groups(self) -> tuple[str, ...]:
        return ()

    def prepare(self, k: int) -> None:
        if self.level == "item":
            import_module("scipy.optimize")

    def is_slow(self, k: int, window: int, group_count: int) -> bool:
        return k > _QUICK_K or window > _QUICK_WINDOW

    def _top(self, surplus: Floats, sides: Floats, floor: Floor, attention: Sequence[float]) -> Top:
        relevance = floor.gains
        if self.level == "item":
            return equitable_top(surplus - relevance, _weights(attention, floor.k), floor)
        return as_far_as_allowed(lifted(relevance, lags(surplus, sides, relevance)), floor)


def _relevance(candidates: Candidates) -> Floats:
    """Each candidate's share of the window's scores."""
    if candidates.scores is None:
        raise UnusableScoresError("amortized needs scores, and these hits have none")
    scores = np.array(candidates.scores, np.float64)
    if not ((scores >= 0) & (scores < math.inf)).all():
        raise UnusableScoresError("amortized needs scores that are finite and 0 or more")
    scores = scores / scores.max() if scores.any() else np.ones(len(scores))
    shares: Floats = scores / scores.sum()
    return shares


def _weights(attention: Sequence[float], count: int) -> Floats:
    """Each position's share of the attention that a list of `count` hits gets."""
    weights = np.array(attention[:count])
    shares: Floats = weights / weights.sum()
    return shares


def _sides(candidates: Candidates) -> Floats:
    rows = [
        [member == side for member in members]
        for members in candidates.groups.values()
        for side in _SIDES
    ]
    return np.array(rows, np.float64).reshape(len(rows), candidates.count)
