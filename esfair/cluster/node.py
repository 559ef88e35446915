"""One request to one node, sent exactly as given and exactly once.

This uses aiohttp's pool, writer and parser without its `ClientSession`. A session re-quotes the
URL (which turns /i/_doc/%2E%2E into /i/), adds headers, shares cookies between callers, follows
redirects and silently repeats a PUT or DELETE. It also costs a third of the proxy's CPU.
"""

import asyncio
import ssl
from dataclasses import dataclass
from typing import Any

import aiohttp
from aiohttp import hdrs
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection
from aiohttp.http import HttpProcessingError, StreamWriter
from multidict import CIMultiDict, CIMultiDictProxy, istr
from yarl import URL

from esfair.cluster.heads import HEADER_LIMITS, put_head
from esfair.policy import config

PRODUCT = istr("X-Elastic-Product")  # which only Elasticsearch sends
TRANSFER_ERRORS = (aiohttp.ClientError, HttpProcessingError, OSError)
_USUALLY_WITH_BODY = frozenset({"POST", "PUT", "PATCH"})

Headers = CIMultiDict[str]
Body = bytes | aiohttp.StreamReader


class NotConnectedError(Exception):
    """Nothing was sent, so another node may have the request."""


@dataclass(slots=True)
class Opened:
    """A response whose body is still to be read. It must be closed."""

    status: int
    headers: CIMultiDictProxy[str]
    content: aiohttp.StreamReader
    node: "Node"
    connection: Connection
    upload: asyncio.Task[None] | None

    def close(self) -> None:
        if self.upload and self.upload.cancel():
            self.connection.close()  # the node answered before it had the whole request
        else:
            self.connection.release()  # the pool drops it if its response was not read to the end


class Node:
    def __init__(
        self,
        url: str,
        settings: config.Upstream,
        pool: aiohttp.TCPConnector,
    ) -> None:
        address = URL(url)
        self.url = url
        self._loop = asyncio.get_running_loop()
        self._pool = pool
        self._prefix = address.raw_path.rstrip("/")
        self._template = aiohttp.ClientRequest("GET", address, loop=self._loop)
        self._host = self._template.headers[hdrs.HOST]
        self._connect_timeout = aiohttp.ClientTimeout(connect=settings.connect_timeout)
        self._read_timeout = settings.read_timeout
        self._reading: dict[str, Any] = {
            "read_until_eof": True,
            "auto_decompress": False,
            "read_timeout": settings.read_timeout,
            **HEADER_LIMITS,
        }

    async def open(self, method: str, target: str, headers: Headers, body: Body) -> Opened:
        """Returns once the response begins. Raises NotConnectedError or one of TRANSFER_ERRORS."""
        try:
            connection = await self._pool.connect(self._template, [], self._connect_timeout)
        except TRANSFER_ERRORS as error:
            raise NotConnectedError(str(error) or f"Connecting to {self.url} timed out") from error
        upload, protocol = None, connection.protocol
        assert protocol is not None, "a connection from the pool is open"
        try:
            protocol.set_response_params(skip_payload=method == "HEAD", **self._reading)
            writer = StreamWriter(protocol, self._loop)
            framed = self._framed(method, headers, body, writer)
            put_head(writer, f"{method} {self._prefix}{target} HTTP/1.1", framed)
            if isinstance(body, bytes):
                await self._send(body, writer)
                protocol.start_timeout()
            else:
                upload = self._loop.create_task(self._upload(body, writer, protocol))
            message, content = await protocol.read()
            while message.code < 200:
                if len(protocol) == 0 and (upload is None or upload.done()):
                    protocol.start_timeout()  # aiohttp stops it at an interim answer too
                message, content = await protocol.read()
        except BaseException:
            if upload:
                upload.cancel()
            connection.close()
            raise
        return Opened(message.code, message.headers, content, self, connection, upload)

    def _framed(self, method: str, headers: Headers, body: Body, writer: StreamWriter) -> Headers:
        framed = headers.copy()
        framed[hdrs.HOST] = self._host
        if isinstance(body, bytes):
            if body or method in _USUALLY_WITH_BODY or hdrs.CONTENT_LENGTH in framed:
                framed[hdrs.CONTENT_LENGTH] = str(len(body))
        elif hdrs.CONTENT_LENGTH not in framed:
            framed[hdrs.TRANSFER_ENCODING] = "chunked"
            writer.enable_chunking()
        return framed

    async def _send(self, data: bytes, writer: StreamWriter) -> None:
        await writer.write(data, drain=False)
        if writer.protocol.writing_paused:
            async with asyncio.timeout(self._read_timeout):
                await writer.drain()

    async def _upload(
        self, body: aiohttp.StreamReader, writer: StreamWriter, protocol: ResponseHandler
    ) -> None:
        protocol._drop_timeout()  # aiohttp can leave the last answer's running
        try:
            async for chunk in body.iter_any():
                await self._send(chunk, writer)
            writer.set_eof()
            protocol.start_timeout()
        except Exception as error:
            # Whoever awaits the response hears of it, and the half-written request is never ended.
            protocol.set_exception(error)


def client_tls(settings: config.Upstream) -> ssl.SSLContext | bool:
    """Raises OSError if a certificate cannot be loaded."""
    if not any(url.startswith("https") for url in settings.urls):
        return True  # loading the system's authorities is slow
    context = ssl.create_default_context(cafile=settings.ca_file)
    if settings.cert_file:
        context.load_cert_chain(settings.cert_file, settings.key_file)
    if not settings.verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context
