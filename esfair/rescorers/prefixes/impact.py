"""Floors that reach an impact ratio on average, by rounding fractions of a place at random."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from itertools import pairwise

from esfair.rescorers.prefixes.limits import Limits, exact

# An average aimed at the target itself would be measured below it half of the time.
_HEADROOM = Fraction(21, 20)
# A place is split into this many parts, which bounds the number of orders that can be drawn.
_PARTS = 256


def owed_share(ratio: float, members: int, total: int) -> Fraction:
    """The share of places at which members are selected at `ratio` times everyone else's rate."""
    if not 0 < members < total:
        return Fraction(0)
    weighted = min(exact(ratio) * _HEADROOM, Fraction(1)) * members
    return weighted / (weighted + total - members)


class Rounding:
    """A floor is the places owed plus a random head start below 1, rounded down.

    Its average is what is owed, for every prefix, and one head start serves all prefixes.
    """

    def __init__(self, shares: Sequence[Fraction], k: int) -> None:
        self._k = k
        self._fit_apart = sum(shares) <= 1
        self._parts_owed = [
            [-(-j * _PARTS * top // bottom) for j in range(1, k + 1)]
            for top, bottom in map(Fraction.as_integer_ratio, shares)
        ]

    @cached_property
    def draws(self) -> list[tuple[float, list[int]]]:
        """Each group's head start, in parts, for each draw that differs, with its chance."""
        count = len(self._parts_owed)
        # Staggered, so that the groups are seldom rounded up at the same position.
        shifts = [_PARTS * number // count for number in range(count)]
        edges = {0, _PARTS}
        for shift, owed in zip(shifts, self._parts_owed, strict=True):
            edges.update(-(parts + shift) % _PARTS for parts in [0, *owed])
        return [
            ((end - start) / _PARTS, [(start + shift) % _PARTS for shift in shifts])
            for start, end in pairwise(sorted(edges))
        ]

    def limits(self, head_starts: Sequence[int]) -> list[Limits]:
        floors = [
            [(parts + start) // _PARTS for parts in owed]
            for start, owed in zip(head_starts, self._parts_owed, strict=True)
        ]
        if self._fit_apart and len(floors) > 1:
            _postpone_excess(floors)
        return [Limits(table, range(1, self._k + 1)) for table in floors]


def _postpone_excess(floors: list[list[int]]) -> None:
    """Where rounding up asks for more hits than a prefix has places, the later groups wait."""
    held = [0] * len(floors)
    for position in range(len(floors[0])):
        for number, table in enumerate(floors):
            room = position + 1 - sum(held)
            held[number] = table[position] = min(table[position], held[number] + room)
