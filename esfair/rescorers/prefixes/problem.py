"""What the solvers for several groups share: who can be placed, and what an order is worth."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from esfair.measures.columns import Flags, Floats, Indexes
from esfair.rescorers.base import Membership
from esfair.rescorers.prefixes.limits import Limits

Kind = tuple[bool, ...]  # whether a candidate is in each group

# Small enough to decide only ties, large enough to survive the solvers' rounding.
_TIE_BREAK = 1e-7


class Solution(NamedTuple):
    top: list[int]
    is_optimal: bool = True


@dataclass(frozen=True)
class Problem:
    """Least total miss first, then most merit times attention, then nearest the plain order."""

    limits: Sequence[Limits]
    queues: dict[Kind, list[int]]  # each kind's best k; some best order keeps these in order
    merit: Floats  # from 1 down to 0
    weights: Floats  # from 1 down, one for each position

    @property
    def k(self) -> int:
        return len(self.weights)

    @cached_property
    def items(self) -> Indexes:
        return np.fromiter(chain.from_iterable(self.queues.values()), np.intp)

    @cached_property
    def kinds(self) -> Flags:
        """For each of `items`, whether it is in each group."""
        return np.repeat(list(self.queues), [len(queue) for queue in self.queues.values()], axis=0)

    @cached_property
    def tables(self) -> Indexes:
        """For each group, its floors and its ceilings."""
        return np.array(self.limits)

    @property
    def overlaps(self) -> bool:
        return any(sum(kind) > 1 for kind in self.queues)

    @property
    def miss_cost(self) -> float:
        """More than any order's gains add up to."""
        return float(self.weights.sum()) + 1

    def gains(self, rows: Indexes | slice = slice(None)) -> Floats:
        """What those rows of `items` are worth at each position."""
        items = self.items[rows]
        earliness = np.outer(1 - items / len(self.merit), np.arange(self.k, 0, -1) / self.k)
        gains: Floats = np.outer(self.merit[items], self.weights)
        gains += _TIE_BREAK / self.k * earliness
        return gains

    def in_queue_order(self, rows: Sequence[int]) -> list[int]:
        """Give each position to the best candidate left of the kind of that row of `items`."""
        heads = [head for queue in self.queues.values() for head in [iter(queue)] * len(queue)]
        return [next(heads[row]) for row in rows]


def pose(
    memberships: Sequence[Membership],
    limits: Sequence[Limits],
    scores: Sequence[float] | None,
    attention: Sequence[float],
) -> Problem:
    queues: dict[Kind, list[int]] = {}
    for index, kind in enumerate(zip(*(map(bool, m) for m in memberships), strict=True)):
        queue = queues.setdefault(kind, [])
        if len(queue) < len(attention):
            queue.append(index)
    reach = max(queue[-1] for queue in queues.values()) + 1
    return Problem(limits, queues, _merit(scores, reach), np.array(attention) / attention[0])


def _merit(scores: Sequence[float] | None, count: int) -> Floats:
    if scores is not None:
        # The plain order has the last word where its scores rise, as after a rescore's window.
        # Halves cannot overflow when subtracted.
        halves = np.minimum.accumulate(np.array(scores[:count], dtype=np.float64)) / 2
        if np.isfinite(halves).all() and halves[0] > halves[-1]:
            merit: Floats = (halves - halves[-1]) / (halves[0] - halves[-1])
            return merit
    return np.linspace(1, 0, count)
