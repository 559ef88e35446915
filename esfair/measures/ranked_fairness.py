"""The FA*IR test (Zehlike et al., CIKM 2017): its tables, fail probability and p-value.

F(x; i, p) is the chance of at most x protected items among i that are each protected with
chance p. A ranking passes at some level if F(protected in the top i; i, p) > level for every i.
"""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from numbers import Real
from typing import NamedTuple

import numpy as np

from esfair.measures.columns import Column, Floats, check_whole, member_flags

DEFAULT_ALPHA = 0.1

# A value this close above a limit is equal to it: 1 - 0.9 and 0.1 differ only by rounding.
_TIE = 1 + 1e-12
# The same allowance for an F value that was reached by two routes, each with its own rounding.
_SAME_VALUE = 1 + 1e-10
_NEGLIGIBLE = 1e-280
_LOST_IN_ROUNDING = 1e-30
# A longer ranking is tested by its p-value, which takes one table where adjusting tries dozens.
_LONGEST_CACHED_TEST = 500
_LARGEST_FALL = 16  # of F by subtraction, which loses a bit of precision for each halving


class _Table(NamedTuple):
    """The minimum counts, which every level from `lowest` up to just under `highest` gives."""

    minimums: tuple[int, ...]
    lowest: float
    highest: float


def m_table(k: int, p: float, alpha: float = DEFAULT_ALPHA, adjust: bool = True) -> list[int]:
    """The fewest protected items that each of the top 1 to `k` may hold.

    Zehlike et al., CIKM 2017: m(i) is the least x with F(x; i, p) > level, from 0 to i. The level
    is `alpha` if `adjust` is false. Otherwise it is lowered to give the strictest table whose
    `fail_probability` is at most `alpha`. A table of zeros can reject nothing.

    >>> m_table(10, p=0.5)
    [0, 0, 0, 0, 1, 1, 1, 2, 2, 3]
    """
    check_whole("k", k, least=1)
    check_probability("p", p)
    check_probability("alpha", alpha)
    return list(cached_table(int(k), float(p), float(alpha), bool(adjust)))


@lru_cache(maxsize=256)  # room for two policies' worth of matching shares
def cached_table(k: int, p: float, alpha: float, adjust: bool) -> tuple[int, ...]:
    """`m_table` for arguments that are known to be valid, without the copy."""
    strict = _table_at(alpha, k, p)
    if not adjust or fail_probability(strict.minimums, p) <= alpha * _TIE:
        return strict.minimums
    safe = _table_at(alpha / k, k, p)  # k tests at alpha/k can't fail more often than alpha
    while safe.highest * _TIE < strict.lowest:
        middle = _table_at(math.sqrt(safe.highest) * math.sqrt(strict.lowest), k, p)
        if middle.minimums in (safe.minimums, strict.minimums):
            break  # only rounding separates the two
        if fail_probability(middle.minimums, p) <= alpha * _TIE:
            safe = middle
        else:
            strict = middle
    return safe.minimums


def fail_probability(table: Sequence[int], p: float) -> float:
    """The chance that a ranking drawn without bias falls below `table` somewhere.

    Each position is protected with chance `p`, independently: the null model of Zehlike et al.,
    CIKM 2017. Exact, from 0 to 1, and 0 for a table of zeros.

    >>> fail_probability([0, 0, 0, 1, 1, 1, 2, 2, 3, 3], p=0.5)
    0.12890625
    """
    check_probability("p", p)
    rises = []  # (positions since the last rise, size of this one)
    last_position = minimum = 0
    for position, count in enumerate(table, start=1):
        if count > minimum:
            rises.append((position - last_position, count - minimum))
            last_position, minimum = position, count
    binomials = _binomials({gap for gap, _ in rises}, p, minimum)

    # The chance of having passed so far with 0, 1, ... protected items to spare. Those with
    # enough for the rest of the table can no longer fail, and are dropped.
    passing = np.ones(1)
    failed: list[float] = []
    for gap, rise in rises:
        passing = np.correlate(passing, binomials[gap], "full")
        failed += passing[:rise].tolist()
        passing = passing[rise:minimum]
        minimum -= rise
        if not len(passing):
            break
        # The luckiest rankings are the least likely to fail. Dropping them keeps the work for k
        # positions to k sqrt(k).
        while len(passing) > 1 and passing[-1] < _LOST_IN_ROUNDING * passing[len(passing) // 2]:
            passing = passing[:-1]
    return min(math.fsum(failed), 1.0)


def fair_test(
    protected: Column, p: float, alpha: float = DEFAULT_ALPHA, adjust: bool = True
) -> bool:
    """Whether every prefix of a ranking holds the protected items that `m_table` asks for.

    The ranked group fairness condition of Zehlike et al., CIKM 2017. `protected` has one entry
    per position; None is not protected. An empty ranking passes, and so does one without
    protected items if the table is all zeros.

    >>> fair_test([0, 0, 0, 1, 0, 0, 1, 0, 0, 1], p=0.5)
    True
    """
    inside = member_flags(protected, "protected")
    if adjust and len(inside) > _LONGEST_CACHED_TEST:
        check_probability("alpha", alpha)
        return fair_p_value(inside, p) > alpha * _TIE
    return first_unmet(inside.tolist(), m_table(len(inside) or 1, p, alpha, adjust)) is None


def first_unmet(protected: Iterable[bool | None], table: Iterable[int]) -> int | None:
    """The first position, counted from 1, whose prefix falls below `table`."""
    count = 0
    for position, (member, minimum) in enumerate(zip(protected, table, strict=False), start=1):
        if member:
            count += 1
        if count < minimum:
            return position
    return None


def fair_p_value(protected: Column, p: float, k: int | None = None) -> float:
    """The chance that a ranking drawn without bias has a prefix as unlikely as this one's worst.

    The `fail_probability` of the table at the level min F(protected in the top i; i, p), after
    Zehlike et al., CIKM 2017. From 0 to 1; the adjusted test passes exactly if it is above alpha.
    Give `k` if `protected` is only the start of a ranking that is tested to `k`. An empty ranking
    gives 1, and n positions without a protected item give (1 - p)^n.

    >>> fair_p_value([0, 0, 0, 1, 0, 0, 1, 0, 0, 1], p=0.5)
    0.12890625
    """
    if k is not None:
        check_whole("k", k, least=0)
    inside = member_flags(protected, "protected")[:k]
    level = largest_alpha(inside, p)
    if level < _NEGLIGIBLE:
        return 0.0
    level *= _SAME_VALUE
    if level >= 1:
        return 1.0
    # Rounded, so that all rankings with the same weakest prefix share one answer.
    return _fail_probability_at(float(f"{level:.11e}"), int(k or len(inside)), float(p))


@lru_cache(maxsize=4096)
def _fail_probability_at(level: float, k: int, p: float) -> float:
    return fail_probability(_table_at(level, k, p).minimums, p)


def largest_alpha(protected: Column, p: float) -> float:
    """The significance up to which a ranking passes the unadjusted FA*IR test.

    The ranked group fairness measure of Zehlike et al., CIKM 2017: the least F(protected in the
    top i; i, p). The test passes exactly below it. From 0 to 1; more is better for the group, and
    no one value is parity. An empty ranking gives 1, and n positions without a protected item
    give (1 - p)^n.

    >>> largest_alpha([0, 0, 0, 1, 0, 0, 1, 0, 0, 1], p=0.5)
    0.08984375
    """
    check_probability("p", p)
    p, q = float(p), 1 - float(p)
    level = cdf = peak = 1.0
    # The chance of exactly `count`, which would underflow in a long run of protected items.
    count, mantissa, exponent = 0, 1.0, 0
    for size, is_protected in enumerate(member_flags(protected, "protected").tolist(), start=1):
        if is_protected:
            count += 1
            mantissa, shift = math.frexp(mantissa * size * p / count)
            exponent += shift
            cdf += math.ldexp(mantissa, exponent) * (size - count) / size
            peak = cdf if cdf > peak else peak
        else:
            cdf -= math.ldexp(mantissa, exponent) * p
            mantissa, shift = math.frexp(mantissa * size * q / (size - count))
            exponent += shift
            if cdf * _LARGEST_FALL < peak:
                cdf = peak = math.ldexp(mantissa * _tail_ratio(count, size, p), exponent)
            level = cdf if cdf < level else level
            if not level:
                break
    return level


def _tail_ratio(count: int, size: int, p: float) -> float:
    """F(count; size, p) over its last term. Below the mean, the terms before it fall quickly."""
    total = term = 1.0
    for fewer in range(count, 0, -1):
        term *= fewer * (1 - p) / ((size - fewer + 1) * p)
        if total + term == total:
            break
        total += term
    return total


def _table_at(level: float, k: int, p: float) -> _Table:
    """Walk along the table's edge, so that the work grows with k and no term is ever tiny."""
    q, limit = 1 - p, level * _TIE
    minimums = []
    minimum = 0
    below, at = 0.0, 1.0  # the chances of fewer than `minimum`, and of exactly that many
    lowest, highest = 0.0, 1.0
    for size in range(1, k + 1):
        shrunk = at * q / (size - minimum)
        below -= shrunk * minimum
        at = shrunk * size
        if below + at <= limit:
            below += at
            at *= (size - minimum) * p / ((minimum + 1) * q)
            minimum += 1
            if below > lowest:
                lowest = below
        if below + at < highest:
            highest = below + at
        minimums.append(minimum)
    return _Table(tuple(minimums), lowest, highest)


def _binomials(sizes: set[int], p: float, length: int) -> dict[int, Floats]:
    """The first `length` binomial terms for each size, reversed as `np.correlate` needs them."""
    terms, step = np.ones(1), np.array([p, 1 - p])
    found = {}
    for size in range(1, max(sizes, default=0) + 1):
        terms = np.correlate(terms, step, "full")[:length]
        if size in sizes:
            found[size] = terms[::-1].copy()
    return found


def check_probability(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"got {name}={value!r}, expected a number above 0 and below 1")
