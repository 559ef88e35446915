"""Each item of a batch gets what it would have got alone."""

import json

import pytest

from integration.support.people import by_merit, exposure_policy, fair_policy
from integration.support.web import comparable, ids

QUERY = {"query": by_merit()}
MISSPELT = {"women": {"field": "gendre", "values": ["f"]}}


@pytest.fixture(scope="module")
def proxy(make_index, start_proxy):
    make_index("t-people", aliases=["t-exposure", "t-strict", "t-matching"], shards=2)
    make_index("t-other")
    return start_proxy(
        {
            "people": fair_policy(["t-people"]),
            "exposure": exposure_policy(["t-exposure"]),
            "matching": fair_policy(["t-matching"], "matching"),
            "strict": fair_policy(["t-strict"], groups=MISSPELT, on_error="reject"),
        }
    )


def test_items_equal_the_same_searches_alone(proxy):
    items = [
        ("t-people", QUERY),
        ("t-other", QUERY),
        ("t-people", QUERY | {"from": 10, "size": 15, "_source": ["city"], "fields": ["*"]}),
        ("t-absent", QUERY),
        ("t-exposure", QUERY),
        ("t-matching", QUERY | {"aggs": {"oldest": {"max": {"field": "age"}}}}),
        ("t-strict", QUERY),
        ("t-people", {"size": 0}),
        ("t-people", QUERY | {"from": 150}),
        ("t-people", QUERY | {"size": 20000}),
    ]
    viewer = {"X-Esfair-Viewer": "viewer-1"}
    lines = [line for index, body in items for line in ({"index": index}, body)]
    reply = proxy.send("POST", "/_msearch", lines, viewer)
    assert reply.outcome == "failed"
    for (index, body), item in zip(items, reply.json["responses"], strict=True):
        alone = proxy.send("POST", f"/{index}/_search", body, viewer)
        assert item["status"] == alone.status
        assert item.get("fairness") == alone.json.get("fairness")
        if alone.status == 200:
            assert comparable(item) == comparable(alone.json) | {"status": 200}
    assert [item["status"] for item in reply.json["responses"]].count(200) == 7


@pytest.mark.parametrize(
    ("target", "headers"),
    [
        ("/t-people/_msearch", ["{}", "{}"]),
        ("/t-people/_msearch", ["{}", ""]),
        ("/t-people/_msearch", ["\n{}", "{}\r"]),
        ("/t-other/_msearch", ['{"index": "t-people"}', '{"index": ["t-people"]}']),
        ("/_msearch", ['{"indices": "t-people,t-people"}', '{"index": "t-peop*"}']),
        ("/_msearch?index=t-people", ["{}", '{"preference": "_local"}']),
    ],
)
def test_a_header_line_or_the_path_names_the_index(proxy, cluster, target, headers):
    body = "".join(f"{header}\n{json.dumps(QUERY)}\n" for header in headers)
    if cluster.send("POST", target, body).status != 200:
        pytest.skip("this cluster does not accept the form")
    responses = proxy.ok("POST", target, body, {"Content-Type": "application/x-ndjson"})[
        "responses"
    ]
    assert [ids(response) for response in responses] == [ids(proxy.search("t-people", QUERY))] * 2


@pytest.mark.parametrize(
    "body",
    [
        '{}\n{"size": 3}\n{}\n{"query": {"nonsense": {}}}\n',
        '{}\n{"size": 3}',
        '{}\n{"size": 3}\n{}\n{"size": 3}',
        '{}\n{"size": 3}\n{}\n\n',
        '{"nonsense": 1}\n{}\n',
        '{"index": \n{}\n',
        "",
    ],
)
def test_a_batch_that_the_cluster_refuses_gets_its_error(proxy, cluster, body):
    direct, proxied = (web.send("POST", "/t-people/_msearch", body) for web in (cluster, proxy))
    assert direct.status == 400
    assert (proxied.status, proxied.data) == (400, direct.data)


def test_a_batch_on_other_indices_is_not_marked(proxy):
    reply = proxy.send("POST", "/t-other/_msearch", [{}, QUERY])
    assert (reply.outcome, b"fairness" in reply.data) == (None, False)
