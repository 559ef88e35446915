"""Odd and malformed HTTP from clients."""

import re
import threading

import pytest

from integration.support.observing import eventually, metric
from integration.support.raw import exchange, open_socket, read_reply
from integration.support.servers import http_server

GET = b"GET / HTTP/1.1\r\nHost: p\r\n"
CHUNKED = b" HTTP/1.1\r\nHost: p\r\nTransfer-Encoding: chunked\r\n\r\n"
SECRET = b"Authorization: Basic c2VjcmV0"


def echo(request, handler):
    handler.reply(200, request.target.encode() + request.body)


@pytest.fixture(scope="module")
def pair(start_proxy):
    with http_server(echo) as server:
        server.handle_error = lambda *_: None  # requests are broken off on purpose
        yield server, start_proxy({}, server.url, admin="127.0.0.1:0")


@pytest.fixture
def upstream(pair):
    pair[0].requests.clear()
    pair[0].respond = echo
    return pair[0]


@pytest.fixture
def proxy(pair, upstream):
    return pair[1]


@pytest.mark.parametrize(
    ("head", "cause"),
    [
        ("GET /i/_search?key=c2VjcmV0&q=café HTTP/1.1\r\nHost: p".encode(), "Percent-encode"),
        ("GET /i/_doc/é HTTP/1.1\r\nHost: p".encode(), "Percent-encode"),
        (b"GET /?key=c2VjcmV0" + b"x" * 40_000 + b" HTTP/1.1\r\nHost: p", "32768 bytes"),
        (GET + SECRET + b"x" * 40_000, "32768 bytes"),
        (GET + SECRET + b"\x01", "header value"),
        (GET + SECRET.replace(b":", b" :"), "header"),
        (GET + b"X-Many: 1\r\n" * 300 + SECRET, "Too many headers"),
        (GET + b"User-Agent: a\r\nUser-Agent: b", "Duplicate 'User-Agent'"),
        (b"GET / HTTP/1.1", "'Host'"),
        (SECRET, "method"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_head_is_refused_by_its_cause_and_never_quoted(proxy, upstream, head, cause):
    with open_socket(proxy) as connection:
        connection.sendall(head + b"\r\n\r\n")
        reply = read_reply(connection)
    assert (reply.status, reply.json["error"]["type"]) == (400, "esfair_bad_request")
    assert cause in reply.json["error"]["reason"]
    assert "c2VjcmV0" not in reply.data.decode() + proxy.process.log.read_text()
    assert upstream.requests == []


@pytest.mark.parametrize("target", [b"/_bulk", b"/i/_search"])
@pytest.mark.parametrize("rest", [b"\r\nzz\r\n", b"more than was announced\r\n0\r\n\r\n"])
def test_a_malformed_chunk_is_a_400_and_not_the_nodes_fault(proxy, upstream, target, rest):
    with open_socket(proxy) as connection:
        connection.sendall(b"POST " + target + CHUNKED + b"2\r\n{}")
        assert eventually(lambda: metric(proxy, "requests_in_flight"))
        connection.sendall(rest)
        reply = read_reply(connection)
        assert connection.recv(1) == b""
    assert (reply.status, reply.json["error"]["type"]) == (400, "esfair_bad_request")
    assert (upstream.requests, metric(proxy, "upstream_errors_total")) == ([], 0)


@pytest.mark.parametrize("value", [b"jos\xe9", "josé".encode(), b"a\tb\xff"])
@pytest.mark.parametrize("method", ["GET", "HEAD"])
def test_header_values_cross_byte_for_byte(proxy, upstream, method, value):
    upstream.respond = lambda sent, handler: handler.reply(
        200, b"", [("X-Back", sent.headers["X-User"])]
    )
    reply = proxy.send(method, "/", headers={"X-User": value})
    assert upstream.requests[0].headers["X-User"].encode("latin-1") == value
    assert reply.headers["X-Back"].encode("latin-1") == value


def test_pipelined_requests_are_answered_in_order(proxy):
    requests = [b"POST /%d" % n + CHUNKED + b"1\r\n!\r\n0\r\n\r\n" for n in range(100)]
    answer = exchange(proxy, b"".join(requests) + GET + b"Connection: close\r\n\r\n")
    assert re.findall(rb"\r\n/(\d+)!", answer) == [b"%d" % n for n in range(100)]


def test_a_trailer_does_not_become_a_header_of_the_next_request(proxy, upstream):
    with open_socket(proxy) as connection:
        connection.sendall(b"POST /" + CHUNKED + b"1\r\n!\r\n0\r\nX-Sum: 1\r\n\r\n")
        assert read_reply(connection).data == b"/!"
        connection.sendall(GET + b"\r\n")
        assert read_reply(connection).data == b"/"
    assert upstream.requests[1].headers["X-Sum"] is None


def test_half_a_pipelined_request_behind_chunks_is_not_misread(proxy, upstream):
    answer = exchange(proxy, b"POST /" + CHUNKED + b"1\r\n!\r\n0\r\n\r\n" + GET + b"X-Half: ")
    assert (answer.count(b"HTTP/1.1 "), answer[-2:], len(upstream.requests)) == (1, b"/!", 1)


def test_an_offer_of_http_2_is_declined_and_its_body_kept(proxy):
    offer = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: \r\n"
    with open_socket(proxy) as connection:
        for _ in range(2):
            connection.sendall(GET + offer + b"Content-Length: 2\r\n\r\n{}")
            assert read_reply(connection).data == b"/{}"


@pytest.mark.parametrize("header", [b"", b"Connection: keep-alive\r\n"])
def test_an_http_1_0_client_sees_the_end_of_a_stream(proxy, upstream, header):
    has_begun = threading.Event()

    def stream(_, handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n")
        has_begun.wait(10)
        handler.wfile.write(b"1\r\nb\r\n0\r\n\r\n")

    upstream.respond = stream
    with open_socket(proxy) as connection:
        connection.sendall(b"GET / HTTP/1.0\r\n" + header + b"\r\n")
        first = connection.recv(1)
        has_begun.set()
        assert first + connection.makefile("rb").read() == b"HTTP/1.0 200 OK\r\n\r\nab"
