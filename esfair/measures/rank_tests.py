"""Two one-sided tests of whether a group sits lower in a ranking than the other items do.

They are those of Ranking Facts (Yang et al., SIGMOD 2018). A small p-value is evidence against
the group's place being chance. A large one shows nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from esfair.measures.columns import Column, check_whole, member_flags

# With a larger side than this, rounding in the exact recurrence begins to show.
_LARGEST_EXACT_SIDE = 100
_MOST_EXACT_WORK = 40_000_000  # the smaller side times the pairs: under half a second


class Proportion(NamedTuple):
    z: float | None  # None if the top k is exactly one of the two sides
    p_value: float


class Pairwise(NamedTuple):
    above: int  # pairs of a protected and another item in which the protected one is higher
    pairs: int
    p_value: float
    is_exact: bool


def proportion_test(protected: Column, k: int) -> Proportion | None:
    """Whether a smaller part of the group than of the others is in the top `k`.

    With a and b those two parts, of S and N - S items, z = (b - a) / sqrt(a(1 - a)/S +
    b(1 - b)/(N - S)) and the p-value is 1 - Phi(z). Where the denominator is 0, the p-value is
    the exact chance of such a top `k` in a shuffle. None if either side is empty.

    >>> round(proportion_test([0, 0, 1, 0, 1, 1, 0, 1], k=4).p_value, 3)
    0.051
    """
    check_whole("k", k, least=1)
    inside = member_flags(protected, "protected")
    count, members, shown = len(inside), int(inside.sum()), int(inside[:k].sum())
    if not 0 < members < count:
        return None
    others = count - members
    ours, theirs = shown / members, (min(k, count) - shown) / others
    variance = ours * (1 - ours) / members + theirs * (1 - theirs) / others
    if not variance:
        return Proportion(None, 1 / math.comb(count, members) if ours < theirs else 1.0)
    z = (theirs - ours) / math.sqrt(variance)
    return Proportion(z, _upper_tail(z))


def pairwise_test(protected: Column) -> Pairwise | None:
    """Whether protected items are above others less often than in a uniform shuffle.

    The left tail of the Mann-Whitney U. It is exact while the smaller side has at most 100 items
    and that size times the pairs is at most 40 million, and otherwise the normal approximation
    with a continuity correction. None if either side is empty.

    >>> pairwise_test([0, 0, 1, 0, 1])
    Pairwise(above=1, pairs=6, p_value=0.2, is_exact=True)
    """
    inside = member_flags(protected, "protected")
    small, large = sorted((int(inside.sum()), int((~inside).sum())))
    if not small:
        return None
    pairs = small * large
    above = int(np.cumsum(inside)[~inside].sum())
    if small > _LARGEST_EXACT_SIDE or small * pairs > _MOST_EXACT_WORK:
        spread = math.sqrt(pairs * (len(inside) + 1) / 12)
        return Pairwise(above, pairs, _upper_tail((pairs / 2 - above - 0.5) / spread), False)
    if 2 * above < pairs:
        return Pairwise(above, pairs, _lower_tail_of_u(above, small, large), True)
    return Pairwise(above, pairs, 1 - _lower_tail_of_u(pairs - above - 1, small, large), True)


def _upper_tail(z: float) -> float:
    return math.erfc(z / math.sqrt(2)) / 2


def _lower_tail_of_u(most: int, small: int, large: int) -> float:
    """The shuffles with each U are the coefficients of prod (1 - q^(large + i)) / (1 - q^i)."""
    shuffles = np.zeros(most + 1)
    shuffles[:1] = 1
    for i in range(1, small + 1):
        shuffles[large + i :] -= shuffles[: -(large + i)]
        rows = np.pad(shuffles, (0, -len(shuffles) % i)).reshape(-1, i)
        shuffles = rows.cumsum(axis=0).ravel()[: most + 1]
    return float(shuffles.sum()) / math.comb(small + large, small)
