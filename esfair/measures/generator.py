"""Generated rankings with a known bias, to see how a measure or a method responds."""

from numbers import Real

import numpy as np

from esfair.measures.columns import Column, check_whole, member_flags


def randomized_merge(members: Column, chance: float, seed: int = 0) -> list[int]:
    """An order of the rows that merges the group and the others, each kept in its own order.

    Yang and Stoyanovich, SSDBM 2017: while both sides have items left, the next place goes to the
    group with probability `chance`; the rest follow. 0 puts the group last, 1 puts it first, and
    its share of the rows is parity. An unknown item is one of the others. If a side is empty the
    order is unchanged.

    >>> randomized_merge([0, 0, 1, 0, 1], chance=1)
    [2, 4, 0, 1, 3]
    """
    if not isinstance(chance, Real) or not 0 <= chance <= 1:
        raise ValueError(f"got chance={chance!r}, expected a number from 0 to 1")
    check_whole("seed", seed, least=0)
    inside = member_flags(members, "members")
    count, size = len(inside), int(inside.sum())
    drawn = np.cumsum(np.random.default_rng(seed).random(count) < chance)
    # Once a side has run out, every later draw lands on the other.
    placed = np.clip(drawn, np.arange(1, count + 1) - (count - size), size)
    is_members_place = np.diff(placed, prepend=0).astype(bool)
    order = np.empty(count, dtype=np.intp)
    order[is_members_place] = np.flatnonzero(inside)
    order[~is_members_place] = np.flatnonzero(~inside)
    return [int(row) for row in order]
