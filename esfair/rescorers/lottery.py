"""A repeatable draw from a mixture of rankings."""

from collections.abc import Sequence

_BITS = 2**64 - 1


def draw(lottery: Sequence[tuple[float, list[int]]], seed: int) -> list[int]:
    """The ranking that `seed` picks; over many seeds each comes up with its probability."""
    ticket = _uniform(seed)
    for chance, top in lottery:
        ticket -= chance
        if ticket < 0:
            return top
    return lottery[-1][1]


def _uniform(seed: int) -> float:
    # SplitMix64's output function. Seeding a full generator would cost ten times as much.
    bits = (seed + 1) * 0x9E3779B97F4A7C15 & _BITS
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & _BITS
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & _BITS
    return (bits ^ bits >> 31) / 2**64
