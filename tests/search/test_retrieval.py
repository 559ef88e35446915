"""Vector and hybrid searches cannot run on the test cluster, so their rewrites are checked here."""

import json

import pytest

from esfair.policy.loader import build_policy
from esfair.search import codec
from esfair.search.bodies import read_body
from esfair.search.coverage import Coverage
from esfair.search.exchange import OWN_REQUEST, Answer
from esfair.search.fields import Capability, FieldCaps
from esfair.search.flow import fair_search
from esfair.search.plans.planner import Planner
from esfair.search.request import Search

POLICY = {
    "groups": {"women": {"field": "gender", "values": ["f"]}},
    "rescorer": {"type": "fair", "shares": {"women": 0.5}},
}
CAPS = FieldCaps(["people"], {"gender": {"keyword": Capability(aggregatable=True)}})
VECTOR = {"field": "v", "query_vector": [1]}
LEXICAL = {"match": {"name": "x"}}


def start(body):
    coverage = Coverage(build_policy("people", POLICY), CAPS, frozenset(CAPS.indices))
    search = Search({}, read_body(json.dumps(body).encode(), "application/json"))
    return fair_search(search, coverage, Planner(), now=0)


@pytest.mark.parametrize(
    ("body", "size"),
    [
        ({"knn": VECTOR | {"k": 30}}, 30),
        ({"knn": [VECTOR | {"k": 30}, VECTOR | {"k": "25"}], "query": LEXICAL}, 25),
        ({"knn": VECTOR | {"k": 500}}, 100),
        ({"knn": VECTOR | {"k": 5}}, 10),
        ({"knn": VECTOR, "size": 15}, 15),
        ({"query": {"bool": {"should": [{"knn": VECTOR}, LEXICAL]}}}, 10),
        ({"query": {"knn": {"v": {"vector": [1], "k": 40}}}}, 40),
        ({"query": {"neural": {"v": {"query_text": "x"}}}, "size": 3}, 10),
        ({"query": {"hybrid": {"queries": [LEXICAL]}}, "size": 12}, 12),
        ({"query": {"hybrid": {"queries": [LEXICAL], "pagination_depth": 60}}, "from": 10}, 60),
        ({"retriever": {"rrf": {"retrievers": []}}, "size": 5}, 10),
        ({"retriever": {"linear": {"retrievers": [], "rank_window_size": 50}}}, 50),
        ({"retriever": {"rrf": {"rank_window_size": 50}}, "from": 40, "size": 20}, 50),
        ({"query": {"semantic": {"field": "bio", "query": "x"}}, "size": 12}, 12),
        ({"retriever": {"knn": VECTOR | {"k": 35}}}, 35),
        ({"retriever": {"standard": {"query": LEXICAL}}}, 100),
        ({"retriever": {"rescorer": {"rescore": {"window_size": 45}}}}, 45),
        ({"query": LEXICAL, "rank": {"rrf": {"rank_window_size": 20}}}, 20),
        ({"query": LEXICAL, "rescore": {"window_size": 70, "learning_to_rank": {}}}, 70),
    ],
)
def test_the_fetch_goes_no_deeper_than_the_request_and_keeps_its_retrieval(body, size):
    sent = json.loads(codec.encode(next(start(body)).body))
    assert sent == body | {"from": 0, "size": size, "docvalue_fields": ["gender"]}


@pytest.mark.parametrize("query", [{"term": {"knn": {"value": "x"}}}, {"match": {"hybrid": "x"}}])
def test_a_field_named_like_a_clause_sets_no_depth(query):
    fetch = next(start({"query": query, "from": 10}))
    assert fetch.body["size"] == 20


def finish(exchange, answers):
    """The annotation, given the cluster's answer to our own requests and to the client's."""
    fetch = next(exchange)
    try:
        while True:
            fetch = exchange.send(Answer(200, json.dumps(answers[fetch is OWN_REQUEST]).encode()))
    except StopIteration as finished:
        return json.loads(finished.value.data)["fairness"]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ({"knn": VECTOR, "from": 10}, "retrieval_depth"),
        ({"query": {"hybrid": {"queries": []}}, "from": 10}, "retrieval_depth"),
        ({"retriever": {"standard": {"sort": [{"age": "asc"}]}}}, "field_sort"),
        ({"retriever": {"standard": {"sort": ["_score"], "search_after": [1]}}}, "not_covered"),
    ],
)
def test_what_is_no_slice_of_one_ranking_is_skipped_without_a_rewrite(body, reason):
    assert finish(start(body), {True: {}})["reason"] == reason


@pytest.mark.parametrize(("skipped_anyway", "outcome"), [(0, "failed"), (1, "unchanged")])
def test_a_remote_cluster_that_only_the_rewrite_loses_is_a_failure(skipped_anyway, outcome):
    def answer(skipped):
        head = {"took": 1, "timed_out": False, "_shards": {"failed": 0}}
        return head | {"_clusters": {"skipped": skipped}, "hits": {"total": 0, "hits": []}}

    assert finish(start({}), {False: answer(1), True: answer(skipped_anyway)})["outcome"] == outcome
