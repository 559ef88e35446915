"""Unmodified clients on public data: Pantheon 1.0 (Yu et al.) and Nobel Prize Outreach's list."""

import gzip
import json
import math

import elasticsearch
import opensearchpy
import pytest

from integration.support.oracle import fair_hits
from integration.support.people import exposure_policy, fair_policy
from integration.support.web import hits, ids

WOMEN = {"women": {"field": "gender", "values": ["female"]}}
CONSTRAINTS = ["demographic_parity", "disparate_treatment", "disparate_impact"]
AGGREGATIONS = {"genders": {"terms": {"field": "gender.keyword"}}}


def famous(occupation):
    match = {"match": {"occupation": occupation}}
    return {"function_score": {"query": match, "field_value_factor": {"field": "hpi"}}}


def cited_for(word):
    return {"multi_match": {"query": word, "fields": ["motivation", "category"]}}


SEARCHES = [
    pytest.param("t-pantheon", famous("singer"), id="singer"),
    pytest.param("t-pantheon", famous("writer"), id="writer"),
    pytest.param("t-nobel", cited_for("struggle"), id="struggle"),
    pytest.param("t-nobel", cited_for("medicine"), id="medicine, with ties"),
]


@pytest.fixture(scope="module")
def proxy(shared_data, make_index, start_proxy, elastic_url):
    with gzip.open(shared_data / "pantheon.ndjson.gz") as lines:
        aliases = [f"t-{constraint}" for constraint in CONSTRAINTS]
        make_index("t-pantheon", map(json.loads, lines), {}, aliases, shards=3)
    with (shared_data / "nobel_laureates.ndjson").open("rb") as lines:
        make_index("t-nobel", map(json.loads, lines), {})
    policies = {"fair": fair_policy(["t-pantheon", "t-nobel"], 0.5, WOMEN)}
    policies |= {name: exposure_policy([f"t-{name}"], name, WOMEN) for name in CONSTRAINTS}
    return start_proxy(policies, elastic_url)


@pytest.fixture(params=["opensearch", "opensearch async", "elasticsearch", "elasticsearch async"])
async def search(request, proxy):
    """One way to call each client's `search`, with paging where that client puts it."""
    is_async = request.param.endswith("async")
    if request.param.startswith("opensearch"):
        client = (opensearchpy.AsyncOpenSearch if is_async else opensearchpy.OpenSearch)(proxy.url)

        def call(index, start, size, **body):
            return client.search(index=index, from_=start, size=size, body=body)
    else:
        kind = elasticsearch.AsyncElasticsearch if is_async else elasticsearch.Elasticsearch
        client = kind(proxy.url)

        def call(index, start, size, **body):
            return client.search(index=index, from_=start, size=size, **body)

    async def search(*arguments, **body):
        return await call(*arguments, **body) if is_async else call(*arguments, **body)

    yield search
    await client.close() if is_async else client.close()


def is_woman(hit):
    return hit["_source"]["gender"].lower() == "female"


@pytest.mark.parametrize(("index", "query"), SEARCHES)
async def test_pages_of_any_size_join_into_the_oracles_order(search, cluster, index, query):
    plain = cluster.search(index, {"query": query, "size": 150, "aggs": AGGREGATIONS})
    expected = fair_hits(hits(plain), is_woman, 0.5)
    assert expected != hits(plain)

    for size in (3, 10, 37, 150):
        served = []
        for start in range(0, 150, size):
            page = await search(index, start, size, query=query, aggs=AGGREGATIONS)
            assert page["aggregations"] == plain["aggregations"]
            assert page["hits"]["total"] == plain["hits"]["total"]
            moved = ids(page)[: 150 - start] != ids(plain)[start : start + size]
            assert page["fairness"]["outcome"] == ("reordered" if moved else "unchanged")
            served += hits(page)
        assert served[:150] == expected


def test_the_annotation_describes_the_first_page(proxy, cluster):
    plain = hits(cluster.search("t-pantheon", {"query": famous("singer")}))
    response = proxy.search("t-pantheon", {"query": famous("singer")})
    fairness = response["fairness"]
    assert fairness["groups"]["women"] == {
        "target": 0.5,
        "required": 2,
        "before": sum(map(is_woman, plain)),
        "after": sum(map(is_woman, hits(response))),
        "unknown": 0,
    }
    assert (fairness["depth"], fairness["satisfied"]) == (10, True)


@pytest.mark.parametrize("constraint", CONSTRAINTS)
def test_the_exposure_served_to_many_viewers_meets_the_constraint(proxy, cluster, constraint):
    body = {"query": famous("singer"), "size": 20, "_source": False}
    window = hits(cluster.search("t-pantheon", {"query": famous("singer"), "size": 100}))
    viewers, exposure, orders = 400, dict.fromkeys((hit["_id"] for hit in window), 0), set()
    lines = [line for n in range(viewers) for line in ({"preference": f"viewer-{n}"}, body)]
    for response in proxy.ok("POST", f"/t-{constraint}/_msearch", lines)["responses"]:
        orders.add(tuple(ids(response)))
        for position, hit_id in enumerate(ids(response), 1):
            exposure[hit_id] += 1 / math.log2(1 + position) / viewers

    def rate(group, exposure):
        gain = (lambda hit: hit["_score"]) if constraint == "disparate_impact" else (lambda _: 1)
        merit = (lambda _: 1) if constraint == "demographic_parity" else (lambda h: h["_score"])
        return sum(exposure[h["_id"]] * gain(h) for h in group) / sum(map(merit, group))

    women, others = ([h for h in window if is_woman(h) == side] for side in (True, False))
    figures = response["fairness"]["groups"]["women"]
    plain = {h["_id"]: 1 / math.log2(2 + n) if n < 20 else 0 for n, h in enumerate(window)}
    assert figures["ratio_before"] == round(rate(women, plain) / rate(others, plain), 4) < 0.8
    assert figures["ratio_after"] == pytest.approx(1)
    assert rate(women, exposure) / rate(others, exposure) == pytest.approx(1, abs=0.01)
    assert len(orders) == 2


@pytest.mark.parametrize("viewer", [{"X-Esfair-Viewer": "viewer-1"}, {"X-Esfair-Viewer": "é"}])
def test_one_viewer_pages_through_one_exposure_order(proxy, cluster, viewer):
    def page(start, size, **extra):
        body = {"query": famous("singer"), "from": start, "size": size, **extra}
        return ids(proxy.search("t-demographic_parity", body, headers=viewer))

    whole = page(0, 120)
    shown_otherwise = {"aggs": AGGREGATIONS, "_source": ["name"]}
    assert [i for start in range(0, 120, 8) for i in page(start, 8, **shown_otherwise)] == whole
    plain = ids(cluster.search("t-pantheon", {"query": famous("singer"), "size": 120}))
    assert whole != plain
    assert sorted(whole[:100]) == sorted(plain[:100])
    assert whole[100:] == plain[100:]
