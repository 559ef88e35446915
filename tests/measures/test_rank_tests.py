import doctest
import itertools
import math

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from esfair.measures import ap_correlation, rank_tests
from esfair.measures.ap_correlation import tau_ap_of_move
from esfair.measures.rank_tests import pairwise_test, proportion_test

WORKED = [0] * 8 + [1] * 2 + [0] * 6 + [1] * 4 + [0] * 4 + [1] * 6


def tau_ap(order):
    """The definition, for an order of 0, 1, 2, ..."""
    right = [sum(above < item for above in order[:i]) / i for i, item in enumerate(order) if i]
    return 2 * sum(right) / (len(order) - 1) - 1


@pytest.mark.parametrize("module", [rank_tests, ap_correlation])
def test_the_documented_examples(module):
    result = doctest.testmod(module)
    assert result.attempted
    assert not result.failed


def test_the_worked_ranking():
    assert proportion_test(WORKED, 10) == pytest.approx((1.746667529218746, 0.040347512978737246))
    assert pairwise_test(WORKED) == (36, 216, pytest.approx(0.0008134278725299005), True)


@pytest.mark.parametrize("members", [1, 3, 4, 7])
def test_the_pairwise_p_value_counts_shuffles(members):
    shuffles = [[i in c for i in range(8)] for c in itertools.combinations(range(8), members)]
    wins = [sum(a and not b for a, b in itertools.combinations(one, 2)) for one in shuffles]
    for shuffle, won in zip(shuffles, wins, strict=True):
        chance = sum(other <= won for other in wins) / len(wins)
        assert pairwise_test(shuffle)[:3] == (won, members * (8 - members), pytest.approx(chance))


@pytest.mark.parametrize(
    ("members", "others", "method"),
    [(100, 100, "exact"), (100, 130, "exact"), (5, 3000, "exact"), (101, 900, "asymptotic")],
)
@pytest.mark.parametrize("handicap", [-0.3, 0, 1])
def test_the_pairwise_test_agrees_with_scipy(members, others, method, handicap):
    draw = np.random.default_rng(members + others)
    ours, theirs = draw.normal(-handicap, size=members), draw.normal(size=others)
    result = pairwise_test(np.argsort(-np.concatenate([ours, theirs])) < members)
    expected = mannwhitneyu(ours, theirs, alternative="less", method=method)
    assert (result.above, result.is_exact) == (expected.statistic, method == "exact")
    assert result.p_value == pytest.approx(expected.pvalue, rel=1e-6)


def test_one_member_of_a_million_is_tested_exactly():
    result = pairwise_test(np.arange(10**6) == 990_000)
    assert (result.p_value, result.is_exact) == (pytest.approx(0.01), True)


def test_a_top_that_is_exactly_one_side():
    assert proportion_test([0, 0, 0, 1, 1, 1], 3) == (None, 1 / math.comb(6, 3))
    assert proportion_test([1, 1, 1, 0, 0, 0], 3) == (None, 1.0)


@pytest.mark.parametrize("ranking", [[], [0, 0], [1, 1]])
def test_an_empty_side_has_no_test(ranking):
    assert proportion_test(ranking, 1) is None
    assert pairwise_test(ranking) is None


def test_tau_ap_of_every_move_follows_the_definition():
    assert [tau_ap(order) for order in ([1, 0, 2], [0, 2, 1], [2, 1, 0])] == [0, 0.5, -1]
    for start, end in itertools.product(range(7), repeat=2):
        order = [item for item in range(7) if item != start]
        order.insert(end, start)
        assert tau_ap_of_move(7, start, end) == pytest.approx(tau_ap(order))
