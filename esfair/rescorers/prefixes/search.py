"""Overlapping groups: branch and bound over prefixes, with all those of one length at once.

A prefix is how far it has got in each kind's queue. Prices bound what the rest can add to it, so
few prefixes stay in the running. A count limits the work, so the order never depends on load.
"""

from itertools import islice
from typing import NamedTuple

import numpy as np

from esfair.measures.columns import Floats, Indexes
from esfair.rescorers.prefixes.prices import Prices, improving_prices
from esfair.rescorers.prefixes.problem import Problem, Solution

# Each attempt's further rounds of pricing, and the most prefixes of one length that it keeps.
_ATTEMPTS = ((4, 48), (8, 512), (16, 4096))
_MOST_STEPS = 3_000_000  # prefixes kept, times k, kinds and groups
_ROUNDING = 1e-13


class _Outlook(NamedTuple):
    """By a prefix's length: the parts of the bound on what the remaining positions can add."""

    unplaced: Floats  # for each row: from that candidate and all in later rows
    members: Floats  # for each group: from each member that is already placed
    fixed: Floats


def search(problem: Problem) -> Solution:
    """The best order, or else the best that was found within the limit on work."""
    gains = problem.gains()
    rounds = improving_prices(problem, gains)
    widest = max(_MOST_STEPS // (problem.k * len(problem.queues) * len(problem.limits)), 1)
    rows: list[int] = []
    worth = -np.inf
    for round_count, width in _ATTEMPTS:
        *_, prices = islice(rounds, round_count)
        outlook = _outlook(problem, gains, prices)
        found, dropped = _beam(problem, gains, outlook, min(width, widest), worth)
        rows, worth = found or (rows, worth)
        if (is_proven := dropped <= worth + _ROUNDING) or width >= widest:
            break
    return Solution(problem.items[rows].tolist(), is_proven)


def _outlook(problem: Problem, gains: Floats, prices: Prices) -> _Outlook:
    """With members and places paid for, each candidate can simply take its best position left."""
    members, places = _from_here_on(prices.members), _from_here_on(prices.places)
    profits = gains + problem.kinds @ members[:, :-1] - places[:-1]
    best_left = np.maximum.accumulate(np.maximum(profits, 0)[:, ::-1], axis=1)[:, ::-1]
    unplaced = np.zeros((problem.k + 1, len(gains) + 1))
    unplaced[:-1] = _from_here_on(best_left.T)
    return _Outlook(unplaced, members.T, _from_here_on(places[:-1] - prices.owed))


def _from_here_on(values: Floats) -> Floats:
    """Along the last axis, the sum of each value and all later ones, and then a 0."""
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    sums[..., :-1] = values[..., ::-1].cumsum(axis=-1)[..., ::-1]
    return sums


def _beam(
    problem: Problem, gains: Floats, outlook: _Outlook, width: int, to_beat: float
) -> tuple[tuple[list[int], float] | None, float]:
    """Any better order's rows and worth, and the highest bound of a prefix that found no room."""
    ends = np.cumsum([len(queue) for queue in problem.queues.values()])
    kinds = np.array(list(problem.queues), dtype=np.float64)
    # A prefix's name is the sum of a random number for the kind of each of its hits.
    tags = np.random.default_rng(0).integers(2**63, size=len(ends), dtype=np.uint64)
    heads, counts = np.append(0, ends[:-1])[None], np.zeros((1, len(problem.limits)))
    worths, names, miss_cost = np.zeros(1), np.zeros(1, np.uint64), problem.miss_cost
    steps: list[tuple[Indexes, Indexes]] = []
    dropped = -np.inf
    for position, (floors, ceilings) in enumerate(problem.tables.T):
        unplaced, members, fixed = (part[position + 1] for part in outlook)
        parents, kind = (heads < ends).nonzero()
        rows, counts = heads[parents, kind], counts[parents] + kinds[kind]
        misses = np.maximum(np.maximum(floors - counts, counts - ceilings), 0).sum(axis=1)
        worths = worths[parents] + gains[:, position][rows] - miss_cost * misses
        in_queues = (unplaced[heads] - unplaced[ends]).sum(axis=1)[parents]
        in_queues -= unplaced[rows] - unplaced[rows + 1]
        bounds = worths + in_queues + counts @ members + fixed

        kept = (bounds > to_beat + _ROUNDING).nonzero()[0]
        if not len(kept):
            return None, dropped
        # Of the prefixes that hold the same hits, only the best can lead anywhere.
        kept, names = kept[(-worths[kept]).argsort(kind="stable")], names[parents] + tags[kind]
        kept = kept[np.unique(names[kept], return_index=True)[1]]
        if len(kept) > width:
            kept = kept[(-bounds[kept]).argsort(kind="stable")]
            kept, dropped = kept[:width], max(dropped, float(bounds[kept[width]]))
        heads, counts, worths, names = heads[parents[kept]], counts[kept], worths[kept], names[kept]
        heads[np.arange(len(kept)), kind[kept]] += 1
        steps.append((parents[kept], rows[kept]))
    return (_rows_of(int(worths.argmax()), steps), float(worths.max())), dropped


def _rows_of(prefix: int, steps: list[tuple[Indexes, Indexes]]) -> list[int]:
    placed = []
    for parents, rows in reversed(steps):
        placed.append(int(rows[prefix]))
        prefix = parents[prefix]
    return placed[::-1]
