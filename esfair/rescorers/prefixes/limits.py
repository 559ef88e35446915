"""How many of a group each prefix must and may hold, and how far an order is from that."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from esfair.rescorers.base import Membership


class Limits(NamedTuple):
    """One entry for each prefix, from the top 1. Neither table ever falls."""

    floors: Sequence[int]
    ceilings: Sequence[int]

    def first(self, count: int) -> "Limits":
        return Limits(self.floors[:count], self.ceilings[:count])

    def misses(self, members: Membership, top: Iterable[int]) -> list[int]:
        """For each prefix of `top`, by how many hits the group is short or over."""
        counts = accumulate(1 if members[index] else 0 for index in top)
        return [
            floor - count if count < floor else count - ceiling if count > ceiling else 0
            for count, floor, ceiling in zip(counts, self.floors, self.ceilings, strict=False)
        ]


@lru_cache(maxsize=256)
def exact(share: float) -> Fraction:
    """The fraction that was meant: in floats, 0.29 * 100 is below 29."""
    return Fraction(share).limit_denominator(10**9)


@lru_cache(maxsize=256)
def limits_of_shares(k: int, least: float, most: float) -> Limits:
    low, high, prefixes = exact(least), exact(most), range(1, k + 1)
    return Limits(
        tuple(math.floor(j * low) for j in prefixes), tuple(math.ceil(j * high) for j in prefixes)
    )
