import csv
import math
from collections import defaultdict

import numpy as np
import pytest
from pydantic import ValidationError

from esfair import Exposure, measures, rerank
from esfair.measures import attention_weights
from esfair.rescorers.base import Candidates, Context, UnusableScoresError
from tests.rescorers.linear_program import CONSTRAINTS, Case, assert_optimal, random_case

PARITY = Exposure(constraint="demographic_parity")
TREATMENT = Exposure(constraint="disparate_treatment")
JOB_SEEKERS = [0.82, 0.81, 0.80, 0.79, 0.78, 0.77]
WOMEN = [False] * 3 + [True] * 3


def case_of(scores, members, rescorer=PARITY, k=None):
    return Case(scores, {"g": members}, rescorer, attention_weights("log", k or len(scores)))


@pytest.mark.parametrize(
    ("constraint", "dcg", "treatment", "impact"),
    [
        ("demographic_parity", 3.803072, 0.962963, 0.999934),
        ("disparate_treatment", 3.804421, 1, 1.038753),
        ("disparate_impact", 3.803111, 0.964031, 1),
    ],
)
def test_job_seekers(constraint, dcg, treatment, impact):
    weights = [1 / math.log(1 + position) for position in range(1, 7)]
    rescorer = Exposure(constraint=constraint)
    exposure = rerank(JOB_SEEKERS, {"women": WOMEN}, rescorer, k=6, attention=weights).exposure
    for_men = exposure, np.logical_not(WOMEN), JOB_SEEKERS
    assert exposure @ JOB_SEEKERS == pytest.approx(dcg)
    assert measures.disparate_treatment_ratio(*for_men) == pytest.approx(treatment)
    # The scores are evenly spaced, so several mixtures are optimal. They differ in this ratio,
    # unless it is the one constrained.
    spread = 1e-6 if constraint == "disparate_impact" else 1e-3
    assert measures.disparate_impact_ratio(*for_men) == pytest.approx(impact, abs=spread)


@pytest.mark.parametrize("seed", range(300))
def test_equals_the_linear_program(seed):
    assert_optimal(random_case(seed))


@pytest.mark.parametrize("seed", range(40))
def test_a_long_window_equals_the_linear_program(seed):
    assert_optimal(random_case(seed, sizes=[200], ks=[3, 5]))


@pytest.mark.parametrize("constraint", CONSTRAINTS)
def test_xing_equals_the_linear_program(shared_data, constraint):
    queries = defaultdict(list)
    with (shared_data / "xing.csv").open() as lines:
        for row in csv.DictReader(lines):
            queries[int(row["query_id"])].append(row)
    moved = 0
    for number, rows in queries.items():
        rows.sort(key=lambda row: -float(row["score"]))
        groups = {"protected": [row["sex"] == row["protected_sex"] for row in rows]}
        if number % 3 == 0:
            groups["new"] = [int(row["work_months"]) < 60 for row in rows]
            groups["studied"] = [int(row["edu_months"]) > 60 for row in rows]
        scores = [float(row["score"]) for row in rows]
        weights = attention_weights("log", 40 if number % 4 == 0 else 10)
        case = Case(scores, groups, Exposure(constraint=constraint), weights)
        moved += not assert_optimal(case).satisfied_before
    assert moved > 10


def test_an_unreachable_ratio_gets_the_nearest_order():
    rescorer = Exposure(constraint="demographic_parity", min_ratio=3)
    placement = case_of(JOB_SEEKERS, WOMEN, rescorer).rank()
    assert (placement.top, placement.satisfied) == ([3, 4, 5, 0, 1, 2], False)
    assert placement.figures["g"] == pytest.approx(
        {"target": 3, "ratio_before": 0.550810, "ratio_after": 1.815509, "shortfall": 1.184491}
    )


def test_a_group_that_is_ahead_is_pushed_down_only_by_max_ratio():
    men = [not woman for woman in WOMEN]
    assert case_of(JOB_SEEKERS, men).rank().lottery == [(1.0, [0, 1, 2, 3, 4, 5])]
    capped = Exposure(constraint="demographic_parity", max_ratio=1.25)
    assert case_of(JOB_SEEKERS, men, capped).rank().figures["g"]["ratio_after"] == pytest.approx(
        1.25
    )


@pytest.mark.parametrize("constraint", CONSTRAINTS)
@pytest.mark.parametrize("scores", [[0.0] * 40, [7.0] * 40, [2.0] * 36 + [1.0] * 4])
@pytest.mark.parametrize("group_count", [1, 2])
def test_tied_scores_move_only_as_far_as_needed(constraint, scores, group_count):
    groups = {"a": [i >= 25 for i in range(40)], "b": [i > 9 and i % 3 == 0 for i in range(40)]}
    groups = dict(list(groups.items())[:group_count])
    case = Case(scores, groups, Exposure(constraint=constraint), attention_weights("log", 20))
    placement = case.rank()
    assert [g["ratio_after"] for g in placement.figures.values()] == pytest.approx(
        [1] * group_count
    )


def test_like_items_keep_the_plain_order():
    for seed in range(400):
        case = random_case(seed, sizes=[10, 30, 150])
        for _, top in case.rank().lottery:
            kinds = defaultdict(list)
            for index in top:
                score = case.scores[index] if "impact" in case.rescorer.constraint else None
                kinds[score, *(members[index] for members in case.groups.values())].append(index)
            assert all(items == sorted(items) for items in kinds.values()), seed


def test_one_constraint_mixes_rankings_that_are_one_swap_apart():
    mixed = 0
    for seed in range(600):
        case = random_case(seed, sizes=[10, 30, 150], group_counts=[1])
        tops = [top for _, top in case.rank().lottery]
        if len(tops) == 2 and len(set(case.attention)) == len(case.attention):
            mixed += 1
            moved = [j for j, (a, b) in enumerate(zip(*tops, strict=True)) if a != b]
            assert moved[-1] - moved[0] <= 1, seed
    assert mixed > 100


@pytest.mark.parametrize("factor", [1e-200, 0.37, 1e200])
def test_the_scale_of_the_scores_changes_nothing(factor):
    for seed in range(150):
        case = random_case(seed)
        scaled = case._replace(scores=[score * factor for score in case.scores])
        assert scaled.rank(seed).top == case.rank(seed).top, seed


def test_consecutive_seeds_draw_each_ranking_as_often_as_promised():
    case = case_of(JOB_SEEKERS, WOMEN)
    draws = [case.rank(seed).top for seed in [*range(2000), 2**64]]
    for chance, top in case.rank().lottery:
        assert draws.count(top) / len(draws) == pytest.approx(chance, abs=0.03)


@pytest.mark.parametrize(
    ("scores", "members"),
    [([2, 1], [False, False]), ([2, 1], [None, True]), ([2, 0], [False, True]), ([], [])],
)
def test_a_ratio_that_is_undefined_constrains_nothing(scores, members):
    placement = case_of(scores, members, TREATMENT, k=2).rank()
    assert (placement.top, placement.satisfied) == (list(range(len(scores))), True)
    assert placement.figures == {"g": {"target": 1, "ratio_before": None, "ratio_after": None}}


@pytest.mark.parametrize("scores", [None, [1, -1], [math.inf, 1], [1, math.nan], [1, None]])
def test_unusable_scores(scores):
    with pytest.raises(UnusableScoresError):
        TREATMENT.rank(Candidates(2, scores, {"g": [False, True]}), Context((1, 0.5), 2, 2))


def test_parity_needs_only_the_differences_between_scores():
    lowered = case_of([score - 5 for score in JOB_SEEKERS], WOMEN)
    assert lowered.rank().top == case_of(JOB_SEEKERS, WOMEN).rank().top


def test_scores_out_of_order_do_not_undo_the_plain_order():
    for _, top in case_of([1, 2, 3, 4, 5, 6], WOMEN).rank().lottery:
        assert [index for index in top if index < 3] == [0, 1, 2]


def test_only_named_groups_are_constrained():
    rescorer = Exposure(constraint="demographic_parity", groups="first")
    groups = {"first": [True] + [False] * 5, "women": WOMEN}
    placement = Case(JOB_SEEKERS, groups, rescorer, attention_weights("log", 6)).rank()
    assert placement.satisfied_before
    assert list(placement.figures) == ["first"]


def test_part_of_a_window_is_not_enough():
    candidates = Candidates(6, JOB_SEEKERS, {"g": WOMEN}, complete=False)
    assert PARITY.rank(candidates, Context((1, 0.5), 2, 2)) is None


def test_no_bound_is_idle():
    assert "max_ratio" in Exposure(constraint="disparate_impact", min_ratio="0").why_idle(10)
    assert PARITY.why_idle(10) is None


def test_only_large_problems_are_slow():
    assert not PARITY.is_slow(20, 1000, 3)
    assert PARITY.is_slow(20, 1000, 8)
    assert PARITY.is_slow(2000, 10_000, 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"constraint": "parity"}, "demographic_parity"),
        ({"min_ratio": "-1"}, "0 or more"),
        ({"max_ratio": "0.8"}, "below min_ratio"),
        ({"max_ratio": "none"}, "leave max_ratio out"),
        ({"groups": []}, "at least one group"),
    ],
)
def test_one_mistake_gives_one_error(settings, message):
    with pytest.raises(ValidationError, match=message) as caught:
        Exposure(**{"constraint": "demographic_parity"} | settings)
    assert [error["loc"] for error in caught.value.errors()] == [tuple(settings)]
