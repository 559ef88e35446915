"""Everything that is not a covered search crosses the proxy unchanged."""

import gzip
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import IncompleteRead

import pytest

from integration.support.people import fair_policy
from integration.support.raw import exchange, open_socket
from integration.support.servers import http_server
from integration.support.web import Web


def say_ok(_, handler):
    handler.reply(200, b"ok")


@pytest.fixture(scope="module")
def recorded(start_proxy):
    with http_server(say_ok) as server:
        # By name, because aiohttp keeps no cookies for a bare address.
        yield server, start_proxy({}, server.url.replace("127.0.0.1", "localhost"))


@pytest.fixture
def upstream(recorded):
    recorded[0].requests.clear()
    recorded[0].respond = say_ok
    return recorded[0]


@pytest.fixture
def proxy(recorded):
    return recorded[1]


@pytest.mark.parametrize("document_id", ["%2E%2E", "..", ".", "a%2Fb", "%0A", "a%2Cb%2A", "a#b"])
def test_deleting_a_document_never_deletes_its_index(make_index, start_proxy, cluster, document_id):
    index = make_index(f"t-ids-{document_id.encode().hex()}", [{"_id": "other"}], {})
    proxy = start_proxy({"ids": fair_policy([index])})
    assert cluster.send("PUT", f"/{index}/_doc/{document_id}", {}).status == 201
    assert proxy.ok("DELETE", f"/{index}/_doc/{document_id}")["result"] == "deleted"
    assert cluster.ok("GET", f"/{index}/_doc/other")["found"]


@pytest.mark.parametrize(
    "target",
    ["/a%2Cb/%2A?x=%2C;y=a+b&x", "//other.invalid/x", "/a/../b/./", "/a?", "/" + "x" * 20_000],
)
def test_the_target_arrives_as_it_was_written(proxy, upstream, target):
    assert proxy.send("GET", target).data == b"ok"
    assert [request.target for request in upstream.requests] == [target]


def test_a_request_cannot_choose_the_host(proxy, upstream):
    assert proxy.send("GET", f"{upstream.url}/x").status == 400
    assert upstream.requests == []


def test_headers_cross_whole_and_none_is_added(proxy, upstream):
    many = [(f"X-Number-{n}", "v" * (20_000 if n == 0 else 1)) for n in range(90)]
    sent = [("Warning", "299 one"), ("Warning", "299 two"), *many]
    upstream.respond = lambda _, handler: handler.reply(200, b"ok", sent + many)
    lines = "".join(f"{name}: {value}\r\n" for name, value in sent)
    hop = "Host: proxy\r\nConnection: close, X-Hop\r\nX-Hop: 1\r\n"
    answer = exchange(proxy, f"POST /x HTTP/1.1\r\n{hop}{lines}Content-Length: 1\r\n\r\n1".encode())

    arrived = [pair for pair in upstream.requests[0].headers.items() if pair[0] != "Host"]
    assert arrived == [*sent, ("Content-Length", "1")]
    head = answer.partition(b"\r\n\r\n")[0].decode().split("\r\n")[1:]
    own = [("Content-Length", "2"), ("Connection", "close")]
    assert [tuple(line.split(": ")) for line in head] == sent + many + own


def test_compressed_bodies_stay_compressed(proxy, upstream):
    packed, header = gzip.compress(b"x" * 1000), ("Content-Encoding", "gzip")
    upstream.respond = lambda request, handler: handler.reply(200, request.body, [header])
    reply = proxy.send("POST", "/_bulk", packed, dict([header]))
    assert (reply.data, reply.headers["Content-Encoding"]) == (packed, "gzip")


def test_cookies_are_not_kept_and_redirects_not_followed(proxy, upstream):
    headers = [("Set-Cookie", "session=one"), ("Location", "/elsewhere")]
    upstream.respond = lambda _, handler: handler.reply(302, b"", headers)
    assert [proxy.send("GET", "/").status for _ in range(2)] == [302, 302]
    assert [request.headers["Cookie"] for request in upstream.requests] == [None, None]


@pytest.mark.parametrize("chunked", [False, True])
def test_large_bodies_cross_both_ways(proxy, upstream, chunked):
    body = bytes(range(256)) * 80_000
    upstream.respond = lambda request, handler: handler.reply(200, request.body)
    assert proxy.send("PUT", "/_bulk", iter([body]) if chunked else body).data == body


def test_a_response_is_streamed_and_stays_visibly_cut_off(proxy, upstream):
    first_part_read = threading.Event()

    def break_off(_, handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n")
        first_part_read.wait(10)
        handler.close_connection = True

    upstream.respond = break_off
    connection = proxy.connect()
    connection.request("GET", "/")
    response = connection.getresponse()
    assert response.read(4) == b"half"
    first_part_read.set()
    with pytest.raises(IncompleteRead):
        response.read()


@pytest.mark.parametrize("method", ["PUT", "DELETE", "POST"])
def test_a_write_is_never_sent_twice(proxy, upstream, method):
    upstream.respond = lambda _, handler: setattr(handler, "close_connection", True)
    reply = proxy.send(method, "/i/_doc/1", None if method == "DELETE" else {})
    assert (reply.status, reply.json["error"]["type"]) == (502, "esfair_upstream_error")
    assert len(upstream.requests) == 1


def test_more_than_a_hundred_requests_wait_on_the_cluster_at_once(proxy, upstream):
    everyone = threading.Barrier(120, timeout=30)
    upstream.socket.listen(128)
    upstream.respond = lambda request, handler: (everyone.wait(), say_ok(request, handler))
    with ThreadPoolExecutor(120) as pool:
        assert set(pool.map(lambda _: proxy.send("GET", "/").data, range(120))) == {b"ok"}


def test_a_client_that_hangs_up_closes_its_upstream_connection(proxy, upstream):
    arrived, closed = threading.Event(), threading.Event()

    def wait_for_close(_, handler):
        arrived.set()
        if handler.rfile.read(1) == b"":
            closed.set()

    upstream.respond = wait_for_close
    with open_socket(proxy) as connection:
        connection.sendall(b"GET /slow HTTP/1.1\r\nHost: proxy\r\n\r\n")
        assert arrived.wait(10)
    assert closed.wait(10)


def test_expect_is_answered_and_not_forwarded(proxy, upstream):
    with open_socket(proxy) as connection:
        connection.sendall(
            b"PUT /x HTTP/1.1\r\nHost: proxy\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n"
        )
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(b"{}")
        assert connection.recv(100).startswith(b"HTTP/1.1 200")
    assert (upstream.requests[0].body, upstream.requests[0].headers["Expect"]) == (b"{}", None)


def test_head_keeps_its_length(start_proxy, cluster):
    direct, proxied = (web.send("HEAD", "/") for web in (cluster, start_proxy({})))
    assert proxied.headers["Content-Length"] == direct.headers["Content-Length"]


def test_a_dead_node_is_passed_over_and_a_dead_cluster_is_a_502(start_proxy, upstream):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        dead = f"http://127.0.0.1:{unused.getsockname()[1]}"
        with_spare = start_proxy({}, [dead, upstream.url])
        assert [with_spare.send("PUT", "/i/_doc/1", {}).status for _ in range(2)] == [200, 200]
        alone = start_proxy({"people": fair_policy(["people"])}, dead)
        assert [alone.send("GET", path).status for path in ("/", "/people/_search")] == [502, 502]
        assert alone.ok("GET", "/_esfair/health")["status"] == "ok"


def test_the_composed_proxy_serves_its_policy(cluster, make_index):
    url = os.environ.get("ESFAIR_TEST_PROXY") or pytest.skip("ESFAIR_TEST_PROXY is not set")
    make_index("candidates", [{"gender": "male"}] * 10 + [{"gender": "female"}] * 10, {})
    assert Web(url).search("candidates")["fairness"]["outcome"] == "reordered"
