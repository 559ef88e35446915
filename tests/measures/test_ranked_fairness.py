import math
from fractions import Fraction
from functools import cache
from itertools import accumulate, product

import numpy as np
import pytest
from scipy.stats import binom

from esfair import m_table
from esfair.measures import fail_probability, fair_p_value, fair_test


@cache
def cdf(size, p):
    terms = (math.comb(size, x) * p**x * (1 - p) ** (size - x) for x in range(size + 1))
    return list(accumulate(terms))


def exact_table(k, p, level):
    return [sum(value <= level for value in cdf(size, p)) for size in range(1, k + 1)]


def exact_fail(table, p):
    passing = [1]
    for minimum in table:
        passing = [(1 - p) * a + p * b for a, b in zip([*passing, 0], [0, *passing], strict=True)]
        passing[:minimum] = [0] * minimum
    return 1 - sum(passing)


def exact_adjusted_table(k, p, alpha):
    levels = {0, *(value for size in range(1, k + 1) for value in cdf(size, p) if value <= alpha)}
    tables = (exact_table(k, p, level) for level in sorted(levels, reverse=True))
    return next(table for table in tables if exact_fail(table, p) <= alpha)


@pytest.mark.parametrize("p", ["0.01", "0.1", "0.25", "0.5", "0.7", "0.75", "0.9", "0.95", "0.99"])
@pytest.mark.parametrize("alpha", ["0.001", "0.01", "0.05", "0.09", "0.1", "0.125", "0.25", "0.5"])
def test_tables_equal_rational_arithmetic_ties_included(p, alpha):
    exact = Fraction(p), Fraction(alpha)
    assert m_table(60, float(p), float(alpha), False) == exact_table(60, *exact)
    for k in (1, 2, 3, 10, 17):
        assert m_table(k, float(p), float(alpha)) == exact_adjusted_table(k, *exact)


def test_the_papers_table():
    assert m_table(k=12, p=0.5, alpha=0.1, adjust=False) == [0, 0, 0, 1, 1, 1, 2, 2, 3, 3, 3, 4]


@pytest.mark.parametrize(
    ("k", "p", "fail"),
    [(10, 0.5, 0.0751953125), (20, 0.25, 0.0897221672), (100, 0.5, 0.0999508217)],
)
def test_adjusted_fail_probabilities(k, p, fail):
    assert fail_probability(m_table(k, p, 0.1, True), p) == pytest.approx(fail, abs=1e-9)


@pytest.mark.parametrize("p", [0.001, 0.3, 0.99])
def test_the_longest_tables(p):
    sizes = np.arange(1, 10_001)
    table = np.array(m_table(10_000, p, 0.07, False))
    assert (binom.cdf(table, sizes, p) > 0.07).all()
    assert (binom.cdf(table - 1, sizes, p) <= 0.07).all()
    assert 0.065 < fail_probability(m_table(10_000, p, 0.07), p) <= 0.07


@pytest.mark.parametrize("table", [[0, 0, 1, 1, 2, 2, 3], [0, 2, 1, 1, 4], [0, 0], [0, 3], []])
def test_fail_probability_equals_enumeration(table):
    failing = sum(
        0.3 ** sum(ranking) * 0.7 ** ranking.count(0)
        for ranking in product((0, 1), repeat=len(table))
        if any(count < least for count, least in zip(accumulate(ranking), table, strict=True))
    )
    assert fail_probability(table, 0.3) == pytest.approx(failing)


@pytest.mark.parametrize("p", [0.3, 0.5, 0.9])
def test_the_adjusted_test_passes_exactly_when_the_p_value_is_above_alpha(p):
    for ranking in product((False, True), repeat=8):
        assert fair_test(ranking, p, 0.11) == (fair_p_value(ranking, p) > 0.11)


def test_a_long_ranking_is_tested_as_its_table_would():
    draw, verdicts = np.random.default_rng(0), set()
    table = m_table(800, 0.3)
    for _ in range(60):
        members = draw.random(800) < 0.28
        verdicts.add(passes := fair_test(members, 0.3))
        assert passes == (members.cumsum() >= table).all()
    assert verdicts == {True, False}


def test_p_values():
    assert fair_p_value([0, 0, 0, 1, 0, 0, 1, 0, 0, 1], 0.5) == pytest.approx(0.12890625)
    assert fair_p_value([1, 0] * 5, 0.5) == pytest.approx(0.794921875)
    assert fair_p_value([None, math.nan, False], 0.2) == pytest.approx(0.8**3)
    assert fair_p_value([False] * 200, 0.5) == pytest.approx(0.5**200, abs=0, rel=1e-9)
    assert fair_p_value([False] * 2000, 0.5) == 0
    assert fair_p_value([True] * 5, 0.5) == fair_p_value([], 0.5) == 1


def test_a_prefix_is_judged_by_the_whole_tests_length():
    assert fair_p_value([False] * 4, 0.5, k=10) == pytest.approx(0.111328125)


def test_an_empty_ranking_passes():
    assert fair_test([], 0.5)


def test_changing_a_table_leaves_the_cache_alone():
    m_table(10, 0.5).clear()
    assert m_table(10, 0.5) == [0, 0, 0, 0, 1, 1, 1, 2, 2, 3]


@pytest.mark.parametrize(
    "bad", [{"k": 0}, {"k": 2.5}, {"p": 0}, {"p": 40}, {"p": "0.4"}, {"alpha": math.nan}]
)
def test_bad_arguments_are_named(bad):
    with pytest.raises(ValueError, match=f"got {next(iter(bad))}="):
        m_table(**{"k": 10, "p": 0.5} | bad)
