"""The bounds rescorer through the proxy, on generated people and on Pantheon 1.0 (Yu et al.)."""

import gzip
import json
import math
from fractions import Fraction

import pytest

from integration.support.people import WOMEN, by_merit, fair_policy
from integration.support.web import hits, ids

GROUPS = WOMEN | {
    "young": {"field": "age", "lt": 30},
    "old": {"field": "age", "gte": 55},
}
IS_IN = {
    "women": lambda person: person.get("gender") == "f",
    "young": lambda person: person["age"] < 30,
    "old": lambda person: person["age"] >= 55,
}
SHARES = {
    "floor": {"min_shares": {"women": "0.5"}},
    "disjoint": {"min_shares": {"young": "0.4", "old": "0.4"}, "max_shares": {"young": "0.5"}},
    "overlapping": {"min_shares": {"women": "0.5", "young": "0.5"}, "max_shares": {"old": "0.1"}},
}
SINGERS = {
    "function_score": {
        "query": {"match": {"occupation": "singer"}},
        "field_value_factor": {"field": "hpi"},
    }
}


def policy(index, groups, rescorer, **settings):
    rescorer = {"type": "bounds", **rescorer}
    return {"indices": [index], "groups": groups, "rescorer": rescorer, **settings}


@pytest.fixture(scope="module")
def proxy(make_index, start_proxy):
    make_index("t-bounds-people", aliases=[f"t-bounds-{name}" for name in [*SHARES, "all"]])
    policies = {
        name: policy(f"t-bounds-{name}", GROUPS, shares, sorted="reorder")
        for name, shares in SHARES.items()
    }
    policies["all"] = policy("t-bounds-all", GROUPS, {"min_shares": {"young": 0.6, "old": 0.6}})
    return start_proxy(policies)


@pytest.fixture(scope="module")
def pantheon(shared_data, make_index, start_proxy):
    with gzip.open(shared_data / "pantheon.ndjson.gz") as lines:
        aliases = ["t-bounds-impact", "t-bounds-fair"]
        make_index("t-bounds-pantheon", map(json.loads, lines), {}, aliases, shards=3)
    women = {"women": {"field": "gender", "values": ["female"]}}
    return start_proxy(
        {
            "impact": policy("t-bounds-impact", women, {"impact_ratio": 0.8}),
            "fair": fair_policy(["t-bounds-fair"], "matching", women),
        }
    )


@pytest.mark.parametrize("name", SHARES)
@pytest.mark.parametrize("body", [{"query": by_merit()}, {"sort": [{"merit": "desc"}, "number"]}])
def test_pages_join_into_one_order_within_the_bounds(proxy, cluster, name, body):
    index = f"t-bounds-{name}"
    whole = proxy.search(index, body | {"size": 120})
    plain = ids(cluster.search(index, body | {"size": 120}))
    assert sorted(ids(whole)[:100]) == sorted(plain[:100])
    assert ids(whole)[100:] == plain[100:]
    assert (whole["fairness"]["satisfied_before"], whole["fairness"]["satisfied"]) == (False, True)

    least, most = SHARES[name]["min_shares"], SHARES[name].get("max_shares", {})
    for group, is_in in IS_IN.items():
        for j in range(1, 21):
            count = sum(is_in(hit["_source"]) for hit in hits(whole)[:j])
            assert math.floor(j * Fraction(least.get(group, 0))) <= count
            assert count <= math.ceil(j * Fraction(most.get(group, 1)))

    for size in (3, 10):
        pages = [proxy.search(index, body | {"from": n, "size": size}) for n in range(0, 30, size)]
        assert [hit_id for page in pages for hit_id in ids(page)] == ids(whole)[:30]


def test_floors_that_do_not_fit_report_their_shortfall(proxy):
    fairness = proxy.search("t-bounds-all", {"query": by_merit()})["fairness"]
    young, old = fairness["groups"]["young"], fairness["groups"]["old"]
    assert not fairness["satisfied"]
    assert young["required"] == old["required"] == 6
    assert young["after"] + old["after"] == 10
    assert young.get("shortfall", 0) + old.get("shortfall", 0) >= 2


def is_woman(hit):
    return hit["_source"]["gender"].lower() == "female"


@pytest.mark.parametrize("depth", [10, 20])
def test_singers_reach_the_impact_ratio_over_many_viewers(pantheon, cluster, depth):
    body = {"query": SINGERS, "_source": ["gender"]}
    singers = hits(cluster.search("t-bounds-pantheon", body | {"size": 5000}))
    women = sum(map(is_woman, singers))

    def pooled_ratio(index, viewers):
        asked = body | {"size": depth}
        lines = [line for n in range(viewers) for line in ({"preference": f"viewer-{n}"}, asked)]
        responses = pantheon.ok("POST", f"/{index}/_msearch", lines)["responses"]
        assert all(response["fairness"]["satisfied"] for response in responses)
        shown = [is_woman(hit) for response in responses for hit in hits(response)]
        return (shown.count(True) / women) / (shown.count(False) / (len(singers) - women))

    assert pooled_ratio("t-bounds-fair", 1) < 0.8 <= pooled_ratio("t-bounds-impact", 300) < 0.9


def test_each_viewer_pages_through_one_draw(pantheon):
    def page(viewer, start, size):
        body = {"query": SINGERS, "from": start, "size": size, "_source": False}
        return ids(pantheon.search("t-bounds-impact", body, headers={"X-Esfair-Viewer": viewer}))

    orders = {viewer: page(viewer, 0, 28) for viewer in "abcde"}
    for viewer, whole in orders.items():
        assert [hit_id for start in range(0, 28, 4) for hit_id in page(viewer, start, 4)] == whole
    assert len(set(map(tuple, orders.values()))) > 1
