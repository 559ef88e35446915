"""Equity of attention (Biega et al., SIGIR 2018): one round's order for individual items.

The order should minimise the sum of |attention - relevance| over all items, above an NDCG floor.
Without the floor that is a sort. With it, it is an assignment problem with one more row, which
is relaxed here with a multiplier; single moves then spend the slack that is left.
"""

import heapq

import numpy as np

from esfair.measures.columns import Floats
from esfair.rescorers.equity.floor import Floor, Top, as_far_as_allowed, highest

LARGEST_ASSIGNMENT = 100  # its time grows with k cubed

_MOST_ASSIGNMENTS = 12
_MOST_MOVES = 6
_NOTHING = 1e-12


def equitable_top(surplus: Floats, weights: Floats, floor: Floor) -> Top:
    """`surplus` is each item's attention less its relevance, counting this round's relevance."""
    most_owed = highest(-surplus, floor.k)
    if floor.slack(most_owed) >= 0:
        return most_owed
    if floor.k > LARGEST_ASSIGNMENT:
        return as_far_as_allowed(-surplus, floor)
    items = _contenders(surplus, floor.k)
    floor = Floor(floor.gains[items], floor.discounts, floor.least)
    surplus = surplus[items]
    # By position and item: the unfairness that placing it there adds, and the gain.
    costs = np.abs(surplus + weights[:, None]) - np.abs(surplus)
    gains = np.outer(floor.discounts, floor.gains)
    kept, broken = _either_side(costs, gains, floor, highest(-surplus, floor.k))
    tops = [_improved(top, costs, gains, floor) for top in (kept, broken)]
    allowed = [top for top in tops if floor.slack(top) >= 0]
    return items[min(allowed, key=lambda top: _total(costs, top), default=kept)]


def _contenders(surplus: Floats, k: int) -> Top:
    """Leave out each item that k others beat both in gain and in what they are owed."""
    owed = (-surplus).tolist()
    items, most = list(range(k)), sorted(owed[:k])
    for item in range(k, len(owed)):
        if owed[item] > most[0]:
            heapq.heapreplace(most, owed[item])
            items.append(item)
    return np.array(items)


def _either_side(costs: Floats, gains: Floats, floor: Floor, broken: Top) -> tuple[Top, Top]:
    """The relaxation's two best tops: one that keeps the floor and one that breaks it."""
    from scipy.optimize import linear_sum_assignment

    kept = np.arange(floor.k)
    for _ in range(_MOST_ASSIGNMENTS):
        # The price of gain at which the two are equally good.
        saving = _total(costs, kept) - _total(costs, broken)
        priced = costs - saving / (floor.slack(kept) - floor.slack(broken)) * gains
        top = linear_sum_assignment(priced)[1]
        if _total(priced, top) > _total(priced, kept) - _NOTHING:
            break
        if floor.slack(top) >= 0:
            kept = top
        else:
            broken = top
    return kept, broken


def _improved(top: Top, costs: Floats, gains: Floats, floor: Floor) -> Top:
    """Make the best of the single moves that end above the floor, while that helps."""
    top = top.copy()
    for _ in range(_MOST_MOVES):
        slack = floor.slack(top)
        changes = np.where(_changes(gains, top) >= -slack, _changes(costs, top), np.inf)
        position, item = divmod(int(changes.argmin()), changes.shape[1])
        if changes[position, item] >= (-_NOTHING if slack >= 0 else np.inf):
            break
        top[top == item] = top[position]
        top[position] = item
    return top


def _changes(values: Floats, top: Top) -> Floats:
    """What it adds to the total to put each item at each position, by a swap if it is placed."""
    changes: Floats = values - values[np.arange(len(top)), top][:, None]
    changes[:, top] += changes[:, top].T
    return changes


def _total(values: Floats, top: Top) -> float:
    return float(values[np.arange(len(top)), top].sum())
