"""How far two rankings of the same items agree."""

import math

import numpy as np

from esfair.measures.columns import Column, Floats, Indexes, check_length, finite_column


def kendall_tau(first: Column, second: Column | None = None) -> float | None:
    """The agreement between two columns that give each item a score or a rank.

    Kendall's tau-b (Biometrika, 1945): (concordant - discordant pairs) / sqrt(pairs untied in
    `first` * pairs untied in `second`). Without `second`, `first` is an order, and is compared
    with 0, 1, 2, ... From -1, reversed, to 1, the same order. It knows no groups. None for fewer
    than two items, or if a column is all ties.

    >>> kendall_tau([0, 1, 4, 2, 3])
    0.6
    >>> kendall_tau([9.1, 8.7, 8.4], [1, 2, 3])
    -1.0
    """
    left = dense_ranks(finite_column(first, "first"))
    count = len(left)
    right = np.arange(count) if second is None else dense_ranks(finite_column(second, "second"))
    check_length(right, "second", count)
    pairs = count * (count - 1) // 2
    untied_left, untied_right = pairs - _tied_pairs(left), pairs - _tied_pairs(right)
    if not untied_left or not untied_right:
        return None
    both = np.sort(left * count + right)
    untied_in_both = untied_left + untied_right - pairs + _tied_pairs(both)
    discordant = inversions(both % count)
    return (untied_in_both - 2 * discordant) / math.sqrt(untied_left * untied_right)


def dense_ranks(values: Floats) -> Indexes:
    """0 for the smallest value, 1 for the next, and so on."""
    return np.unique(values, return_inverse=True)[1]


def inversions(ranks: Indexes) -> int:
    """The number of pairs whose earlier rank is the larger, in O(n log n).

    A pair is counted at the highest bit in which its ranks differ. Splitting stably on each bit
    in turn keeps ranks that agree so far next to each other, in their first order.
    """
    total = 0
    for shift in reversed(range(int(ranks.max(initial=0)).bit_length())):
        leading = ranks >> shift
        is_set = (leading & 1).astype(bool)
        set_earlier = np.cumsum(is_set) - is_set
        starts_run = np.concatenate(([True], leading[1:] >> 1 != leading[:-1] >> 1))
        set_in_run = set_earlier - np.maximum.accumulate(set_earlier * starts_run)
        total += int(set_in_run[~is_set].sum())
        ranks = np.concatenate((ranks[~is_set], ranks[is_set]))
    return total


def _tied_pairs(ranks: Indexes) -> int:
    sizes = np.unique(ranks, return_counts=True)[1]
    return int((sizes * (sizes - 1)).sum()) // 2
