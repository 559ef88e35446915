import itertools
import math
import random
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.optimize import LinearConstraint, milp

from esfair import rerank
from esfair.measures import attention_weights
from esfair.rescorers.base import Candidates, Context, Matches
from esfair.rescorers.bounds import Bounds
from esfair.rescorers.prefixes import search, solve
from esfair.rescorers.prefixes.assignment import assign
from esfair.rescorers.prefixes.limits import Limits, limits_of_shares
from esfair.rescorers.prefixes.problem import pose
from esfair.rescorers.prefixes.program import solve_program

SHARES = ["0", "0.2", "0.25", "0.34", "0.5", "0.6", "0.75", "1"]


def generated(rng, count, overlapping):
    names = "abc"[: rng.randint(2 if overlapping else 1, 3)]
    if overlapping:
        groups = {g: rng.choices([True, False, None], [4, 4, 1], k=count) for g in names}
    else:
        labels = rng.choices([*names, "other"], k=count)
        groups = {g: [label == g for label in labels] for g in names}
    least, most = {}, {}
    for g in names:
        low, high = sorted(rng.choices(SHARES, k=2))
        least[g], most[g] = rng.choice([(low, high), (low, "1"), ("0", high)])
    return groups, least, most


def misses(top, groups, least, most):
    for g, j in itertools.product(groups, range(1, len(top) + 1)):
        count = sum(bool(groups[g][index]) for index in top[:j])
        floor, ceiling = math.floor(j * Fraction(least[g])), math.ceil(j * Fraction(most[g]))
        yield g, max(floor - count, count - ceiling, 0)


def total_miss(top, *bounds):
    return sum(miss for _, miss in misses(top, *bounds))


def value(top, scores, weights):
    return sum(scores[index] * weight for index, weight in zip(top, weights, strict=True))


def context(k, wanted=None, **settings):
    return Context(attention_weights("log", k), wanted or k, wanted or k, **settings)


@pytest.mark.parametrize("overlapping", [False, True])
def test_the_order_is_the_best_of_all_permutations(overlapping):
    rng, outcomes = random.Random(1), set()
    for _ in range(80):
        count, k = 6, rng.randint(2, 4)
        scores = sorted((rng.choice([rng.uniform(-1, 2), 0.5]) for _ in range(count)), reverse=True)
        groups, least, most = bounds = generated(rng, count, overlapping)
        attention = rng.choice(["log", "geometric", [1, 1, 0.5]])
        weights = attention_weights(attention, k)
        rescorer = Bounds(min_shares=least, max_shares=most)
        ranking = rerank(scores, groups, rescorer, k=k, attention=attention)

        top = ranking.order[:k]
        miss, loss = min(
            (total_miss(other, *bounds), -value(other, scores, weights))
            for other in itertools.permutations(range(count), k)
        )
        assert total_miss(top, *bounds) == miss
        assert value(top, scores, weights) == pytest.approx(-loss, abs=1e-6)
        assert ranking.satisfied == (miss == 0)
        for g, figures in ranking.groups.items():
            worst = max(miss for name, miss in misses(top, *bounds) if name == g)
            assert figures.get("shortfall", 0) == worst
            assert "best_effort" not in figures
        outcomes.add((ranking.satisfied_before, ranking.satisfied))
    assert outcomes == {(True, True), (False, True), (False, False)}


@pytest.mark.parametrize("overlapping", [False, True])
def test_each_solver_finds_the_best_permutation_under_tight_bounds(overlapping):
    # Loose bounds are mostly settled by one group's order, and never reach these solvers.
    rng, names, count, k = random.Random(7), "abcd", 7, 4
    weights = attention_weights("log", k)
    for _ in range(100):
        scores = sorted((rng.random() for _ in range(count)), reverse=True)
        labels = [rng.sample([*names, "other"], 2 if overlapping else 1) for _ in range(count)]
        groups = {g: [g in label for label in labels] for g in names}
        shares = [(0.25, 1), (0, 0.25), (0.25, 0.5), (0.5, 0.5) if overlapping else (0.25, 0.25)]
        limits = [limits_of_shares(k, *rng.choice(shares)) for _ in names]
        problem = pose(list(groups.values()), limits, scores, weights)
        found = solve_program(problem, seconds=60) if overlapping else assign(problem)
        assert search.search(problem) == (found, True)

        costs = {}
        for top in itertools.permutations(range(count), k):
            miss = 0
            for members, table in zip(groups.values(), limits, strict=True):
                held = itertools.accumulate(members[index] for index in top)
                rows = zip(held, *table, strict=True)
                miss += sum(max(floor - n, n - ceiling, 0) for n, floor, ceiling in rows)
            costs[top] = (miss, -value(top, scores, weights))
        assert tuple(found) == min(costs, key=costs.get)


def integer_program(scores, weights, groups, limits):
    """The least total miss, and then the most value, over a variable for each hit and position."""
    k, count = len(weights), len(scores)
    held = np.vstack([np.kron(np.tri(k), members) for members in groups.values()])
    floors, ceilings = np.array(limits).swapaxes(0, 1).reshape(2, -1)
    placed = np.vstack([np.kron(np.eye(k), np.ones(count)), np.tile(np.eye(count), k)])
    slack, is_position = np.eye(len(held)), np.arange(len(placed)) < k
    rows = [
        LinearConstraint(np.pad(placed, ((0, 0), (0, len(held)))), is_position, 1),
        LinearConstraint(np.hstack([held, slack]), lb=floors),
        LinearConstraint(np.hstack([held, -slack]), ub=ceilings),
    ]
    costs = np.r_[-np.kron(weights, scores), np.full(len(held), k)]
    found = milp(costs, constraints=rows, integrality=1, options={"mip_rel_gap": 0})
    return round(found.x[k * count :].sum()), -costs[: k * count] @ found.x[: k * count]


@pytest.mark.parametrize("overlapping", [False, True])
def test_longer_lists_equal_the_integer_program(overlapping):
    rng, names, count, k, feasible = random.Random(8), "abcde", 36, 10, set()
    for _ in range(25):
        scores = sorted((rng.random() for _ in range(count)), reverse=True)
        sizes = rng.choices([1, 2, 3] if overlapping else [1], k=count)
        labels = [rng.sample([*names, "x", "y"], size) for size in sizes]
        groups = {g: [g in label for label in labels] for g in names}
        shares = [(0.2, 1), (0, 0.1), (0.1, 0.2), (0.5 if overlapping else 0.3, 1)]
        limits = [limits_of_shares(k, *rng.choice(shares)) for _ in names]
        weights = attention_weights(rng.choice(["log", [1] * k]), k)
        problem = pose(list(groups.values()), limits, scores, weights)
        top, is_optimal = search.search(problem) if overlapping else (assign(problem), True)

        miss, best = integer_program(scores, weights, groups, limits)
        tables = zip(limits, groups.values(), strict=True)
        assert sum(sum(table.misses(members, top)) for table, members in tables) == miss
        assert value(top, scores, weights) == pytest.approx(best, abs=1e-5)
        assert is_optimal
        feasible.add(miss == 0)
    assert feasible == {True, False}


@pytest.mark.parametrize("overlapping", [False, True])
def test_tied_hits_leave_the_plain_order_only_for_a_bound(overlapping):
    rng, count, k = random.Random(2), 24, 10
    for _ in range(40):
        scores = sorted((float(rng.randrange(3)) for _ in range(count)), reverse=True)
        groups, least, most = bounds = generated(rng, count, overlapping)
        order = rerank(scores, groups, Bounds(min_shares=least, max_shares=most), k=k).order
        miss = total_miss(order[:k], *bounds)
        for above, below in itertools.product(range(k), range(count)):
            if above < below and order[above] > order[below]:
                swapped = list(order)
                swapped[above], swapped[below] = order[below], order[above]
                assert total_miss(swapped[:k], *bounds) > miss


@pytest.mark.parametrize(
    ("scores", "groups", "limits", "best"),
    [
        (
            [0.99, 0.94, 0.92, 0.9, 0.68],
            [[0, 1, 0, 0, 0], [0, 0, 1, 0, 1]],
            [Limits([0] * 4, [0, 0, 0, 4]), Limits([0, 0, 0, 2], [4] * 4)],
            [0, 2, 4, 1],
        ),
        ([1, 0.9, 0.8, 0.1], [[1, 1, 0, 0], [1, 0, 1, 0]], [Limits([0, 0], [1, 1])] * 2, [1, 2]),
    ],
)
def test_cases_where_a_greedy_order_is_not_the_best(scores, groups, limits, best):
    weights = attention_weights("log", len(best))
    assert solve.best_order(groups, limits, scores, weights) == (best, True)


def test_shares_are_rounded_as_the_decimals_that_were_typed():
    scores, members = list(range(200, 0, -1)), [False] * 100 + [True] * 100
    lifted = rerank(scores, {"g": members}, Bounds(min_shares={"g": 0.29}), k=100)
    assert lifted.groups["g"]["after"] == 29 > math.floor(100 * 0.29)
    capped = rerank(scores, {"g": members[::-1]}, Bounds(max_shares={"g": 0.07}), k=100)
    assert capped.groups["g"]["after"] == 7 < math.ceil(100 * 0.07)


@pytest.mark.parametrize("overlapping", [False, True])
@pytest.mark.parametrize("scores", [None, [1.0] * 30, [math.inf] + [1.0] * 29])
def test_position_is_the_merit_without_usable_scores(scores, overlapping):
    rng, falling = random.Random(3), [float(30 - n) for n in range(30)]
    for _ in range(10):
        groups, least, most = generated(rng, 30, overlapping)
        rescorer = Bounds(min_shares=least, max_shares=most)
        top, expected = (
            rescorer.rank(Candidates(30, given, groups), context(10)).top
            for given in (scores, falling)
        )
        assert top == expected


@pytest.mark.parametrize(
    "settings", [{"min_shares": {"g": 0.4}}, {"impact_ratio": 1, "groups": "g"}]
)
def test_one_floor_decides_a_prefix_from_a_prefix(settings):
    rng, rescorer, decided = random.Random(4), Bounds(**settings), set()
    assert not rescorer.needs_window
    for seed in range(200):
        members, seen = rng.choices([True, False, None], [2, 6, 1], k=40), rng.randint(5, 25)
        asked = context(20, 10, seed=seed, matches=Matches(100, {"g": 40}))
        whole = rescorer.rank(Candidates(40, None, {"g": members}), asked)
        part = rescorer.rank(Candidates(seen, None, {"g": members[:seen]}, complete=False), asked)
        decided.add(part is not None)
        if whole.satisfied and max(whole.top) < seen:
            assert (part.top, part.figures) == (whole.top, whole.figures)
        else:
            assert part is None
    assert decided == {True, False}


def test_several_bounds_give_one_order_however_much_is_wanted():
    rng = random.Random(5)
    for overlapping in [False, True] * 10:
        groups, least, most = generated(rng, 40, overlapping)
        rescorer, window = Bounds(min_shares=least, max_shares=most), Candidates(40, None, groups)
        short = rescorer.rank(window, context(12, 3))
        assert short.top == rescorer.rank(window, context(12)).top[:3]
        assert not any(figures.get("shortfall") for figures in short.figures.values())
        assert rescorer.rank(Candidates(40, None, groups, complete=False), context(12)) is None


@pytest.mark.parametrize(("module", "limit"), [(solve, "_LARGEST_SEARCH"), (search, "_MOST_STEPS")])
def test_past_a_limit_the_best_effort_is_checked_and_says_so(monkeypatch, module, limit):
    rng, efforts = random.Random(6), 0
    for _ in range(60):
        scores = sorted((rng.random() for _ in range(60)), reverse=True)
        groups, least, most = bounds = generated(rng, 60, overlapping=True)
        rescorer = Bounds(min_shares=least, max_shares=most)
        best = rerank(scores, groups, rescorer, k=12)
        with monkeypatch.context() as patch:
            patch.setattr(module, limit, 0)
            if module is search:
                assert rerank(scores, groups, rescorer, k=12).order == best.order  # by the program
            patch.setattr(solve, "DEADLINE_SECONDS", 0)
            effort = rerank(scores, groups, rescorer, k=12)
            assert rerank(scores, groups, rescorer, k=12).order == effort.order
        assert sorted(effort.order) == list(range(60))
        assert effort.satisfied == (total_miss(effort.order[:12], *bounds) == 0) == best.satisfied
        assert effort.ndcg > 0.97 * best.ndcg
        assert effort.groups["a"].get("best_effort") or effort.order == best.order
        efforts += effort.groups["a"].get("best_effort", 0)
    assert efforts > 2  # even one prefix of each length proves most of these


def test_a_problem_too_large_to_prove_gets_the_best_effort():
    groups = {
        "a": [False] * 2000 + [True, False] * 1000,
        "b": [False] * 2000 + [False, True] * 1000,
    }
    ranking = rerank(range(4000, 0, -1), groups, Bounds(min_shares={"a": 0.3, "b": 0.3}), k=1000)
    assert ranking.groups["a"]["best_effort"] == 1
    assert ranking.satisfied
    assert ranking.groups["a"]["after"] == ranking.groups["b"]["after"] == 300


@pytest.mark.parametrize(("members", "after"), [(30, 3), (0, 0), (100, 0)])
def test_a_matching_share_comes_from_the_matches(members, after):
    rescorer = Bounds(min_shares={"g": "matching"})
    window = Candidates(20, None, {"g": [False] * 10 + [True] * 10})
    placement = rescorer.rank(window, context(10, matches=Matches(100, {"g": members})))
    assert rescorer.matching_groups() == ("g",)
    assert sum(index >= 10 for index in placement.top) == after


@pytest.mark.parametrize(("least", "most"), [("matching", 0.5), (0.5, "matching")])
def test_a_number_wins_over_a_matching_share_that_crosses_it(least, most):
    rescorer = Bounds(min_shares={"g": least}, max_shares={"g": most})
    matches = Matches(100, {"g": 80 if most == 0.5 else 20})
    window = Candidates(20, None, {"g": [False] * 10 + [True] * 10})
    figures = rescorer.rank(window, context(10, matches=matches)).figures
    assert figures == {"g": {"target": 0.5, "required": 5, "allowed": 5}}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "set min_shares, max_shares or impact_ratio"),
        ({"min_shares": 0.4}, "groups and their shares"),
        ({"min_shares": {"g": 40}}, "from 0 to 1"),
        ({"max_shares": {"g": "nan"}}, "from 0 to 1"),
        ({"min_shares": {"g": 0.6}, "max_shares": {"g": 0.5}}, "above its max share"),
        ({"min_shares": {"g": 0.6}, "impact_ratio": 0.8}, "derives the shares"),
        ({"min_shares": {"g": 0.6}, "groups": ["g"]}, "goes with impact_ratio"),
        ({"impact_ratio": 80, "groups": ["g"]}, "at most 1"),
        ({"impact_ratio": 0.8, "groups": []}, "name the groups"),
    ],
)
def test_bad_settings_say_why(settings, message):
    with pytest.raises(ValidationError, match=message):
        Bounds(**settings)


def test_shares_that_round_to_nothing_are_idle():
    rescorer = Bounds(min_shares={"g": 0.04}, max_shares={"g": 0.96})
    assert "no hit can move" in rescorer.why_idle(20)
    assert rescorer.why_idle(25) is None


def test_only_several_groups_load_scipy():
    script = """
import sys
from esfair import rerank
from esfair.rescorers.bounds import Bounds
one = Bounds(min_shares={"a": 1})
one.prepare(20)
rerank([2, 1], {"a": [0, 1]}, one)
assert "scipy" not in sys.modules
Bounds(min_shares={"a": 0.2, "b": 0.2}).prepare(20)
assert "scipy.optimize" in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 0
