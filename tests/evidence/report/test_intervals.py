import numpy as np
import pytest

from tests.evidence.report.logs import search

TRUE_RATIO = 0.7


def generated_traffic(rng, policy, repeats):
    """Queries that differ in pool and in bias, each with one page that all its repeats get.

    Every member is on average `TRUE_RATIO` times as likely to be shown as any other match.
    """
    for query, times in enumerate(repeats):
        members, others = rng.integers(20, 100), rng.integers(50, 200)
        pages = []
        for _ in ("before", "after"):
            rate = 10 / (members + others)
            shown = rng.binomial(members, rate * TRUE_RATIO * rng.uniform(0.3, 1.7))
            page = "m" * shown + "o" * rng.binomial(others, rate)
            pages.append(page.ljust(40, "?"))
        pool = "m" * members + "o" * others + "?" * 40
        yield from [search(pool, *pages, policy=policy, query=str(query))] * times


@pytest.mark.parametrize(
    "repeats",
    [[3] * 12, [40 // rank for rank in range(1, 41)]],
    ids=["even traffic", "a few frequent queries"],
)
def test_intervals_cover_the_true_ratio_and_are_not_idly_wide(report_on, repeats):
    rng = np.random.default_rng(0)
    report = report_on(r for run in range(60) for r in generated_traffic(rng, str(run), repeats))
    ratios = [policy.groups["women"].impact_ratio for policy in report.policies.values()]
    estimates = np.log([[r.before, r.after] for r in ratios]).ravel()
    low, high = np.log([i for r in ratios for i in (r.before_interval, r.after_interval)]).T
    # 95% of 120 draws has a standard error of 2%.
    assert np.mean((low <= np.log(TRUE_RATIO)) & (np.log(TRUE_RATIO) <= high)) >= 0.9
    assert np.median(high - low) < 1.5 * 2 * 1.96 * estimates.std()


def test_repeating_every_search_adds_no_certainty(report_on):
    once = list(generated_traffic(np.random.default_rng(1), "jobs", [1] * 15))
    few, many = (report_on(once * n).policies["jobs"].groups["women"] for n in (1, 50))
    assert many.impact_ratio.after_interval == pytest.approx(few.impact_ratio.after_interval)
    assert (many.searches, many.queries) == (750, 15)


def test_one_query_has_no_interval(report_on):
    ratio = report_on([search()] * 100).policies["jobs"].groups["women"].impact_ratio
    assert (ratio.after, ratio.after_interval) == (1, None)
