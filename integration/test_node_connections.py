"""Odd and broken answers from a node, and what happens to pooled connections."""

import asyncio
import socket
import struct
from contextlib import asynccontextmanager
from unittest.mock import Mock

import aiohttp
import psutil
import pytest

from esfair.cluster.node import Headers
from esfair.cluster.upstream import Upstream, UpstreamError
from esfair.policy import config
from integration.support.servers import http_server

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
READ_TIMEOUT = 0.3
MORE_THAN_SOCKETS_HOLD = bytes(16 << 20)


@asynccontextmanager
async def node(answer, **settings):
    """`answer(reader, writer)` is awaited after the head of each request."""
    writers = []

    async def serve(reader, writer):
        writers.append(writer)
        try:
            while await reader.readuntil(b"\r\n\r\n"):
                await answer(reader, writer)
        except (asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            writer.transport.abort()

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    try:
        async with asyncio.timeout(10), Upstream(config.Upstream(url=url, **settings)) as upstream:
            yield upstream, writers
    finally:
        server.close()


def sending(*parts):
    """Each part arrives by itself. A part that is not bytes is called with the writer."""

    async def answer(_, writer):
        for part in parts:
            writer.write(part) if isinstance(part, bytes) else part(writer)
            await asyncio.sleep(0.02)

    return answer


def reset(writer):
    at_once = struct.pack("ii", 1, 0)
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, at_once)
    writer.transport.abort()


def upload():
    """A client's body, which the test feeds."""
    return aiohttp.StreamReader(Mock(), 1 << 30, loop=asyncio.get_running_loop())


async def send_slowly(upstream):
    body = upload()
    body.feed_data(b"a")
    asyncio.get_running_loop().call_later(2 * READ_TIMEOUT, body.feed_eof)
    opened = await upstream.open("POST", "/", Headers(), body)
    opened.close()
    return opened.status


async def get(upstream):
    fetched = await upstream.read("GET", "/", Headers())
    return fetched.status, fetched.data


async def test_an_answer_may_end_with_its_connection():
    answer = sending(b"HTTP/1.1 200 OK\r\n\r\no", b"k", asyncio.StreamWriter.close)
    async with node(answer) as (upstream, _):
        assert await get(upstream) == (200, b"ok")


@pytest.mark.parametrize(
    "parts",
    [
        (b"HTTP/1.1 200 OK\r\n\r\nhalf", reset),
        (CHUNKED + b"4\r\nhalf\r\n", b"zz\r\n"),
        (CHUNKED + b"4\r\nhalf", b"\r\nzz\r\n"),
        (CHUNKED + b"4\r\nhalf\r\nzz\r\n",),
    ],
    ids=["reset", "bad chunk", "bad chunk after an end", "bad chunk with the head"],
)
async def test_a_broken_answer_is_neither_taken_for_whole_nor_waited_for(parts):
    async with node(sending(*parts)) as (upstream, _):
        with pytest.raises(UpstreamError, match="broke off"):
            await get(upstream)


@pytest.mark.parametrize(
    "unasked",
    [b"HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n", b"\r\n", b"junk", reset],
    ids=["answer", "blank line", "junk", "reset"],
)
async def test_a_pooled_connection_that_the_node_has_touched_is_not_used(unasked):
    async with node(sending(OK), read_timeout=READ_TIMEOUT) as (upstream, writers):
        await get(upstream)
        await sending(unasked)(None, writers[0])
        await asyncio.sleep(2 * READ_TIMEOUT)
        opened = await upstream.open("DELETE", "/", Headers(), b"")
        opened.close()
        assert (opened.status, len(writers)) == (200, 2)


async def test_read_timeout_spares_an_idle_connection():
    async with node(sending(OK), read_timeout=READ_TIMEOUT) as (upstream, writers):
        await get(upstream)
        await asyncio.sleep(2 * READ_TIMEOUT)
        assert (await get(upstream), len(writers)) == ((200, b"ok"), 1)


async def test_read_timeout_spares_a_slow_reader():
    size = len(MORE_THAN_SOCKETS_HOLD)
    whole = CHUNKED + b"%x\r\n" % size + MORE_THAN_SOCKETS_HOLD + b"\r\n0\r\n\r\n"
    async with node(sending(whole), read_timeout=READ_TIMEOUT) as (upstream, _):
        opened = await upstream.open("GET", "/", Headers(), b"")
        await asyncio.sleep(2 * READ_TIMEOUT)
        assert len(await opened.content.read()) == size
        opened.close()


async def test_read_timeout_spares_a_slow_sender():
    async def answer(reader, writer):
        writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        await reader.readuntil(b"0\r\n\r\n")
        writer.write(OK)

    async with node(answer, read_timeout=READ_TIMEOUT) as (upstream, _):
        assert await send_slowly(upstream) == 200


@pytest.mark.parametrize("idle_seconds", [0, 2 * READ_TIMEOUT])
async def test_read_timeout_does_not_outlive_an_answer_that_ended_paused(idle_seconds):
    size = 2 * aiohttp.helpers.DEFAULT_CHUNK_SIZE + 1  # its last byte fills the buffer
    answers = iter([b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % size + bytes(size)])

    async def answer(reader, writer):
        writer.write(next(answers, None) or (await reader.readuntil(b"0\r\n\r\n") and OK))

    async with node(answer, read_timeout=READ_TIMEOUT) as (upstream, _):
        opened = await upstream.open("GET", "/", Headers(), b"")
        await asyncio.sleep(0.1)
        await opened.content.read()
        opened.close()
        await asyncio.sleep(idle_seconds)
        assert await send_slowly(upstream) == 200


async def test_read_timeout_still_runs_after_an_interim_answer():
    answer = sending(b"HTTP/1.1 102 Processing\r\n\r\n")
    async with node(answer, read_timeout=READ_TIMEOUT) as (upstream, _):
        with pytest.raises(UpstreamError, match="in time"):
            await get(upstream)


@pytest.mark.parametrize("is_streamed", [False, True])
async def test_read_timeout_covers_a_node_that_stops_taking_the_request(is_streamed):
    body = upload()
    body.feed_data(MORE_THAN_SOCKETS_HOLD)
    stopped = node(lambda *_: asyncio.Event().wait(), read_timeout=READ_TIMEOUT)
    async with stopped as (upstream, writers):
        with pytest.raises(UpstreamError, match="in time"):
            await upstream.open(
                "POST", "/", Headers(), body if is_streamed else MORE_THAN_SOCKETS_HOLD
            )
        await asyncio.sleep(0.02)
        address = writers[0].get_extra_info("sockname")
        assert address not in [held.raddr for held in psutil.Process().net_connections()]


async def test_connect_timeout_covers_looking_up_the_name(monkeypatch):
    monkeypatch.setattr(aiohttp.DefaultResolver, "resolve", lambda *_, **__: asyncio.Event().wait())
    settings = config.Upstream(url="http://localhost:1", connect_timeout=0.1)
    async with asyncio.timeout(10), Upstream(settings) as upstream:
        with pytest.raises(UpstreamError, match="timed out"):
            await get(upstream)


@pytest.mark.parametrize("value", ["a\r\nX-More: 1", "\udce9\nb", "a\rb"])
async def test_a_header_value_cannot_end_its_line(value):
    async with node(sending(OK)) as (upstream, _):
        with pytest.raises(ValueError, match="line break"):
            await upstream.read("GET", "/", Headers({"X-User": value}))


@pytest.fixture(scope="module")
def relayed(start_proxy):
    with http_server(None) as server:
        yield server, start_proxy({}, server.url)


@pytest.mark.parametrize(
    ("method", "answer", "status", "data"),
    [
        ("GET", b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\n\r\n" + OK, 200, b"ok"),
        ("GET", b"HTTP/1.1 204 No Content\r\n\r\n", 204, b""),
        ("GET", b"HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n", 304, b""),
        ("GET", OK.replace(b"OK", b"OK\r\nX-Odd: a\x01b\x7f"), 200, b"ok"),
        ("HEAD", CHUNKED, 200, b""),
        ("HEAD", b"HTTP/1.1 404 Not Found\r\nContent-Length: 9\r\n\r\n", 404, b""),
    ],
)
def test_unusual_answers_pass_and_keep_the_connection(relayed, method, answer, status, data):
    upstream, proxy = relayed
    upstream.respond = lambda _, handler: handler.wfile.write(answer)
    connection = proxy.connect()
    for _ in range(2):
        connection.request(method, "/")
        response = connection.getresponse()
        assert (response.status, response.read(), response.will_close) == (status, data, False)
    connection.close()
