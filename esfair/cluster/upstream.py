"""Connections to the cluster's nodes. Requests go out as they are given, and only once."""

import ssl
import time
from dataclasses import dataclass
from itertools import count
from types import TracebackType
from typing import Any, Self

import aiohttp
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from esfair.policy import config

# Far above the cluster's own limits, so that it is the cluster that refuses, in its own words.
HEADER_LIMITS: dict[str, Any] = {
    "max_line_size": 128 * 1024,
    "max_field_size": 128 * 1024,
    "max_headers": 2048,
}
_NOT_CONNECTED = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)
_CONNECTION_LOST = (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError)
_READS = frozenset({"GET", "HEAD", "OPTIONS"})

Headers = CIMultiDict[str]


class UpstreamError(Exception):
    """The cluster gave no whole answer. The message never holds a URL's path or a header."""

    def __init__(self, cause: BaseException) -> None:
        timed_out = isinstance(cause, TimeoutError) and not isinstance(cause, _NOT_CONNECTED)
        self.status = 504 if timed_out else 502
        if isinstance(cause, aiohttp.ClientConnectorError):
            problem = f"cannot be reached: {cause}"
        elif isinstance(cause, _NOT_CONNECTED):
            problem = "cannot be reached: connecting timed out"
        else:
            problem = "did not answer in time" if timed_out else "broke off its answer"
        super().__init__(f"The cluster {problem}")


@dataclass(slots=True)
class Fetched:
    status: int
    headers: CIMultiDictProxy[str]
    data: bytes
    # Its share of the wait: under load, a request mostly queues behind the others.
    seconds: float


class Upstream:
    def __init__(self, settings: config.Upstream) -> None:
        """Raises OSError if a certificate cannot be loaded."""
        self._nodes = [URL(url) for url in settings.urls]
        self._turns = count()
        self._reads_running = 0
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=client_tls(settings)),
            timeout=aiohttp.ClientTimeout(
                sock_connect=settings.connect_timeout, sock_read=settings.read_timeout
            ),
            cookie_jar=aiohttp.DummyCookieJar(),  # one caller's cookies must not reach the next
            skip_auto_headers=("Accept", "Accept-Encoding", "User-Agent", "Content-Type"),
            auto_decompress=False,
            **HEADER_LIMITS,
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        await self._session.close()

    async def open(
        self, method: str, target: str, headers: Headers, body: bytes | aiohttp.StreamReader | None
    ) -> aiohttp.ClientResponse:
        """Send a request, and return once its response begins. `target` starts with a slash."""
        first = next(self._turns)
        for attempt in range(len(self._nodes)):
            node = self._nodes[(first + attempt) % len(self._nodes)]
            try:
                return await self._session.request(
                    method,
                    _url(node, target),
                    headers=headers,
                    data=body,
                    allow_redirects=False,
                    middlewares=(_never_resend,) if method in ("PUT", "DELETE") else None,
                )
            except _NOT_CONNECTED as error:
                failure = error  # nothing was sent, so another node may have it
            except (aiohttp.ClientError, TimeoutError) as error:
                raise UpstreamError(error) from error
        raise UpstreamError(failure) from failure

    async def read(self, method: str, target: str, headers: Headers, body: bytes = b"") -> Fetched:
        """A request that changes nothing, so it may be sent again if its connection was stale."""
        self._reads_running += 1
        rivals, sent_at = self._reads_running, time.perf_counter()
        try:
            response = await self._open_again_if_stale(method, target, headers, body or None)
            data = await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise UpstreamError(error) from error
        finally:
            self._reads_running -= 1
        seconds = (time.perf_counter() - sent_at) / rivals
        return Fetched(response.status, response.headers, data, seconds)

    async def _open_again_if_stale(
        self, method: str, target: str, headers: Headers, body: bytes | None
    ) -> aiohttp.ClientResponse:
        try:
            return await self.open(method, target, headers, body)
        except UpstreamError as error:
            if method in _READS or not isinstance(error.__cause__, _CONNECTION_LOST):
                raise
        return await self.open(method, target, headers, body)


def _url(node: URL, target: str) -> URL:
    # The whole target rides as an encoded path. Parsing it would turn /i/_doc/%2E%2E into /i/,
    # and would cut it short at a `#`.
    path = node.raw_path.rstrip("/") + target
    return URL.build(scheme=node.scheme, authority=node.raw_authority, path=path, encoded=True)


async def _never_resend(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp takes PUT and DELETE for idempotent, and repeats them on just these errors."""
    try:
        return await send(request)
    except _NOT_CONNECTED:
        raise
    except _CONNECTION_LOST as error:
        raise aiohttp.ClientConnectionError from error


def client_tls(settings: config.Upstream) -> ssl.SSLContext | bool:
    if not any(url.startswith("https") for url in settings.urls):
        return True  # loading the system's authorities is slow
    context = ssl.create_default_context(cafile=settings.ca_file)
    if settings.cert_file:
        context.load_cert_chain(settings.cert_file, settings.key_file)
    if not settings.verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context
