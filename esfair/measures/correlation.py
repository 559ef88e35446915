"""How far two rankings of the same items agree."""

import math

import numpy as np

from esfair.measures.columns import Column, Floats, Indexes, check_length, finite_column

_FEW = 128  # up to here, comparing every pair is quicker than splitting
_IS_LATER = np.triu(np.ones((_FEW, _FEW), dtype=bool), 1)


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
    left = _smaller_counts(finite_column(first, "first"))
    count = len(left)
    right = np.arange(count) if second is None else _smaller_counts(finite_column(second, "second"))
    check_length(right, "second", count)
    untied_left, untied_right = int(left.sum()), int(right.sum())
    if not untied_left or not untied_right:
        return None
    both = np.sort(left * count + right)
    untied_in_both = untied_left + untied_right - int(both.searchsorted(both).sum())
    discordant = inversions(both % count)
    return (untied_in_both - 2 * discordant) / math.sqrt(untied_left * untied_right)


def inversions(values: Floats | Indexes) -> int:
    """The number of pairs whose earlier value is the larger: within each half, and across."""
    count = len(values)
    if count <= _FEW:
        return int(np.count_nonzero((values[:, None] > values) & _IS_LATER[:count, :count]))
    early, late = values[: count // 2], values[count // 2 :]
    across = int(np.sort(late).searchsorted(np.sort(early)).sum())
    return inversions(early) + inversions(late) + across


def _smaller_counts(values: Floats) -> Indexes:
    """How many values are below each: ranks that add up to the number of untied pairs."""
    order = values.argsort()
    ascending, counts = values[order], np.empty_like(order)
    counts[order] = ascending.searchsorted(ascending)
    return counts
