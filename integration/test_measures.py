"""The measures that a policy asks for describe the pages that are served, under every plan."""

import json
import math

import pytest

from esfair import measures
from esfair.measures.catalog import MEASURES
from integration.support.direct import Forced, Reference, coverage_of, run_search
from integration.support.people import (
    PEOPLE,
    WOMEN,
    by_merit,
    exposure_policy,
    fair_policy,
    is_woman,
)
from integration.support.web import hits

GROUPS = WOMEN | {"young": {"field": "age", "lt": 21}}
FULL = {"diagnostics": "full", "groups": GROUPS}
QUERY = {"query": by_merit()}


@pytest.fixture(scope="module")
def proxy(make_index, start_proxy):
    make_index("t-measures", aliases=["t-measures-sorted"], shards=2)
    policies = {"all": fair_policy(["t-measures"], measures="all", **FULL)}
    policies["sorted"] = fair_policy(
        ["t-measures-sorted"], measures="all", sorted="reorder", **FULL
    )
    return start_proxy(policies)


def test_the_figures_are_those_of_the_plain_and_the_served_page(proxy, cluster):
    response = proxy.search("t-measures", QUERY)
    measured, women = response["fairness"]["measures"], sum(p.get("gender") == "f" for p in PEOPLE)
    assert measured.keys() == MEASURES.keys()
    for moment, page in (("before", cluster.search("t-measures", QUERY)), ("after", response)):
        shown = [is_woman(hit) for hit in hits(page)]
        ratio = (sum(shown) / women) / ((10 - sum(shown)) / (len(PEOPLE) - women))
        assert measured["impact_ratio"]["women"][moment] == pytest.approx(ratio, rel=1e-4)
        assert measured["fair_test"]["women"][moment] == (moment == "after")
        p_value = measures.fair_p_value(shown, 0.5, 20)
        assert measured["fair_p_value"]["women"][moment] == pytest.approx(p_value, rel=1e-4)
    assert measured["skew"]["women"]["after"] == pytest.approx(math.log(sum(shown) / 5), rel=1e-4)
    assert measured["kendall_tau"]["after"] < measured["kendall_tau"]["before"] == 1
    assert measured["order_violations"]["women"]["after"] == 0


@pytest.mark.parametrize(
    "body",
    [
        {"query": {"match_none": {}}},
        {"query": {"term": {"number": 1}}},
        {"sort": ["age"]},
        {"query": {"bool": {"filter": []}}},
    ],
)
def test_searches_with_little_to_measure(proxy, body):
    fairness = proxy.search("t-measures-sorted", body)["fairness"]
    assert fairness["measures"].keys() == MEASURES.keys()
    assert json.loads(json.dumps(fairness, allow_nan=False)) == fairness


@pytest.mark.parametrize("name", MEASURES)
@pytest.mark.usefixtures("proxy")
def test_every_plan_gives_the_same_figures(cluster, name):
    for make in (fair_policy, exposure_policy):
        coverage = coverage_of(cluster, "t-measures", make(["t-measures"], measures=[name], **FULL))
        for body in (QUERY, QUERY | {"from": 15}):
            expected, *others = (
                run_search(cluster, "t-measures", coverage, body, planner)[0]
                for planner in (Reference, Forced(0, 40), Forced(None))
            )
            assert others == [expected] * 2
            assert name in expected["fairness"]["measures"]
