"""Each feature of a search gets the same fair order, or says why it cannot."""

import pytest

from integration.support.observing import metric
from integration.support.oracle import expected_response, fair_hits
from integration.support.people import PEOPLE, by_merit, exposure_policy, fair_policy, is_woman
from integration.support.servers import forward_to, http_server
from integration.support.web import comparable, hits, ids

QUERY = {"query": by_merit()}
JOBS = {"nested": {"path": "jobs", "query": {"exists": {"field": "jobs.title"}}, "inner_hits": {}}}
BOOST = {"rescore_query": {"term": {"city": "Oslo"}}}


@pytest.fixture(scope="module")
def proxy(make_index, start_proxy):
    make_index("t-people", aliases=["t-sorted", "t-strict", "t-exposure"], shards=3)
    return start_proxy(
        {
            "people": fair_policy(["t-people", "t-small*", "t-piped"]),
            "sorted": fair_policy(["t-sorted"], sorted="reorder"),
            "strict": fair_policy(["t-strict"], on_unsupported="reject"),
            "exposure": exposure_policy(["t-exposure"], "disparate_treatment", sorted="reorder"),
        },
        admin="127.0.0.1:0",
    )


FEATURES = {
    "sorted by score": {"sort": ["_score", "number"]},
    "sorted by score, spelt out": {"sort": {"_score": {"order": "desc"}}},
    "collapse": {"collapse": {"field": "team"}},
    "collapse on the attribute": {"collapse": {"field": "gender"}},
    "collapse with inner hits": {"collapse": {"field": "team", "inner_hits": {"name": "all"}}},
    "post filter": {
        "post_filter": {"term": {"city": "Lima"}},
        "aggs": {"n": {"max": {"field": "age"}}},
    },
    "min score": {"min_score": 8},
    "rescore": {"rescore": {"window_size": 5, "query": BOOST}},
    "inner hits": {"query": by_merit(JOBS)},
    "top hits": {"aggs": {"best": {"top_hits": {"size": 3}}}},
    "explain": {"explain": True},
    "named queries": {"query": by_merit({"match": {"skills": {"query": "sql", "_name": "s"}}})},
    "highlight": {
        "query": by_merit({"match": {"skills": "sql"}}),
        "highlight": {"fields": {"skills": {}}},
    },
    "filter only": {"query": {"bool": {"filter": {"range": {"merit": {"gt": 8.2}}}}}},
    "no total": {"track_total_hits": False},
    "no matches": {"query": {"match_none": {}}},
    "terminate after": {"terminate_after": 40},
}


@pytest.mark.parametrize("feature", FEATURES)
@pytest.mark.parametrize(("start", "size"), [(0, 10), (15, 10), (95, 10), (100, 5)])
def test_the_response_is_the_clusters_in_the_fair_order(proxy, cluster, feature, start, size):
    body = QUERY | FEATURES[feature] | {"from": start, "size": size}
    response = proxy.search("t-strict", body)
    assert response["fairness"]["outcome"] in ("reordered", "unchanged")
    assert comparable(response) == expected_response(cluster, "t-people", body, is_woman, 0.5)


@pytest.mark.parametrize(
    "params", ["?rest_total_hits_as_int", "?search_type=dfs_query_then_fetch", "?routing=1"]
)
@pytest.mark.parametrize("index", ["t-people", "t-exposure"])
def test_options_in_the_url(proxy, cluster, index, params):
    response, plain = (web.search(index, QUERY, params) for web in (proxy, cluster))
    assert response["fairness"]["outcome"] == "reordered"
    assert (response["hits"]["total"], response["_shards"]) == (
        plain["hits"]["total"],
        plain["_shards"],
    )
    assert [hit["_score"] for hit in hits(response)] == [hit["_score"] for hit in hits(plain)]


def test_a_rescorer_that_lowers_scores_bounds_the_window(proxy, cluster):
    halve = {"rescore_query": {"constant_score": {"filter": {"match_all": {}}, "boost": 0.5}}}
    body = QUERY | {"rescore": {"window_size": 40, "query": halve | {"score_mode": "multiply"}}}
    response = proxy.search("t-people", body)
    assert response["fairness"]["window"] == 40
    assert comparable(response) == expected_response(
        cluster, "t-people", body, is_woman, 0.5, window=40
    )


def test_a_field_sort_can_be_the_merit_order(proxy, cluster):
    for body, params in [({"sort": [{"merit": "desc"}]}, ""), ({}, "?sort=merit:desc")]:
        response = proxy.search("t-sorted", body, params)
        assert comparable(response) == expected_response(
            cluster, "t-people", body, is_woman, 0.5, params=params
        )
        assert (response["fairness"]["outcome"], response["fairness"]["ndcg"]) == (
            "reordered",
            None,
        )
        assert proxy.search("t-exposure", body, params)["fairness"]["reason"] == "field_sort"


def test_exposure_treats_the_hits_of_a_filter_as_equals(proxy):
    women = proxy.search("t-exposure", FEATURES["filter only"])["fairness"]["groups"]["women"]
    assert women["ratio_after"] >= 1


def test_a_small_result_window_shrinks_ours_and_never_loses_hits(proxy, cluster, make_index):
    make_index("t-small", PEOPLE[:300], settings={"max_result_window": 30})
    make_index("t-small-not", PEOPLE[300:])
    for target in ("t-small", "t-small*"):
        for start in (0, 10, 20):
            body = QUERY | {"from": start, "profile": False}  # asks for the whole window
            response = proxy.search(target, body)
            assert response["fairness"]["window"] == 30
            assert comparable(response) == expected_response(
                cluster, target, body, is_woman, 0.5, window=30
            )
    assert (
        proxy.send("POST", "/t-small/_search", {"from": 25}).data
        == cluster.send("POST", "/t-small/_search", {"from": 25}).data
    )


@pytest.mark.usefixtures("opensearch_only")
def test_search_pipelines(proxy, cluster, make_index):
    pipelines = {
        "t-filter": {
            "request_processors": [{"filter_query": {"query": {"term": {"city": "Oslo"}}}}]
        },
        "t-truncate": {"response_processors": [{"truncate_hits": {"target_size": 5}}]},
        "t-oversample": {"request_processors": [{"oversample": {"sample_factor": 3.0}}]},
    }
    make_index("t-piped")
    try:
        for name, pipeline in pipelines.items():
            cluster.ok("PUT", f"/_search/pipeline/{name}", pipeline)
            cluster.ok("PUT", "/t-piped/_settings", {"index.search.default_pipeline": name})
            for index, params in (("t-people", f"?search_pipeline={name}"), ("t-piped", "")):
                response = proxy.search(index, QUERY, params)
                if name == "t-filter":
                    expected = expected_response(
                        cluster, index, QUERY, is_woman, 0.5, params=params
                    )
                else:
                    expected = comparable(cluster.search(index, QUERY, params))
                    assert response["fairness"]["reason"] == "search_pipeline"
                assert comparable(response) == expected
    finally:
        cluster.send("DELETE", "/_search/pipeline/t-*")


def walk(web, path, body, size, after_each=lambda: None):
    """Follow `search_after` to the end, as an application would."""
    served, reasons, cursor = [], set(), {}
    for _ in range(700):
        response = web.ok(
            "POST", path, body | cursor | {"size": size}, {"X-Esfair-Viewer": "viewer"}
        )
        reasons.add(response.get("fairness", {}).get("reason"))
        if not hits(response):
            return served, reasons - {None}
        served += hits(response)
        cursor = {"search_after": served[-1]["sort"]}
        after_each()
    pytest.fail("the walk did not end")


UNIQUE = {"query": by_merit({"match": {"skills": "sql"}}), "sort": ["_score", "number"]}


@pytest.mark.parametrize("size", [1, 7, 10, 100, 130])
@pytest.mark.parametrize(
    ("index", "body"),
    [("t-people", UNIQUE), ("t-sorted", UNIQUE | {"sort": [{"grade": "desc"}, "number"]})],
)
def test_a_walk_returns_every_hit_once_in_the_fair_order(proxy, cluster, index, body, size):
    expected = fair_hits(hits(cluster.search(index, body | {"size": 600})), is_woman, 0.5)
    assert walk(proxy, f"/{index}/_search", body, size) == (expected, set())


def test_a_walk_follows_its_viewers_exposure_order(proxy):
    whole = proxy.search(
        "t-exposure", UNIQUE | {"size": 600}, headers={"X-Esfair-Viewer": "viewer"}
    )
    assert walk(proxy, "/t-exposure/_search", UNIQUE, 9) == (hits(whole), set())


def test_a_walk_on_a_point_in_time(proxy, cluster, is_opensearch):
    path, key = ("_search/point_in_time", "pit_id") if is_opensearch else ("_pit", "id")
    pit = {"pit": {"id": proxy.ok("POST", f"/t-people/{path}?keep_alive=1m")[key]}}
    expected = fair_hits(
        hits(cluster.ok("POST", "/_search", UNIQUE | pit | {"size": 600})), is_woman, 0.5
    )
    assert walk(proxy, "/_search", UNIQUE | pit, 8) == (expected, set())
    batch = proxy.ok("POST", "/_msearch", [{}, UNIQUE | pit | {"fields": ["gender"]}])
    assert ids(batch["responses"][0]) == [hit["_id"] for hit in expected[:10]]


def test_a_walk_survives_writes_that_move_every_score(cluster, make_index, start_proxy):
    index = make_index("t-written")
    proxy = start_proxy({"written": fair_policy([index])})
    body = {"query": by_merit({"term": {"city": "Oslo"}}), "sort": ["_score", "number"]}
    body["query"] = by_merit({"match": {"skills": "sql"}})
    expected = ids(proxy.search(index, body | {"size": 60}))
    writes = iter(range(5))

    def write():
        if next(writes, None) is not None:
            cluster.ok("POST", f"/{index}/_doc?refresh", {"skills": "law java design", "merit": 1})

    served, reasons = walk(proxy, f"/{index}/_search", body, 10, write)
    assert ([hit["_id"] for hit in served[:60]], reasons) == (expected, set())


@pytest.mark.parametrize("sort", [["_score", "grade"], ["_score", "city"]])
def test_a_walk_on_a_sort_with_ties_ends(proxy, sort):
    body = {"query": {"function_score": {"field_value_factor": {"field": "grade"}}}, "sort": sort}
    assert walk(proxy, "/t-people/_search", body, 5)[1] == {"ambiguous_cursor"}


def test_a_cursor_past_the_window_is_not_taken_for_a_hit_inside_it(
    cluster, make_index, start_proxy
):
    people = [{"gender": "mf"[n % 5 == 4], "merit": 200 - n, "age": n % 100} for n in range(130)]
    index = make_index("t-repeats", people)
    proxy, body = start_proxy({"p": fair_policy([index])}), QUERY | {"sort": ["_score", "age"]}
    served, reasons = walk(proxy, f"/{index}/_search", body, 10)
    assert (sorted(int(hit["_id"]) for hit in served), reasons) == (list(range(1, 131)), set())


def test_a_cursor_of_no_hit_gets_the_clusters_page_or_a_refusal(proxy, cluster):
    body = UNIQUE | {"search_after": [99.5, 9999]}
    response = proxy.search("t-people", body)
    assert response["fairness"]["reason"] == "stale_cursor"
    assert comparable(response) == comparable(cluster.search("t-people", body))
    assert proxy.send("POST", "/t-strict/_search", body).status == 400


def test_a_scroll_stays_plain_to_its_end(proxy, cluster):
    first = proxy.search("t-people", QUERY | {"size": 400}, "?scroll=10s")
    second = proxy.send("POST", "/_search/scroll", {"scroll_id": first["_scroll_id"]})
    assert ids(first) + ids(second.json) == ids(cluster.search("t-people", QUERY | {"size": 600}))
    assert second.outcome is None


@pytest.mark.parametrize(
    ("target", "statement"),
    [
        ("/{}/_async_search", None),
        ("/_plugins/_asynchronous_search?index={}", None),
        ("/_sql", 'SELECT * FROM "{}" ORDER BY SCORE()'),
        ("/_plugins/_sql", "select * from `{}`"),
        ("/_plugins/_ppl", "source = t-absent, {} | head 10"),
        ("/_query", "FROM {} METADATA _score | LIMIT 10"),
    ],
)
def test_other_search_apis_are_marked_and_counted(proxy, cluster, make_index, target, statement):
    def send(web, index):
        return web.send(
            "POST", target.format(index), {"query": statement.format(index)} if statement else {}
        )

    def counted():
        return metric(proxy, "searches_total", reason="not_covered")

    before, marked = counted(), send(proxy, "t-people")
    assert (marked.outcome, marked.headers["X-Esfair-Reason"]) == ("skipped", "not_covered")
    assert (marked.status, counted()) == (send(cluster, "t-people").status, before + 1)
    assert send(proxy, "t-strict").json["error"]["type"] == "esfair_not_covered"
    assert send(proxy, "t-unrelated").outcome is None


def test_one_searchs_error_never_shrinks_the_window_of_the_next(proxy):
    typed = '"reason":"Result window is too large, from + size must be at most: [1]'
    too_many = {"aggs": {"best": {"top_hits": {"size": 101}}}}
    for body in ({"query": {"term": {"age": typed}}}, too_many):
        assert proxy.send("POST", "/t-people/_search", body).status == 400
        assert "window" not in proxy.search("t-people", QUERY)["fairness"]


def test_suggestions_are_the_clusters_and_show_no_attribute(cluster, make_index, start_proxy):
    mappings = {"properties": {"gender": {"type": "keyword"}, "city": {"type": "completion"}}}
    index = make_index("t-suggest", mappings=mappings)
    proxy = start_proxy({"p": fair_policy([index], "matching")})
    body = {"_source": ["age"], "suggest": {"s": {"prefix": "O", "completion": {"field": "city"}}}}
    alone, beside = proxy.search(index, body), proxy.search(index, body | QUERY)
    assert comparable(alone) == comparable(cluster.search(index, body))
    assert (beside["suggest"], beside["fairness"]["outcome"]) == (alone["suggest"], "reordered")


@pytest.mark.usefixtures("opensearch_only")
def test_a_pipeline_cannot_pass_on_the_attribute_that_esfair_asked_for(
    cluster, make_index, start_proxy
):
    rename = {"field": "gender", "target_field": "sex", "ignore_missing": True}
    pipeline = {"response_processors": [{"rename_field": rename}]}
    index, body = make_index("t-renamed"), QUERY | {"_source": ["age"]}
    proxy = start_proxy({"p": fair_policy([index])})
    named = proxy.send("POST", f"/{index}/_search", body | {"search_pipeline": pipeline})
    cluster.ok("PUT", "/_search/pipeline/t-rename", pipeline)
    try:
        cluster.ok("PUT", f"/{index}/_settings", {"index.search.default_pipeline": "t-rename"})
        unseen = proxy.send("POST", f"/{index}/_search", body)
    finally:
        cluster.send("DELETE", "/_search/pipeline/t-rename")
    assert (named.outcome, unseen.json["fairness"]["reason"]) == ("reordered", "search_pipeline")
    assert b"sex" not in named.data + unseen.data


@pytest.mark.usefixtures("proxy")
def test_pages_past_the_window_come_from_the_same_copies(cluster, start_proxy):
    with http_server(forward_to(cluster.url)) as upstream:
        proxy = start_proxy({"people": fair_policy(["t-people"])}, upstream.url)
        walk(proxy, "/t-people/_search", UNIQUE, 60)
        for start in (0, 90, 100):
            proxy.search("t-people", UNIQUE | {"from": start})
    [target] = {request.target for request in upstream.requests if "_search" in request.target}
    assert "preference=" in target


def test_a_page_after_a_cursor_has_the_clusters_best_score(proxy, cluster):
    body = UNIQUE | {"track_scores": True, "size": 2}
    body["search_after"] = hits(cluster.search("t-people", body))[-1]["sort"]
    direct, proxied = (web.search("t-people", body)["hits"] for web in (cluster, proxy))
    assert proxied["max_score"] == direct["max_score"]


def test_a_profiled_search_is_reordered(proxy):
    response = proxy.search("t-people", QUERY | {"profile": True})
    assert (ids(response), bool(response["profile"])) == (
        ids(proxy.search("t-people", QUERY)),
        True,
    )
