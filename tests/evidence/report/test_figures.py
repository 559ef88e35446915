import csv
import random
from collections import defaultdict
from datetime import timedelta
from fractions import Fraction

import pytest
from msgspec.structs import astuple

from esfair.measures import impact_ratio
from tests.evidence.report.logs import NOON, search, unmeasured

HALVES = "m" * 50 + "o" * 50


def women(report):
    return report.policies["jobs"].groups["women"]


def mantel_haenszel(tables, others="o", worth=lambda place: 1):
    """The weighted mean of each search's two rates, in exact arithmetic."""
    own = other = weights = 0
    for pool, page in tables:
        m, n = pool.count("m"), sum(map(pool.count, others))
        if m and n:
            weight = Fraction(m * n, m + n)
            own += weight * sum(worth(j) for j, hit in enumerate(page, 1) if hit == "m") / m
            other += weight * sum(worth(j) for j, hit in enumerate(page, 1) if hit in others) / n
            weights += weight
    return float(own / other), float(own / weights), float(other / weights)


@pytest.mark.parametrize("seed", range(3))
def test_figures_match_a_plain_calculation(report_on, seed):
    rng = random.Random(seed)
    cases = []
    for _ in range(150):
        pool = rng.choices("mo?", [rng.random(), rng.random(), 0.2], k=rng.randrange(1, 60))
        size = min(len(pool), rng.randrange(11))
        cases.append((pool, rng.sample(pool, size), rng.sample(pool, size), rng.random() < 0.5))
    found = women(
        report_on(
            search(*case[:3], enforced=case[3], query=str(rng.randrange(20))) for case in cases
        )
    )
    for side, column in (("before", 1), ("after", 2)):
        tables = [(case[0], case[column]) for case in cases]
        figures = (found.impact_ratio, found.selection_rate, found.others_selection_rate)
        assert [getattr(f, side) for f in figures] == pytest.approx(mantel_haenszel(tables))
        as_others = getattr(found.unknowns.impact_ratio_as_others, side)
        assert as_others == pytest.approx(mantel_haenszel(tables, others="o?")[0])
        exposure = mantel_haenszel(tables, worth=lambda place: Fraction(1, place))[0]
        assert getattr(found.exposure.ratio, side) == pytest.approx(exposure)
        assert getattr(found.unknowns.count, side) == sum(page.count("?") for _, page in tables)
    served = [(pool, after if enforced else before) for pool, before, after, enforced in cases]
    assert found.impact_ratio.served == pytest.approx(mantel_haenszel(served)[0])


def test_unlike_searches_make_no_disparity(report_on):
    narrow = search("m" * 2 + "o" * 18, "m" + "o" * 9, "m" + "o" * 9)
    broad = search("m" * 900 + "o" * 100, "m" * 9 + "o", "m" * 9 + "o")
    assert women(report_on([narrow, broad])).impact_ratio.before == pytest.approx(1)


def test_unknowns_do_not_move_the_ratio(report_on):
    found = women(report_on([search(HALVES + "?" * 300, "ooom", "omom")]))
    assert (found.impact_ratio.before, found.impact_ratio.after) == pytest.approx((1 / 3, 1))
    assert found.unknowns.share_of_matches == 0.75
    assert found.unknowns.impact_ratio_as_others.after == pytest.approx(7)
    assert found.exposure.share.before == pytest.approx((1 / 4) / (1 + 1 / 2 + 1 / 3 + 1 / 4))


def test_each_xing_list_agrees_with_the_library(report_on, shared_data):
    lists = defaultdict(str)
    with (shared_data / "xing.csv").open() as file:
        for row in csv.DictReader(file):
            lists[row["query"]] += "m" if row["sex"] == "f" else "o"
    names = ["economist", "Market Research Analyst", "Copywriter"]
    report = report_on(search(lists[n], lists[n][:10], lists[n][:10], policy=n) for n in names)
    for name in names:
        hits = lists[name]
        expected = impact_ratio([j < 10 for j in range(len(hits))], [hit == "m" for hit in hits])
        assert report.policies[name].groups["women"].impact_ratio.before == pytest.approx(expected)


def test_a_ratio_is_zero_or_undefined_where_one_side_is_never_shown(report_on):
    ratio = women(report_on(search(HALVES, "oo", "mm", query=q) for q in "abc")).impact_ratio
    assert astuple(ratio)[:4] == (0, None, None, None)


def test_searches_without_usable_counts_are_set_aside(report_on):
    uncounted = search()
    uncounted.groups[0].matches = None
    impossible = search("mo", "mmmm", "mmmm")
    found = women(report_on([search(), uncounted, impossible, search(total=None)]))
    assert (found.searches, found.uncounted_searches) == (1, 3)
    assert found.impact_ratio.before == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("members", "others", "queries", "marks"),
    [
        (50, 50, "abcdefghij", (False, False)),
        (50, 50, "abcdefghi", (False, True)),
        (50, 50, "a" * 100 + "bcdefghijklmn", (False, True)),
        (19, 981, "abcdefghij", (True, False)),
        (5, 50, "a" * 100, (True, True)),
    ],
)
def test_small_groups_and_few_queries_are_marked(report_on, members, others, queries, marks):
    found = women(report_on(search("m" * members + "o" * others, query=q) for q in queries))
    assert (found.small_group, found.few_queries) == marks


def test_outcomes_modes_revisions_and_relevance(report_on):
    later = NOON + timedelta(hours=1)
    policy = report_on(
        [
            search(outcome="shadowed", enforced=False, ndcg=0.8, satisfied=True),
            search(after="mmmo", revision="bbb222", time=later, ndcg=1.0, satisfied=False),
            *[unmeasured(outcome="skipped", reason="scroll", revision="bbb222", time=later)] * 2,
            unmeasured(outcome="failed", reason="out_of_time", revision="bbb222", time=later),
        ]
    ).policies["jobs"]
    assert (policy.searches, policy.enforced, policy.shadowed) == (5, 1, 1)
    assert (policy.skipped, policy.failed) == ({"scroll": 2}, {"out_of_time": 1})
    assert astuple(policy.relevance) == pytest.approx((2, 0.9, 0.8, 0.8))
    assert astuple(policy.satisfied) == (None, 0.5)
    assert [
        (one.revision, one.enforced, one.searches, one.impact_ratios["women"].after)
        for one in policy.revisions
    ] == [("aaa111", False, 1, 1), ("bbb222", True, 4, 3)]


@pytest.mark.parametrize(
    ("days", "period"), [(1, "hour"), (9, "day"), (99, "week"), (999, "month")]
)
def test_the_trend_has_a_period_that_suits_the_range(report_on, days, period):
    report = report_on([search(after="mmmo", time=NOON + timedelta(days=days)), search(), search()])
    assert report.trend_period == period
    assert [(p.searches, p.impact_ratio.after) for p in women(report).trend] == [(2, 1), (1, 3)]


def test_the_worst_queries_are_those_most_places_short(report_on):
    records = [search(after="oooo", query=f"q{n}") for n in range(1, 9) for _ in range(n)]
    worst = women(report_on([*records, search(before="mmmo", query="lifted")])).worst_queries
    assert [(one.query, one.places_short.after) for one in worst] == [
        (f"q{n}", 2 * n) for n in (8, 7, 6, 5, 4)
    ]
