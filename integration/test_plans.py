"""Every fetch plan gives the reference plan's exact response, and the cheap ones are chosen."""

import json
import random
import re
from collections import Counter
from itertools import count

import pytest

from esfair.search.plans.planner import Planner
from integration.support.direct import Forced, Reference, coverage_of, run_search
from integration.support.people import SKILLS, WOMEN, by_merit, exposure_policy, fair_policy
from integration.support.servers import forward_to, http_server
from integration.support.web import hits, ids

TARGETS = ["t-one", "t-two", "t-five", "t-one,t-two"]
RARE = {"rare": {"field": "age", "lt": 21}}
GROUPS = [WOMEN, WOMEN, RARE, RARE | WOMEN | {"both": {"all": ["rare", "women"]}}]
CONSTRAINTS = ["demographic_parity", "disparate_treatment", "disparate_impact"]
EXTRAS = [
    {"highlight": {"fields": {"skills": {}}}},
    {"post_filter": {"terms": {"city": ["Oslo", "Pune"], "_name": "near"}}},
    {"aggs": {"cities": {"terms": {"field": "city"}}}},
    {"aggs": {"best": {"top_hits": {"size": 2}}}},
    {"suggest": {"fix": {"text": "pyton", "term": {"field": "skills"}}}},
    {"sort": ["_score", {"number": "desc"}]},
    {"_source": ["city"]},
    {"fields": ["*"], "_source": False},
    {"docvalue_fields": ["gender", "age"]},
    {"explain": True, "version": True, "seq_no_primary_term": True},
    {"seq_no_primary_term": False},
    {"min_score": 0.9},
    {"track_total_hits": False},
    {"track_total_hits": 30},
    {"collapse": {"field": "team"}},
    {"collapse": {"field": "team", "inner_hits": {"name": "team", "size": 2}}},
]
NARROWABLE = ("query", "post_filter")
JSON_BODY = {"Content-Type": "application/json"}
BY_MERIT = {"query": by_merit()}
MODEL = {
    "format": "esfair-deltr",
    "version": 1,
    "group": {"name": "women", "weight": 2},
    "features": [{"field": field, "weight": 1, "missing": 0} for field in ("merit", "age")],
}
READERS_OF_DOCUMENTS = [
    {"type": "amortized"},
    {"type": "deltr", "model": MODEL},
    {"type": "mmr", "field": "skills"},
]


@pytest.fixture(scope="module", autouse=True)
def indices(make_index):
    for name, shards in (("t-one", 1), ("t-two", 2), ("t-five", 5)):
        make_index(name, shards=shards)


def random_query(draw):
    words = {"match": {"skills": " ".join(draw.sample(SKILLS, draw.randint(1, 2)))}}
    job = {"path": "jobs", "query": {"term": {"jobs.title": draw.choice(SKILLS)}}, "inner_hits": {}}
    return draw.choice(
        [
            by_merit(words),
            by_merit(words),
            words,  # many ties
            {"function_score": {"query": words, "field_value_factor": {"field": "grade"}}},
            {"bool": {"filter": words}},  # all ties, at zero
            {"function_score": {"random_score": {"seed": draw.randrange(99), "field": "number"}}},
            by_merit({"range": {"number": {"lt": draw.choice([0, 4, 15, 40])}}}),
            by_merit({"nested": job}),
        ]
    )


def random_case(draw):
    k = draw.choice([5, 10, 20, 30])
    settings = {
        "groups": draw.choice(GROUPS),
        "k": k,
        "window": draw.choice([k, 40, 100, 300]),
        "scores": draw.choice(["descending", "original"]),
        "diagnostics": draw.choice(["summary", "full"]),
    }
    if draw.random() < 0.6:
        policy = fair_policy(["t-*"], draw.choice([0.3, 0.5, 0.8, "matching"]), **settings)
    else:
        policy = exposure_policy(["t-*"], draw.choice(CONSTRAINTS), **settings)
    body = {"query": random_query(draw), "size": draw.choice([1, 5, 10, 10, 25])}
    body["from"] = draw.choice([0, 0, 0, 3, 10, 20, 35])
    for extra in draw.sample(EXTRAS, draw.randrange(3)):
        body |= extra
    return draw.choice(TARGETS), policy, body


def test_every_plan_gives_the_reference_response(cluster):
    draw, seen = random.Random(1), Counter()
    for _ in range(250):
        target, policy, body = random_case(draw)
        covered = ["t-two"] if "," in target and draw.random() < 0.5 else None
        coverage = coverage_of(cluster, target, policy, covered)
        expected, outcome, _ = run_search(cluster, target, coverage, body, Reference)
        assert outcome.name in ("reordered", "unchanged"), (body, expected["fairness"])
        for planner in (Forced(0), Forced(draw.choice([0, 4]), 45), Forced(None)):
            response, outcome, sent = run_search(cluster, target, coverage, body, planner)
            assert response == expected, (target, policy, body, planner.choice)
            assert outcome.plan != "fallback" or "track_total_hits" in body, (policy, body)
            narrowed = [key for key in NARROWABLE if sent[-1].get(key) != body.get(key)]
            seen[outcome.plan, min(len(sent), 2), *narrowed] += 1

    ways = [("page_first", 1), ("page_first", 2), ("page_first", 2, "query")]
    ways += [("shape_first", 2, key) for key in NARROWABLE]
    assert min(seen[way] for way in ways) >= 10, seen


@pytest.mark.parametrize("rescorer", READERS_OF_DOCUMENTS, ids=lambda rescorer: rescorer["type"])
def test_rescorers_that_read_documents_get_the_reference_response_from_a_shape(cluster, rescorer):
    draw, plans = random.Random(3), Counter()
    for _ in range(25):
        target, policy, body = random_case(draw)
        coverage = coverage_of(cluster, target, policy | {"rescorer": rescorer, "groups": WOMEN})
        expected, outcome, _ = run_search(cluster, target, coverage, body, Reference)
        assert outcome.name in ("reordered", "unchanged"), (body, expected["fairness"])
        response, outcome, _ = run_search(cluster, target, coverage, body, Forced(None))
        assert response == expected, (target, policy, body)
        assert outcome.plan != "fallback" or "track_total_hits" in body, (policy, body)
        plans[outcome.plan] += 1
    assert plans["shape_first"] >= 10


@pytest.mark.parametrize(
    "params", [{}, {"q": "skills:sql"}, {"explain": ""}, {"seq_no_primary_term": "true"}], ids=str
)
def test_a_search_without_a_body_is_fetched_by_its_shape(cluster, params):
    coverage = coverage_of(cluster, "t-five", fair_policy(["t-five"], 0.9))
    expected, *_ = run_search(cluster, "t-five", coverage, {}, Reference, params=params)
    response, outcome, _ = run_search(cluster, "t-five", coverage, {}, Forced(None), params=params)
    assert (outcome.plan, outcome.name) == ("shape_first", "reordered")
    assert response == expected


def test_an_index_without_sequence_numbers_gets_the_whole_window(cluster, start_proxy):
    def without_numbers(request, handler):
        reply = cluster.send(request.method, request.target, request.body or None, JSON_BODY)
        handler.reply(reply.status, re.sub(rb'"_seq_no":\d+,"_primary_term":1,', b"", reply.data))

    policies, viewer = {"p": exposure_policy(["t-two"], window=200)}, {"X-Esfair-Viewer": "viewer"}
    with http_server(without_numbers) as upstream:
        found = start_proxy(policies, upstream.url).search("t-two", BY_MERIT, headers=viewer)
        shape, window = [json.loads(request.body) for request in upstream.requests[-2:]]
    assert (shape["stored_fields"], window["size"]) == ("_none_", 200)
    assert hits(found) == hits(start_proxy(policies).search("t-two", BY_MERIT, headers=viewer))


def test_writes_between_a_plans_requests_give_the_page_of_one_moment(cluster, make_index):
    index, draw, numbers = make_index("t-busy", shards=2), random.Random(2), count(1000)
    plans = Counter()
    for _ in range(90):
        group = draw.choice([WOMEN, RARE])
        policy = draw.choice(
            [fair_policy([index], 0.8, group), exposure_policy([index], groups=group)]
        )
        coverage = coverage_of(cluster, index, policy)
        words = {"match": {"skills": draw.choice(SKILLS)}}
        body = {"query": draw.choice([by_merit(words), by_merit(), {"bool": {"filter": words}}])}
        moments = [hits(run_search(cluster, index, coverage, body, Reference)[0])]
        writes = iter([draw.random() < 0.7, True])

        def write(body=body, coverage=coverage, moments=moments, writes=writes):
            if not next(writes, False):
                return
            victim = draw.choice(hits(cluster.search(index, body | {"size": 15})))
            changed = victim["_source"] | {
                "gender": draw.choice("fm"),
                "age": draw.choice([19, 40]),
            }
            action = draw.choice(
                [
                    [{"delete": {"_id": victim["_id"]}}],
                    [{"index": {"_id": victim["_id"]}}, changed],
                    [{"index": {"_id": next(numbers)}}, changed],
                ]
            )
            cluster.ok("POST", f"/{index}/_bulk?refresh", action)
            moments.append(hits(run_search(cluster, index, coverage, body, Reference)[0]))

        planner = draw.choice([Forced(0), Forced(0, 30), Forced(None)])
        response, outcome, _ = run_search(cluster, index, coverage, body, planner, write)
        plans[outcome.plan] += 1
        assert hits(response) in moments, (policy, body, planner.choice)
    assert plans["fallback"] >= 20, plans


@pytest.mark.parametrize(("plan", "spare"), [("page", 0), ("shape", None)])
def test_another_indexs_hit_cannot_pass_for_a_deleted_one(cluster, make_index, plan, spare):
    people = [{"_id": str(n), "gender": "f" if n in (40, 50) else "m"} for n in range(100)]
    names, planner = [f"t-twin-{plan}-{end}" for end in "ab"], Forced(spare)
    body = {"from": 9, "size": 1}
    target = ",".join(make_index(name, people, shards=1) for name in names)
    rescorer = {"type": "bounds", "min_shares": {"women": 0.1}}
    coverage = coverage_of(cluster, target, {"groups": WOMEN, "window": 60, "rescorer": rescorer})
    before, _, sent = run_search(cluster, target, coverage, body, planner)
    waits = count(2)

    def delete_before_the_last_request():
        if next(waits) == len(sent):
            cluster.ok("DELETE", f"/{names[0]}/_doc/40?refresh")

    after, *_ = run_search(cluster, target, coverage, body, planner, delete_before_the_last_request)
    served = [(hit["_index"], hit["_id"]) for hit in hits(before) + hits(after)]
    assert served == [(names[0], "40"), (names[0], "50")]


@pytest.mark.usefixtures("opensearch_only")
@pytest.mark.parametrize("counted", [False, True])
def test_a_shape_that_an_indexs_pipeline_has_cut_is_not_trusted(cluster, counted):
    # It collapses on a field of `_source`, and so leaves one of a shape's hits.
    pipeline = {"response_processors": [{"collapse": {"field": "number"}}]}
    cluster.ok("PUT", "/_search/pipeline/t-collapse", pipeline)
    cluster.ok("PUT", "/t-one/_settings", {"index.search.default_pipeline": "t-collapse"})
    try:
        coverage = coverage_of(cluster, "t-one", exposure_policy(["t-one"]))
        body = BY_MERIT | {"track_total_hits": counted}
        response, *_ = run_search(cluster, "t-one", coverage, body, Forced(None))
        assert response == run_search(cluster, "t-one", coverage, body, Reference)[0]
        assert len(hits(response)) == 10
    finally:
        cluster.ok("PUT", "/t-one/_settings", {"index.search.default_pipeline": None})
        cluster.ok("DELETE", "/_search/pipeline/t-collapse")


def fetched_after_learning(cluster, policy, **paging):
    """For each of some searches, the number of full hits that each of its requests asked for."""
    coverage, planner, fetched = coverage_of(cluster, "t-two", policy), Planner(), []
    for seed in range(50):
        query = {"function_score": {"random_score": {"seed": seed, "field": "number"}}}
        *_, sent = run_search(cluster, "t-two", coverage, {"query": query, **paging}, planner)
        fetched.append([0 if "stored_fields" in body else body["size"] for body in sent])
    return fetched[-15:]


def test_a_page_that_passes_costs_one_request_for_just_that_page(cluster):
    assert fetched_after_learning(cluster, fair_policy(["t-two"], 0.3)).count([10]) >= 13


def test_a_policy_that_moves_most_pages_fetches_spare_hits_at_once(cluster):
    fetched = fetched_after_learning(cluster, fair_policy(["t-two"], 0.9))
    assert sum(len(sizes) == 1 and 10 < sizes[0] < 50 for sizes in fetched) >= 12


def test_exposure_fetches_few_hits_of_a_large_window_and_all_of_a_small_one(cluster):
    large = fetched_after_learning(cluster, exposure_policy(["t-two"], window=500))
    assert all(sizes[0] == 0 and len(sizes) == 2 and sum(sizes) <= 20 for sizes in large)
    assert fetched_after_learning(cluster, exposure_policy(["t-two"], window=20)) == [[20]] * 15


def test_scores_that_never_repeat_soon_stop_costing_extra_requests(cluster):
    coverage, planner = coverage_of(cluster, "t-two", exposure_policy(["t-two"])), Planner()
    script = {"source": "Math.random()"}
    body = {"query": {"script_score": {"query": {"match_all": {}}, "script": script}}}
    plans = [run_search(cluster, "t-two", coverage, body, planner)[1].plan for _ in range(60)]
    assert 2 <= plans.count("fallback") == 60 - plans.count("whole_window") <= 6


def test_a_batch_sends_its_items_follow_ups_together(cluster, start_proxy):
    bodies = [{"query": by_merit({"match": {"skills": skill}})} for skill in SKILLS]
    with http_server(forward_to(cluster.url)) as upstream:
        proxy = start_proxy({"p": exposure_policy(["t-two"], window=200)}, upstream.url)
        viewer = {"X-Esfair-Viewer": "viewer"}
        lines = [line for body in bodies for line in ({}, body)]
        responses = proxy.ok("POST", "/t-two/_msearch", lines, viewer)["responses"]
        rounds = [r.body.splitlines() for r in upstream.requests if "_field_caps" not in r.target]
        alone = [proxy.search("t-two", body, headers=viewer) for body in bodies]
    assert [len(lines) for lines in rounds] == [16, 16]
    assert all(json.loads(line)["stored_fields"] == "_none_" for line in rounds[0][1::2])
    assert list(map(ids, responses)) == list(map(ids, alone))
