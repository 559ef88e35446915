"""A real cluster of two nodes, whose copies of a shard differ, and one of which dies."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from esfair.demo.loading import load_index
from esfair.demo.opensearch import DEFAULT_VERSION
from esfair.demo.proxy import local_proxy
from integration.support.observing import eventually, log_records, metric
from integration.support.oracle import fair_hits
from integration.support.people import MAPPINGS, PEOPLE, SKILLS, fair_policy, is_woman
from integration.support.two_nodes import NAMES, two_nodes
from integration.support.web import Web, hits, ids

INDEX = "t-two-nodes"
DEPTH = 120  # past the edges of both k and the window
CLIENTS = 6
MOST_SEARCHES = 20_000


def by_grade(skill, seed=0):
    """Grades are whole numbers, so most hits tie. The seed only makes it another query."""
    query = {"bool": {"filter": {"term": {"skills": skill}}, "must_not": {"term": {"age": -seed}}}}
    factor = {"field_value_factor": {"field": "grade"}, "boost_mode": "replace"}
    return {"query": {"function_score": {"query": query, **factor}}, "_source": False}


@pytest.fixture(scope="module")
def nodes():
    with two_nodes(os.environ.get("ESFAIR_TEST_OPENSEARCH", DEFAULT_VERSION)) as nodes:
        manager = Web(nodes.urls[0])
        # One shard, because the cluster itself does not retry a fetch phase on another copy.
        replicated = {"number_of_replicas": 1}
        load_index(manager.url, INDEX, PEOPLE[:50], mappings=MAPPINGS, settings=replicated)
        nodes.wait_until_whole()
        for people in (PEOPLE[50:200], PEOPLE[200:]):
            lines = [line for person in people for line in bulk_lines(person)]
            assert not manager.ok("POST", f"/{INDEX}/_bulk?refresh=true", lines)["errors"]
        # A merge renumbers the documents, and ties are broken by those numbers.
        manager.ok("POST", f"/{INDEX}/_forcemerge?max_num_segments=1&primary_only=true")
        manager.ok("POST", f"/{INDEX}/_refresh")
        yield nodes


def bulk_lines(person):
    return {"create": {"_id": person["_id"]}}, {k: v for k, v in person.items() if k != "_id"}


@pytest.fixture(scope="module")
def fair_orders(nodes):
    """For each skill, the fair order of each node's copy."""

    def fair_order(skill, name):
        body, pinned = by_grade(skill) | {"size": DEPTH}, f"?preference=_only_nodes:{name}"
        plain = hits(Web(nodes.urls[0]).search(INDEX, body, pinned))
        return [hit["_id"] for hit in fair_hits(plain, is_woman, 0.6)]

    return {skill: [fair_order(skill, name) for name in NAMES] for skill in SKILLS}


@pytest.fixture(scope="module")
def proxy(nodes):
    config = {"upstream": nodes.urls, "workers": 2, "admin": "127.0.0.1:0"}
    with local_proxy(config | {"policies": {"people": fair_policy([INDEX], 0.6)}}) as process:
        proxy = Web(process.url)
        proxy.process = process
        yield proxy


def walk(web, body, size):
    pages = [body | {"from": start, "size": size} for start in range(0, DEPTH, size)]
    return [found for page in pages for found in ids(web.search(INDEX, page))]


def test_the_copies_differ_enough_for_the_clusters_own_pages_to_repeat_hits(nodes, fair_orders):
    assert all(first != second for first, second in fair_orders.values())
    walks = [walk(Web(nodes.urls[0]), by_grade(skill), 10) for skill in SKILLS]
    assert any(len(set(found)) < len(found) for found in walks)


def test_all_pages_of_a_query_come_from_one_copy_and_both_copies_serve(proxy, fair_orders):
    copies = []
    for seed, skill in enumerate(SKILLS * 2):
        found = walk(proxy, by_grade(skill, seed), 15)
        assert found == walk(proxy, by_grade(skill, seed), 40)
        assert found in fair_orders[skill]
        copies.append(fair_orders[skill].index(found))
    assert set(copies) == {0, 1}


def test_no_search_fails_when_a_node_is_killed_and_it_serves_again_later(nodes, proxy, fair_orders):
    answers, done = [], threading.Event()

    def client(first_seed):
        for seed in range(first_seed, MOST_SEARCHES, CLIENTS):
            if done.is_set():
                return
            skill = SKILLS[seed % len(SKILLS)]
            answers.append((skill, proxy.send("POST", f"/{INDEX}/_search", by_grade(skill, seed))))

    def let_searches_pass(count):
        goal = len(answers) + count
        assert eventually(lambda: len(answers) >= goal)

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client, number) for number in range(CLIENTS)]
        try:
            let_searches_pass(200)
            nodes.spare.kill()
            let_searches_pass(300)
        finally:
            done.set()
    for finished in clients:
        finished.result()

    for skill, reply in answers:
        assert reply.status == 200, reply.data
        assert reply.outcome in ("reordered", "unchanged")
        assert ids(reply.json) in [order[:10] for order in fair_orders[skill]]
    assert metric(proxy, "upstream_errors_total", node=nodes.urls[1], kind="unreachable") > 0
    assert metric(proxy, "upstream_errors_total", node=nodes.urls[0]) == 0
    assert proxy.send("GET", "/_esfair/ready").status == 200

    nodes.restart_spare()
    assert eventually(lambda: proxy.ok("GET", "/")["name"] == NAMES[1])
    assert {"A node is down", "A node is back"} <= {r["message"] for r in log_records(proxy)}
    found = walk(proxy, by_grade(SKILLS[0]), 15)
    assert len(set(found)) == DEPTH
