"""Under FA*IR for several groups, every page is a slice of the library's order."""

import pytest

from esfair import Fair, rerank
from integration.support.people import PEOPLE, WOMEN, by_merit
from integration.support.web import hits, ids

GROUPS = {"young": {"field": "age", "lt": 25}, **WOMEN}
SHARES = {
    "t-multi-fixed": {"young": 0.3, "women": 0.5},
    "t-multi-matching": {"young": "matching", "women": "matching"},
}
QUERIES = [
    None,
    {"term": {"city": "Oslo"}},
    {"match": {"skills": "sql"}},
    {"range": {"age": {"gte": 24}}},  # few are young
    {"range": {"number": {"lt": 15}}},  # fewer hits than k
]


@pytest.fixture(scope="module")
def proxy(make_index, start_proxy):
    for name in SHARES:
        make_index(name, shards=2)
    return start_proxy(
        {
            name: {"groups": GROUPS, "rescorer": {"type": "fair", "shares": shares}}
            for name, shares in SHARES.items()
        }
    )


@pytest.mark.parametrize("index", SHARES)
@pytest.mark.parametrize("size", [7, 10, 50])
def test_pages_are_slices_of_one_order(proxy, cluster, index, size):
    outcomes = set()
    for query in QUERIES:
        body = {"query": by_merit(query)}
        plain = hits(cluster.search(index, body | {"size": len(PEOPLE)}))
        groups = {
            "young": [hit["_source"]["age"] < 25 for hit in plain],
            "women": [{"f": True, "m": False}.get(hit["_source"].get("gender")) for hit in plain],
        }
        scores = [hit["_score"] for hit in plain]
        ranking = rerank(scores, groups, Fair(shares=SHARES[index]), window=100)
        expected = [plain[position]["_id"] for position in ranking.order]
        for start in range(0, 110, size):
            page = proxy.search(index, body | {"from": start, "size": size})
            assert ids(page) == expected[start : start + size]
            outcomes.add(page["fairness"]["outcome"])
        report = proxy.search(index, body | {"size": 20})["fairness"]
        assert (report["satisfied"], report["groups"]) == (ranking.satisfied, ranking.groups)
    assert outcomes == {"reordered", "unchanged"}


def test_a_group_with_no_match_is_reported_short(proxy):
    body = {"query": by_merit({"range": {"age": {"gte": 25}}}), "size": 20}
    report = proxy.search("t-multi-fixed", body)["fairness"]
    assert not report["satisfied"]
    assert report["groups"]["young"]["shortfall"] > 0
