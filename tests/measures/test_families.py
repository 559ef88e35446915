"""Each measure against worked values, and against its definition written out the slow way."""

import doctest
import importlib
import math
import pkgutil
import random
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from esfair import measures

THIRTY = [0] * 8 + [1] * 2 + [0] * 6 + [1] * 4 + [0] * 4 + [1] * 6
MODULES = [module.name for module in pkgutil.iter_modules(measures.__path__)]


def rankings(count=60, longest=12):
    draw = random.Random(5)
    return [[draw.random() < 0.4 for _ in range(draw.randint(3, longest))] for _ in range(count)]


def test_the_examples_in_the_docstrings():
    results = [doctest.testmod(importlib.import_module(f"esfair.measures.{m}")) for m in MODULES]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) >= len(measures.__all__)


def test_worked_values():
    prefix_measures = [measures.rnd(THIRTY), measures.rkl(THIRTY), measures.rrd(THIRTY)]
    assert prefix_measures == pytest.approx([0.367325503, 0.110481130, 0.548307117])
    labels, halves = [0, 0, 0, 1, 0, 1, 0, 1, 1, 1], {0: 0.5, 1: 0.5}
    assert measures.skew([not label for label in labels[:5]], 0.5) == pytest.approx(0.470003629)
    assert measures.ndkl(labels, halves) == pytest.approx(0.367899697)
    assert measures.infeasible_index(labels, halves) == 7
    protected = [0, 0, 0, 1, 0, 0, 1, 0, 0, 1]
    assert measures.largest_alpha(protected, 0.5) == pytest.approx(0.08984375)
    assert measures.largest_p(protected, 0.1) == pytest.approx(0.490081194)


@pytest.mark.parametrize("measure", [measures.rnd, measures.rkl, measures.rrd])
def test_the_worst_order_of_the_same_items_scores_one(measure):
    for count, size in [(6, 2), (8, 3), (9, 6), (10, 5)]:
        orders = (
            [n in places for n in range(count)] for places in combinations(range(count), size)
        )
        values = [measure(order, step=2) for order in orders]
        assert (min(values) >= 0, max(values)) == (True, pytest.approx(1))


def test_the_largest_alpha_and_share_are_where_the_test_turns():
    for members in rankings():
        prefixes = [(sum(members[:n]), n) for n in range(1, len(members) + 1)]
        lowest = min(stats.binom.cdf(count, n, 0.5) for count, n in prefixes)
        assert measures.largest_alpha(members, 0.5) == pytest.approx(lowest)
        if (share := measures.largest_p(members, 0.1)) < 1:
            passes = [measures.fair_test(members, share + d, 0.1, False) for d in (-1e-6, 1e-6)]
            assert passes == [True, False]


@pytest.mark.parametrize("p", [1e-6, 0.05, 0.5, 0.9, 0.999])
def test_the_largest_alpha_and_share_keep_their_digits_in_long_and_lopsided_rankings(p):
    draw = np.random.default_rng(7)
    for _ in range(30):
        # Runs of nothing but members take the chance of a count far below the smallest float.
        chances = draw.choice([0, 0.8 * p, p, p, 1], size=4)
        members = np.concatenate([draw.random(draw.integers(1500)) < c for c in chances])
        counts, sizes = members.cumsum(), np.arange(1, len(members) + 1)
        lowest = stats.binom.cdf(counts, sizes, p).min()
        assert measures.largest_alpha(members, p) == pytest.approx(lowest, rel=1e-11, abs=1e-250)
        if (share := measures.largest_p(members, p)) < 0.999:
            assert stats.binom.cdf(counts, sizes, share).min() == pytest.approx(p, rel=1e-8)


@pytest.mark.parametrize("count", [20, 128, 129, 700])
def test_kendalls_tau_agrees_with_scipy_on_ties(count):
    draw = random.Random(6)
    for _ in range(20):
        first, second = ([draw.randrange(count // 3) for _ in range(count)] for _ in range(2))
        expected = stats.kendalltau(first, second).statistic
        assert measures.kendall_tau(first, second) == pytest.approx(expected)


def test_what_single_items_lose():
    draw = random.Random(7)
    for members in rankings():
        scores = sorted((draw.randrange(8) for _ in members), reverse=True)
        order = draw.sample(range(len(members)), len(members))
        pairs = list(combinations(order, 2))
        violations = sum(members[a] and members[b] and scores[a] < scores[b] for a, b in pairs)
        assert measures.order_violations(scores, order, members) == (
            violations if any(members) else None
        )
        assert measures.worst_utility_loss(scores, order) == max(
            0, *(scores[b] - scores[a] for a, b in pairs)
        )
        assert measures.worst_rank_drop(scores, order) == max(
            p - row for p, row in enumerate(order)
        )


def test_the_generator_keeps_each_side_in_order_and_has_its_bias():
    members = [row % 2 == 1 for row in range(4000)]
    order = measures.randomized_merge(members, 0.3, seed=1)
    for side in (True, False):
        assert [r for r in order if members[r] == side] == [
            r for r in range(4000) if members[r] == side
        ]
    assert sum(members[row] for row in order[:2000]) / 2000 == pytest.approx(0.3, abs=0.03)
    assert order == measures.randomized_merge(members, 0.3, seed=1)


def test_an_empty_group_gives_none_and_never_a_non_number():
    nobody = [False] * 20
    undefined = [
        measures.rnd(nobody),
        measures.skew(nobody, 0.5),
        measures.impact_ratio(nobody, nobody),
    ]
    assert undefined == [None] * 3
    assert measures.ndkl(nobody, {True: 0.5}) == pytest.approx(math.log(2))
