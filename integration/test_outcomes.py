"""A covered search is reordered or says why not, and the policy's settings decide how."""

import pytest

from integration.support.oracle import expected_response, fair_positions
from integration.support.people import (
    MAPPINGS,
    WOMEN,
    by_merit,
    exposure_policy,
    fair_policy,
    is_woman,
)
from integration.support.servers import forward_to, http_server
from integration.support.web import comparable, hits, ids

QUERY = {"query": by_merit()}
STRICT = {"on_error": "reject", "on_unsupported": "reject"}
MISSPELT = {"women": {"field": "gendre", "values": ["f"]}}
INTERSECTION = WOMEN | {"young": {"field": "age", "lt": 30}, "both": {"all": ["women", "young"]}}
POLICIES = {
    "plain": {},
    "strict": STRICT,
    "shadow": {"mode": "shadow", **STRICT},
    "original": {"scores": "original"},
    "silent": {"diagnostics": "none"},
    "full": {"diagnostics": "full"},
    "matching": {"share": "matching"},
    "measured": {"groups": INTERSECTION},
    "missing": {"groups": MISSPELT},
    "missing-strict": {"groups": MISSPELT, **STRICT},
    "missing-shadow": {"groups": MISSPELT, "mode": "shadow", **STRICT},
    "not-a-number": {"groups": {"young": {"field": "hired", "lt": 30}}},
    "scarce": {"groups": {"rare": {"field": "team", "values": ["team-3"]}}},
}


@pytest.fixture(scope="module")
def proxy(make_index, start_proxy):
    policies = {name: fair_policy([f"t-{name}"], **rest) for name, rest in POLICIES.items()}
    policies["exposure"] = exposure_policy(["t-exposure"])
    make_index("t-people", aliases=[f"t-{name}" for name in policies], shards=3)
    return start_proxy(policies)


def test_the_summary_describes_the_top_of_both_orders(proxy, cluster):
    plain = hits(cluster.search("t-people", QUERY | {"size": 100}))
    reply = proxy.send("POST", "/t-plain/_search", QUERY | {"size": 20})
    fairness = reply.json["fairness"]
    assert reply.outcome == "reordered"
    assert 0.9 < fairness.pop("ndcg") < 1
    assert len(fairness.pop("revision")) == 6
    assert fairness == {
        "policy": "plain",
        "rescorer": "fair",
        "outcome": "reordered",
        "satisfied": True,
        "satisfied_before": False,
        "depth": 20,
        "groups": {
            "women": {
                "target": 0.5,
                "required": 6,
                "before": sum(map(is_woman, plain[:20])),
                "after": 6,
                "unknown": sum("gender" not in hit["_source"] for hit in hits(reply.json)),
            }
        },
    }


@pytest.mark.parametrize(
    ("start", "size", "depth"), [(0, 3, 3), (0, 10, 10), (5, 9, 10), (10, 10, 20), (60, 10, 20)]
)
def test_counts_are_given_only_at_a_depth_of_ten_or_k(proxy, start, size, depth):
    fairness = proxy.search("t-plain", QUERY | {"from": start, "size": size})["fairness"]
    assert fairness["depth"] == depth
    assert (fairness["groups"]["women"]["after"] is None) == (depth == 3)


@pytest.mark.parametrize("index", ["t-matching", "t-exposure"])
def test_a_search_for_one_person_does_not_tell_their_group(proxy, index):
    told = [
        proxy.search(index, {"query": {"term": {"number": number}}})["fairness"]
        for number in range(8)
    ]
    for fairness in told:
        fairness.pop("order_id", None)
    assert {is_woman({"_id": number}) for number in range(8)} == {True, False}
    assert all(fairness == told[0] for fairness in told)


def test_groups_that_the_rescorer_does_not_name_are_measured(proxy):
    response = proxy.search("t-measured", QUERY | {"size": 20})
    young_women = sum(is_woman(hit) and hit["_source"]["age"] < 30 for hit in hits(response))
    assert response["fairness"]["groups"]["both"]["after"] == young_women
    assert ids(response) == ids(proxy.search("t-plain", QUERY | {"size": 20}))


def test_too_few_protected_hits_give_the_shortfall(proxy):
    fairness = proxy.search("t-scarce", QUERY | {"size": 20})["fairness"]
    rare = fairness["groups"]["rare"]
    assert fairness["satisfied"] is False
    assert rare["shortfall"] == 6 - rare["after"] > 0


def test_full_diagnostics_give_each_hits_plain_position(proxy, cluster):
    plain = hits(cluster.search("t-people", QUERY | {"size": 100}))
    fairness = proxy.search("t-full", QUERY)["fairness"]
    order = fair_positions([is_woman(hit) for hit in plain], 0.5)
    assert fairness["plain_positions"] == [position + 1 for position in order[:10]]
    women = fairness["groups"]["women"]
    assert women["p_value_before"] <= 0.1 < women["p_value_after"]


def test_no_diagnostics_leave_only_the_header(proxy):
    reply = proxy.send("POST", "/t-silent/_search", QUERY)
    assert (reply.outcome, "fairness" in reply.json) == ("reordered", False)


def test_original_scores_stay_with_their_hits(proxy, cluster):
    own = {hit["_id"]: hit for hit in hits(cluster.search("t-people", QUERY | {"size": 100}))}
    assert hits(proxy.search("t-original", QUERY)) == [
        own[hit_id] for hit_id in ids(proxy.search("t-plain", QUERY))
    ]


def test_shadow_serves_the_plain_page_and_reports_the_fair_one(proxy, cluster):
    response = proxy.search("t-shadow", QUERY)
    assert comparable(response) == comparable(cluster.search("t-people", QUERY))
    fairness, enforced = response["fairness"], proxy.search("t-plain", QUERY)["fairness"]
    assert (fairness["outcome"], fairness["would_reorder"]) == ("shadowed", True)
    assert (fairness["groups"], fairness["ndcg"]) == (enforced["groups"], enforced["ndcg"])


def test_callers_without_a_viewer_are_told_the_order_they_share(proxy):
    assert len(proxy.search("t-exposure", QUERY)["fairness"]["order_id"]) == 16
    assert "order_id" not in proxy.search("t-exposure", QUERY, "?preference=viewer-1")["fairness"]


@pytest.mark.parametrize(
    ("index", "reason"),
    [
        ("t-missing", "missing_field"),
        ("t-missing-shadow", "missing_field"),
        ("t-not-a-number", "unusable_field"),
    ],
)
def test_a_field_that_cannot_be_read_gives_the_plain_page_marked(proxy, cluster, index, reason):
    reply = proxy.send("POST", f"/{index}/_search", QUERY)
    assert (reply.outcome, reply.json["fairness"]["reason"]) == ("failed", reason)
    assert reply.headers["X-Esfair-Reason"] == reason
    assert comparable(reply.json) == comparable(cluster.search("t-people", QUERY))


def test_on_error_reject_answers_503_in_the_clusters_shape(proxy):
    reply = proxy.send("POST", "/t-missing-strict/_search", QUERY)
    assert (reply.status, reply.json["status"], reply.outcome) == (503, 503, "failed")
    assert reply.json["error"]["root_cause"][0]["type"] == "esfair_missing_field"
    assert "gendre" in reply.json["error"]["reason"]


def test_a_field_with_no_doc_values_and_no_source_is_unusable(make_index, start_proxy):
    properties = MAPPINGS["properties"] | {"gender": {"type": "keyword", "doc_values": False}}
    make_index("t-gone", mappings={"_source": {"excludes": ["gender"]}, "properties": properties})
    response = start_proxy({"gone": fair_policy(["t-gone"])}).search("t-gone", QUERY)
    assert response["fairness"]["reason"] == "unusable_field"


@pytest.mark.parametrize(
    ("body", "params", "reason"),
    [
        ({"size": 0}, "", "no_hits_requested"),
        ({"sort": ["number"]}, "", "field_sort"),
        ({"sort": [{"_score": "asc"}, "number"]}, "", "field_sort"),
        ({}, "?scroll=1s", "scroll"),
    ],
)
def test_what_is_no_ranking_is_skipped_and_never_rejected(proxy, cluster, body, params, reason):
    response = proxy.search("t-strict", QUERY | body, params)
    assert (response["fairness"]["outcome"], response["fairness"]["reason"]) == ("skipped", reason)
    assert response["hits"] == cluster.search("t-people", QUERY | body, params)["hits"]


@pytest.mark.parametrize(
    "body",
    [
        '{"query": {"nonsense": {}}}',
        '{"size": 3,\n "size": 4}',
        '{"size": -1}',
        '{"size": null}',
        '{"size": 20000}',
        '{"from": 9995}',
        '{"docvalue_fields": "age"}',
        '{"aggs": {"a": {"terms": {"field": "skills"}}}}',
        '{"aggs": 3}',
        '{"query": ',
        "[]",
    ],
)
@pytest.mark.parametrize("index", ["t-strict", "t-matching"])
def test_errors_are_those_of_the_clients_own_request(proxy, cluster, index, body):
    direct, proxied = (web.send("POST", f"/{index}/_search", body) for web in (cluster, proxy))
    assert direct.status == 400
    assert (proxied.status, proxied.outcome) == (400, None)
    assert proxied.json["error"]["root_cause"][0] == direct.json["error"]["root_cause"][0]


def test_shard_failures_of_the_clients_own_request_do_not_stop_reordering(
    make_index, start_proxy, cluster
):
    make_index("t-half-good")
    make_index("t-half-bad", [{"gender": "f", "merit": "none"}], {})
    response = start_proxy({"half": fair_policy(["t-half-*"])}).search("t-half-*", QUERY)
    assert response["_shards"]["failed"] == 1
    assert comparable(response) == expected_response(cluster, "t-half-*", QUERY, is_woman, 0.5)


@pytest.mark.parametrize(
    ("found", "put", "reason"),
    [
        (b'"failed":0', b'"failed":1', "shard_failures"),
        (b'"timed_out":false', b'"timed_out":true', "shard_failures"),
        (
            None,
            b'{"error": {"type": "circuit_breaking_exception", "reason": "no"}}',
            "rewrite_failed",
        ),
    ],
)
@pytest.mark.usefixtures("proxy")
def test_a_rewrite_that_goes_wrong_gives_the_whole_plain_page(
    start_proxy, cluster, found, put, reason
):
    forward = forward_to(cluster.url)

    def spoil_rewrites(request, handler):
        if b"docvalue_fields" not in request.body:
            return forward(request, handler)
        data = cluster.send(request.method, request.target, request.body).data
        return handler.reply(200, data.replace(found, put)) if found else handler.reply(429, put)

    with http_server(spoil_rewrites) as upstream:
        proxy = start_proxy({"people": fair_policy(["t-people"])}, upstream.url)
        response = proxy.search("t-people", QUERY)
        assert (response["fairness"]["outcome"], response["fairness"]["reason"]) == (
            "failed",
            reason,
        )
        assert comparable(response) == comparable(cluster.search("t-people", QUERY))
        upstream.respond = forward
        assert proxy.search("t-people", QUERY)["fairness"]["outcome"] == "reordered"
