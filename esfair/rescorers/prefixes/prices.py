"""Prices on the limits, under which the best unconstrained order nearly meets them.

An order's worth is a sum over its prefixes, so each prefix is priced as if it were chosen alone.
Any prices give a true bound on what an order can be worth. Better ones only give a closer bound.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from esfair.measures.columns import Floats
from esfair.rescorers.prefixes.problem import Problem

# Groups whose limits conflict outbid each other in small steps, so the change over two rounds is
# also tried this many more times.
_STRIDES = np.array([0, 1, 5, 30, 200, 2000])[:, None, None]


class Prices(NamedTuple):
    members: Floats  # by group and prefix: paid for each member, or charged under a ceiling
    places: Floats  # by prefix: about what its last hit is worth to it, at those prices
    owed: Floats  # by prefix: what the members that its limits ask for would be paid


def improving_prices(problem: Problem, gains: Floats) -> Iterator[Prices]:
    """The prices after each further round, in which all prefixes are worked on at once."""
    prefixes, most = np.arange(problem.k), problem.miss_cost
    # By prefix and candidate. As costs, so that a sort puts the best first.
    costs, kinds = np.diff(gains, append=0).T, problem.kinds.T
    floors, ceilings = problem.tables.swapaxes(0, 1)
    is_placed = np.arange(len(gains)) <= prefixes[:, None]
    prices = older = np.zeros((len(kinds), problem.k))
    while True:
        newer = _each_in_turn(problem, costs - prices.T @ kinds, prices)
        tried, older = np.clip(newer + _STRIDES * (newer - older), -most, most), prices
        ranked = np.sort(costs - tried.swapaxes(1, 2) @ kinds)
        owed = (tried * np.where(tried > 0, floors, ceilings)).sum(axis=1)
        best = ((ranked * is_placed).sum(axis=2) + owed).argmax(axis=0)
        prices, ranked = tried[best, :, prefixes].T, ranked[best, prefixes]
        last, following = ranked[prefixes, [prefixes, np.minimum(prefixes + 1, len(gains) - 1)]]
        yield Prices(prices, -(last + following) / 2, owed[best, prefixes])


def _each_in_turn(problem: Problem, costs: Floats, prices: Floats) -> Floats:
    """Give one group after another the prices at which it just keeps its limits."""
    prefixes, most, prices = np.arange(problem.k), problem.miss_cost, prices.copy()
    # The infinite costs stand for a side of which none is wanted, and for one that has run out.
    ends = np.tile([-np.inf, np.inf], (problem.k, 1))
    for members, (floors, ceilings), price in zip(
        problem.kinds.T, problem.tables, prices, strict=True
    ):
        own, other = (
            np.sort(np.concatenate([costs[:, side], ends], axis=1)) for side in (members, ~members)
        )
        # The prices at which the member of each of these ranks displaces another hit.
        ranks = np.array([floors, floors + 1, ceilings, ceilings + 1])
        steps = price + own[prefixes, np.minimum(ranks, own.shape[1] - 1)]
        steps -= other[prefixes, np.minimum(prefixes + 2 - ranks, other.shape[1] - 1)]
        steps[2:] *= -1
        steps = np.minimum(np.maximum(steps, 0), most)
        # The middle of the range: at either end, overlapping groups block each other's next step.
        paid, charged = (steps[::2] + steps[1::2]) / 2
        costs = costs - (paid - charged - price)[:, None] * members
        price[:] = paid - charged
    return prices
