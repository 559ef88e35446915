"""Each fault is injected, seen in the response and the counter, and removed again."""

import gzip
import json
import resource
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from integration.support.nginx import free_port, nginx
from integration.support.observing import eventually, log_records, metric, workers
from integration.support.people import by_merit, exposure_policy, fair_policy
from integration.support.raw import open_socket
from integration.support.servers import forward_to, http_server
from integration.support.web import comparable, hits

QUERY = {"query": by_merit()}
SEARCH = "POST", "/t-people/_search", QUERY


@pytest.fixture(scope="module")
def start(make_index, start_proxy, cluster):
    make_index("t-people", aliases=["t-shadow", "t-strict"])

    def start(upstream=cluster.url, policies=None, **limits):
        policies = policies or {
            "people": fair_policy(["t-people"]),
            "shadow": fair_policy(["t-shadow"], mode="shadow"),
        }
        return start_proxy(policies, upstream, admin="127.0.0.1:0", limits=limits)

    return start


@pytest.fixture
def upstream(cluster):
    with http_server(forward_to(cluster.url)) as server:
        yield server


def test_the_proxy_starts_without_a_cluster_and_is_ready_once_there_is_one(start, cluster):
    port = free_port()
    proxy = start(f"http://127.0.0.1:{port}")
    probes = [proxy.send("GET", f"/_esfair/{probe}").status for probe in ("health", "ready")]
    assert (probes, proxy.send(*SEARCH).status) == ([200, 503], 502)
    assert metric(proxy, "upstream_errors_total", kind="unreachable") >= 2
    with nginx(f"location / {{ proxy_pass {cluster.url}; }}", port=port):
        assert proxy.send(*SEARCH).outcome == "reordered"
        assert eventually(lambda: proxy.send("GET", "/_esfair/ready").status == 200)


def test_load_is_spread_and_a_dead_node_rests_until_it_returns(start, upstream, cluster):
    port = free_port()
    proxy = start([upstream.url, f"http://127.0.0.1:{port}"])
    assert {proxy.send(*SEARCH).outcome for _ in range(60)} == {"reordered"}
    assert 1 <= metric(proxy, "upstream_errors_total", node=f"http://127.0.0.1:{port}") <= 8
    with nginx(f"location / {{ proxy_pass {cluster.url}; }}", port=port):
        assert eventually(
            lambda: proxy.send(*SEARCH) and log_records(proxy)[-1]["message"] == "A node is back"
        )
        upstream.requests.clear()
        for _ in range(40):
            proxy.send("GET", "/")
    assert 15 <= len(upstream.requests) <= 25


@pytest.mark.parametrize("sent", [b"", b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"])
def test_a_search_whose_connection_breaks_is_sent_again(start, upstream, cluster, sent):
    proxy, forward, breaks = start(upstream.url), upstream.respond, iter([True])
    proxy.send(*SEARCH)

    def break_once(request, handler):
        if "_search" not in request.target or not next(breaks, False):
            return forward(request, handler)
        handler.close_connection = True
        return handler.wfile.write(sent)

    upstream.respond = break_once
    assert proxy.send(*SEARCH).outcome == "reordered"
    assert metric(proxy, "upstream_errors_total", kind="broken_off") == 1


def test_a_silent_cluster_is_a_504(start, upstream):
    proxy, forward = start({"url": upstream.url, "read_timeout": "500ms"}), upstream.respond
    upstream.respond = lambda _, handler: handler.rfile.read(1)
    assert proxy.send(*SEARCH).status == 504
    assert metric(proxy, "upstream_errors_total", kind="timeout") == 1
    upstream.respond = forward
    assert eventually(lambda: proxy.send(*SEARCH).outcome == "reordered")


def test_a_rescorer_past_its_budget_follows_on_error(start, cluster):
    groups = {f"from-{age}": {"field": "age", "gte": age} for age in range(25, 60, 5)}
    slow = {"groups": groups, "k": 300, "window": 600, "time_budget": "1ms"}
    policies = {"people": exposure_policy(["t-people"], **slow)}
    policies["strict"] = exposure_policy(["t-strict"], on_error="reject", **slow)
    policies["patient"] = exposure_policy(["t-shadow"], **slow | {"time_budget": "60s"})
    proxy = start(policies=policies)
    response = proxy.search("t-people", QUERY)
    assert response["fairness"]["reason"] == "out_of_time"
    assert comparable(response) == comparable(cluster.search("t-people", QUERY))
    assert proxy.send("POST", "/t-strict/_search", QUERY).status == 503
    assert metric(proxy, "searches_total", outcome="failed", reason="out_of_time") == 2
    assert proxy.search("t-shadow", QUERY)["fairness"]["satisfied"] is True


def test_past_the_concurrency_limit_requests_are_shed_and_health_answers(start, upstream):
    proxy, forward, release = (
        start(upstream.url, concurrency=3),
        upstream.respond,
        threading.Event(),
    )
    upstream.respond = lambda *exchange: release.wait(30) and forward(*exchange)
    with ThreadPoolExecutor(3) as pool:
        held = [pool.submit(proxy.send, "GET", "/") for _ in range(3)]
        assert eventually(lambda: metric(proxy, "requests_in_flight") == 3)
        shed, health = proxy.send(*SEARCH), proxy.send("GET", "/_esfair/health")
        release.set()
    assert (shed.status, shed.headers["Retry-After"], shed.json["status"]) == (429, "1", 429)
    assert (health.status, [reply.result().status for reply in held]) == (200, [200] * 3)
    assert metric(proxy, "refusals_total", reason="overloaded") == 1
    assert proxy.send(*SEARCH).outcome == "reordered"


def test_full_buffers_shed_until_they_are_given_back(start):
    proxy, padded = start(buffer_memory="100KiB"), json.dumps(QUERY) + " " * 60_000
    with open_socket(proxy) as hog:
        head = b"POST /t-people/_search HTTP/1.1\r\nHost: p\r\nContent-Length: 99999\r\n\r\n"
        hog.sendall(head + b" " * 90_000)
        assert eventually(lambda: proxy.send("POST", "/t-people/_search", padded).status == 429)
    assert eventually(lambda: proxy.send("POST", "/t-people/_search", padded).status == 200)


@pytest.mark.parametrize(
    ("request_head", "is_counted"),
    [
        (b"POST /_bulk HTTP/1.1\r\nHost: p\r\nX-Slow: ", False),
        (b"POST /_bulk HTTP/1.1\r\nHost: p\r\nContent-Length: 9999\r\n\r\n", True),
        (b"POST /t-people/_search HTTP/1.1\r\nHost: p\r\nContent-Length: 9999\r\n\r\n", True),
    ],
    ids=["headers", "streamed body", "search body"],
)
def test_a_client_that_trickles_is_dropped(start, request_head, is_counted):
    proxy = start(client_timeout="500ms")
    with open_socket(proxy) as slow:
        slow.sendall(request_head)

        def is_dropped():
            with suppress(ConnectionError):
                return not slow.send(b" ")
            return True

        assert eventually(is_dropped)
    assert metric(proxy, "refusals_total", reason="client_too_slow") == is_counted
    assert proxy.send(*SEARCH).outcome == "reordered"


def test_a_client_that_stops_reading_lets_go_of_the_cluster(start, upstream):
    proxy, released = start(upstream.url, client_timeout="500ms"), threading.Event()

    def flood(_, handler):
        try:
            handler.reply(200, bytes(64 << 20))
        except ConnectionError:
            released.set()

    upstream.respond = flood
    with open_socket(proxy) as stalled:
        stalled.sendall(b"GET /large HTTP/1.1\r\nHost: p\r\n\r\n")
        assert released.wait(30)
    assert metric(proxy, "refusals_total", reason="client_too_slow") == 1


def test_a_slow_cluster_is_not_held_against_its_client(start, upstream):
    proxy, forward = start(upstream.url, client_timeout="200ms"), upstream.respond
    upstream.respond = lambda *exchange: threading.Event().wait(1) or forward(*exchange)
    assert proxy.send("GET", "/").status == 200


def test_requests_past_the_limits_are_refused_under_a_memory_cap(start):
    proxy = start()
    proxy.send(*SEARCH)
    [worker] = workers(proxy)
    cap = worker.memory_info().data + (256 << 20)
    worker.rlimit(resource.RLIMIT_DATA, (cap, cap))
    bomb = gzip.compress(b" " * (400 << 20), 1)
    yaml_type = {"Content-Type": "application/yaml"}
    refusals = [
        ("_search", bomb, {"Content-Encoding": "gzip"}, 413, "body_too_large"),
        ("_search", (b" " * (1 << 20) for _ in range(20)), {}, 413, "body_too_large"),
        ("_search", b'{"query": [' + b"{}," * 5_000_000 + b"{}]}", {}, 413, "body_too_large"),
        ("_search", b"a: b\n" * 50_000, yaml_type, 413, "body_too_large"),
        ("_search", b'{"query":' * 100_000, {}, 400, "too_deep"),
        ("_msearch", b"{}\n" * 2002, {}, 400, "too_many_items"),
        ("_search?filter_path=" + "a," * 3000, None, {}, 400, "filter_too_long"),
    ]
    for endpoint, body, headers, status, kind in refusals:
        reply = proxy.send("POST", f"/t-people/{endpoint}", body, headers)
        assert (reply.status, reply.json["error"]["type"]) == (status, f"esfair_{kind}")
    assert metric(proxy, "refusals_total") == len(refusals)
    assert (proxy.send(*SEARCH).outcome, workers(proxy)) == ("reordered", [worker])


def test_a_response_too_large_to_hold_is_refused_unless_it_must_pass(start):
    proxy, large = start(response_size="20KiB"), QUERY | {"size": 500}
    refused = proxy.send("POST", "/t-people/_search", large)
    assert (refused.status, refused.json["error"]["type"]) == (413, "esfair_response_too_large")
    assert metric(proxy, "refusals_total", reason="response_too_large") == 1
    for target, outcome in [
        ("t-people/_search?scroll=1s", "skipped"),
        ("t-shadow/_search", "failed"),
    ]:
        streamed = proxy.send("POST", f"/{target}", large)
        assert (len(hits(streamed.json)), streamed.outcome) == (500, outcome)
    assert proxy.send(*SEARCH).outcome == "reordered"


def test_metrics_measure_what_was_served_and_logs_hold_nothing_private(start, cluster):
    misspelt = {"women": {"field": "gendre", "values": ["f"]}}
    rare = {"rare": {"field": "team", "values": ["team-3"]}}
    policies = {"people": fair_policy(["t-people"], attention=[1] * 20)}
    policies["broken"] = fair_policy(["t-strict"], groups=misspelt)
    policies["rare"] = fair_policy(["t-shadow"], groups=rare)
    proxy, private = start(policies=policies), {"Authorization": "Bearer private-token"}
    women = proxy.search("t-people", QUERY)["fairness"]["groups"]["women"]
    proxy.search("t-shadow", QUERY)
    proxy.search("t-strict", {"query": {"match": {"skills": "private-words"}}}, headers=private)

    for order in ("before", "after"):
        assert metric(proxy, "group_attention_total", group="women", order=order) == women[order]
    assert metric(proxy, "attention_total", policy="people") == 10
    assert metric(proxy, "unmet_constraints_total", policy="rare") == 1
    assert metric(proxy, "fetch_plans_total", policy="people", plan="page_first") == 1
    assert (metric(proxy, "ndcg_count"), metric(proxy, "added_latency_seconds_count")) == (2, 3)
    assert log_records(proxy)[-1].items() >= {"policy": "broken", "reason": "missing_field"}.items()
    assert "private" not in proxy.process.log.read_text()
    assert proxy.send("GET", "/metrics").data == cluster.send("GET", "/metrics").data
