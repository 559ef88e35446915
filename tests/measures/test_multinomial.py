"""The joint test, against exact arithmetic over every ranking."""

from fractions import Fraction
from functools import cache
from itertools import product
from math import prod

import pytest

from esfair import m_table
from esfair.measures.multinomial import MultinomialTest
from esfair.measures.multinomial_level import _Lattice, exact_level, simulated_level

THIRDS = (1 / 3, 1 / 3)


@cache
def rankings(size, shares):
    """Every sequence of labels, with its chance."""
    chances = dict(enumerate(shares)) | {None: 1 - sum(shares)}
    return [(r, prod(chances[label] for label in r)) for r in product(chances, repeat=size)]


@cache
def cdf(counts, size, shares):
    return sum(
        chance
        for labels, chance in rankings(size, shares)
        if all(labels.count(group) <= count for group, count in enumerate(counts))
    )


def least_cdf(labels, shares):
    prefixes = (labels[:size] for size in range(1, len(labels) + 1))
    return min(cdf(tuple(map(p.count, range(len(shares)))), len(p), shares) for p in prefixes)


@pytest.mark.parametrize("adjust", [True, False])
@pytest.mark.parametrize(
    ("k", "shares", "alpha"),
    [(7, "1/3 1/3", "1/10"), (6, "1/5 1/2", "9/100"), (5, "1/4 1/4 1/4", "1/4")],
)
def test_exactly_the_least_likely_rankings_fail(k, shares, alpha, adjust):
    shares, alpha = tuple(map(Fraction, shares.split())), Fraction(alpha)
    scored = [(labels, chance, least_cdf(labels, shares)) for labels, chance in rankings(k, shares)]
    level = alpha
    if adjust:
        levels = {0} | {least for *_, least in scored if least <= alpha}
        level = max(a for a in levels if sum(c for _, c, least in scored if least <= a) <= alpha)
    test = MultinomialTest(k, tuple(map(float, shares)), float(alpha), adjust)
    verdicts = [test.first_unmet(labels) is None for labels, *_ in scored]
    assert verdicts == [least > level for *_, least in scored]
    assert set(verdicts) == {True, False}
    assert test.standard_error is None


@pytest.mark.parametrize(
    ("counts", "size", "shares", "expected"),
    [
        ((1, 1), 5, THIRDS, 31 / 243),
        ((3, 2, 4), 20, (0.2, 0.1, 0.3), 0.027386660658935164),
        ((8, 5, 9, 3, 12), 100, (0.1, 0.1, 0.15, 0.05, 0.2), 1.369315968548536e-08),
        ((0, 0), 500, (0.01, 0.02), 0.97**500),
        ((500, 500), 500, THIRDS, 1),
    ],
)
def test_worked_values(counts, size, shares, expected):
    test = MultinomialTest(size, shares, 0.1, False)
    assert test.cdf(counts)[size] == pytest.approx(expected, rel=1e-11, abs=0)


@pytest.mark.parametrize(
    ("k", "shares", "level", "fail"),
    [
        (9, THIRDS, 0.0236752527, 1815 / 19683),
        (20, (0.1, 0.2, 0.3), 0.0054681341, 0.09993618),
        (100, (0.2, 0.4), 0.0033816465, 0.099646),
    ],
)
def test_worked_levels(k, shares, level, fail):
    found = exact_level(k, shares, 0.1)
    assert found == pytest.approx(level)
    assert _Lattice(k, shares).fail_probability(found) == pytest.approx(fail, abs=1e-6)


@pytest.mark.parametrize("k", [10, 40, 100])
@pytest.mark.parametrize("share", [0.1, 0.25, 0.5, 0.9])
def test_one_group_is_the_binomial_test(k, share):
    assert list(MultinomialTest(k, (share,), 0.1, True).floors[0]) == m_table(k, share)


@pytest.mark.parametrize(("k", "shares"), [(100, (0.2, 0.4)), (20, (0.1, 0.2, 0.3, 0.3))])
def test_the_estimate_is_within_three_standard_errors(k, shares):
    level = simulated_level(k, shares, 0.1)
    assert level == simulated_level(k, shares, 0.1)
    assert _Lattice(k, shares).fail_probability(level) == pytest.approx(0.1, abs=0.009)
