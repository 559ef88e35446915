"""A group's share of each prefix beside its share overall (Yang and Stoyanovich, SSDBM 2017).

`members` has one entry per position of the whole ranking; an unknown item is not a member. Of N
items S are members, and c of them are in the top i. Each measure sums a term / log2(i) over the
cut-offs i = step, 2 step, ... up to `depth`, by default N, and divides by the largest sum that
any order of the same items has.
"""

from collections.abc import Callable

import numpy as np

from esfair.measures.columns import Column, Floats, check_whole, member_flags
from esfair.measures.representation import divergence_terms

_Term = Callable[[Floats, float], Floats]


def rnd(members: Column, step: int = 10, depth: int | None = None) -> float | None:
    """Normalised discounted difference: how far the prefixes' shares are from the whole's.

    Yang and Stoyanovich, SSDBM 2017, with the term |c/i - S/N|. From 0, parity, to 1, whichever
    side is favoured. None if either side is empty, or no cut-off falls before the end.

    >>> round(rnd([0, 0, 0, 1, 0, 0, 1, 0, 1, 1], step=2), 4)
    0.5936
    """
    return _normalised(_difference, members, step, depth)


def rkl(members: Column, step: int = 10, depth: int | None = None) -> float | None:
    """Normalised discounted divergence of the prefixes' shares from the whole's.

    Yang and Stoyanovich, SSDBM 2017, with the term KL((c/i, 1 - c/i) || (S/N, 1 - S/N)). From 0,
    parity, to 1, whichever side is favoured. None if either side is empty, or no cut-off falls
    before the end.

    >>> round(rkl([0, 0, 0, 1, 0, 0, 1, 0, 1, 1], step=2), 4)
    0.4188
    """
    return _normalised(_divergence, members, step, depth)


def rrd(members: Column, step: int = 10, depth: int | None = None) -> float | None:
    """Normalised discounted ratio: how far the prefixes' odds fall short of the whole's.

    After Yang and Stoyanovich, SSDBM 2017, with the term max(0, S/(N - S) - c/(i - c)). Their term
    is the absolute difference, which suits only a minority that is not favoured. From 0, parity or
    better for the group, to 1, all members last. None if either side is empty, or no cut-off
    falls before the end.

    >>> round(rrd([0, 0, 0, 1, 0, 0, 1, 0, 1, 1], step=2), 4)
    0.8217
    """
    return _normalised(_missing_odds, members, step, depth)


def _difference(shares: Floats, overall: float) -> Floats:
    return np.abs(shares - overall)


def _divergence(shares: Floats, overall: float) -> Floats:
    return divergence_terms(shares, overall) + divergence_terms(1 - shares, 1 - overall)


def _missing_odds(shares: Floats, overall: float) -> Floats:
    capped = np.minimum(shares, overall)
    missing: Floats = overall / (1 - overall) - capped / (1 - capped)
    return missing


def _normalised(term: _Term, members: Column, step: int, depth: int | None) -> float | None:
    check_whole("step", step, least=2)  # log2(1) is 0
    inside = member_flags(members, "members")
    count, size = len(inside), int(np.count_nonzero(inside))
    if depth is not None:
        check_whole("depth", depth, least=0)
    cutoffs = np.arange(step, count + 1, step)[: None if depth is None else depth // step]
    if not 0 < size < count:
        return None
    counts = (
        inside.cumsum()[cutoffs - 1],
        np.minimum(cutoffs, size),
        np.maximum(cutoffs - (count - size), 0),
    )
    terms = term(np.array(counts) / cutoffs, size / count)
    actual, all_first, all_last = (terms / np.log2(cutoffs)).sum(axis=1).tolist()
    largest = max(all_first, all_last)
    return actual / largest if largest > 0 else None
