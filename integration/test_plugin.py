"""Requests written for the FA*IR plugin work, on clusters that have never had it."""

import gzip
import json

import pytest

from integration.support.oracle import expected_response, minimum_counts
from integration.support.people import by_merit, fair_policy, is_woman
from integration.support.web import comparable, hits, ids

QUERY = {"query": by_merit()}
WOMEN = {"protected_key": "gender", "protected_value": "f"}


def rescored(window_size=25, **settings):
    return QUERY | {
        "size": 30,
        "rescore": {"window_size": window_size, "fair_rescorer": WOMEN | settings},
    }


@pytest.fixture(scope="module")
def proxy(make_index, start_proxy):
    make_index("t-free", shards=2)
    make_index("t-ruled")
    return start_proxy({"ruled": fair_policy(["t-ruled"], 0.7)})


def expected(cluster, share, k=25, index="t-free", **body):
    return expected_response(cluster, index, QUERY | {"size": 30} | body, is_woman, share, k)


@pytest.mark.parametrize(
    ("settings", "share"),
    [
        ({}, 0.5),
        ({"min_proportion_protected": 0.8, "significance_level": 0.1}, 0.8),
        ({"min_proportion_protected": "0.6"}, 0.6),
    ],
)
def test_window_size_is_k(proxy, cluster, settings, share):
    response = proxy.search("t-free", rescored(**settings))
    assert comparable(response) == expected(cluster, share)
    assert (response["fairness"]["policy"], response["fairness"]["depth"]) == ("fair_rescorer", 25)


def test_it_works_compressed_in_a_batch_and_without_any_policy(proxy, cluster, start_proxy):
    fair_ids = ids(expected(cluster, 0.5))
    packed = gzip.compress(json.dumps(rescored()).encode())
    assert (
        ids(start_proxy({}).ok("POST", "/t-free/_search", packed, {"Content-Encoding": "gzip"}))
        == fair_ids
    )
    batch = proxy.ok(
        "POST", "/t-free/_msearch", [{}, rescored(), {}, rescored() | {"size": 0}, {}, QUERY]
    )
    first, counted, plain = batch["responses"]
    assert (ids(first), counted["fairness"]["reason"]) == (fair_ids, "no_hits_requested")
    assert "fairness" not in plain


def test_it_can_follow_the_clusters_own_rescorers(proxy, cluster):
    boost = {"window_size": 50, "query": {"rescore_query": {"term": {"city": "Oslo"}}}}
    body = rescored() | {"rescore": [boost, rescored()["rescore"]]}
    assert comparable(proxy.search("t-free", body)) == expected(cluster, 0.5, rescore=[boost])


@pytest.mark.parametrize("lookup", [100, 300])
def test_a_variable_proportion_is_the_share_among_the_top_hits(proxy, cluster, lookup):
    share = round(
        sum(map(is_woman, hits(cluster.search("t-free", QUERY | {"size": lookup})))) / lookup, 2
    )
    settings = {"lookup_for_measuring_proportion": lookup} if lookup != 100 else {}
    response = proxy.search("t-free", rescored(proportion_strategy="variable", **settings))
    assert response["fairness"]["groups"]["protected"]["target"] == share
    assert comparable(response) == expected(cluster, share)


def test_too_few_protected_hits_proceed_or_abort(proxy):
    rare = {"protected_key": "team", "protected_value": "team-3"}
    short_page = rescored(**rare, on_few_protected_elements="abort") | {"size": 2}
    assert proxy.send("POST", "/t-free/_search", short_page).status == 400
    assert proxy.search("t-free", rescored(**rare))["fairness"]["satisfied"] is False
    reply = proxy.send(
        "POST", "/t-free/_search", rescored(**rare, on_few_protected_elements="abort")
    )
    assert (reply.status, reply.json["error"]["type"]) == (400, "esfair_too_few_protected")
    assert (
        proxy.send("POST", "/t-free/_search", rescored(on_few_protected_elements="abort")).status
        == 200
    )


def test_a_request_never_overrides_an_operators_policy(proxy, cluster):
    response = proxy.search("t-ruled", rescored(protected_value="m", min_proportion_protected=0.9))
    assert comparable(response) == expected(cluster, 0.7, 20, "t-ruled")
    assert (response["fairness"]["policy"], response["fairness"]["ignored"]) == (
        "ruled",
        "fair_rescorer",
    )


def test_a_missing_field_or_index_is_reported(proxy):
    assert (
        proxy.search("t-free", rescored(protected_key="gendre"))["fairness"]["reason"]
        == "missing_field"
    )
    assert proxy.send("POST", "/t-absent/_search", rescored()).status == 404


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (rescored(401), "window_size"),
        (rescored(min_proportion_protected=1.5), "min_proportion_protected"),
        (rescored(lookup_for_measuring_proportion=10**6), "lookup_for_measuring_proportion"),
        (rescored(proportion_strategy="wild"), "proportion_strategy"),
        (rescored(protected_key="*"), "wildcard"),
        (rescored(surprise=1), "surprise"),
        ({"rescore": {"fair_rescorer": {}}}, "protected_key"),
        ({"rescore": [rescored()["rescore"], {"query": {}}]}, "last stage"),
    ],
)
def test_bad_settings_are_named(proxy, body, named):
    reply = proxy.send("POST", "/t-free/_search", body)
    assert reply.status == 400
    assert named in reply.json["error"]["reason"]


def test_set_up_scripts_can_make_and_list_tables(proxy):
    made = [
        proxy.send("POST", path)
        for path in ("/_fs/_mtable/0.5/0.1/25", "/_fs/_mtable/old/0.5/0.1/25")
    ]
    assert [(reply.status, reply.json["result"]) for reply in made] == [
        (201, "created"),
        (200, "updated"),
    ]
    [table] = hits(proxy.ok("GET", "/_fs/_mtable"))
    assert (table["_id"], table["_source"]["mtable"]) == (
        "name(0.5,0.1,25)",
        [0, *minimum_counts(25, 0.5)],
    )
    assert hits(proxy.ok("GET", "/_fs/_mtable", headers={"Authorization": "Bearer other"})) == []
    for path in ("0.5/0.1/100000", "2/0.1/5", "nan/0.1/5"):
        assert proxy.send("POST", f"/_fs/_mtable/{path}").status == 400
