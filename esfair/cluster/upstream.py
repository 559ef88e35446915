"""The cluster as a whole: which node gets a request, and when it may be sent again."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from types import TracebackType
from typing import Self

import aiohttp
from multidict import CIMultiDictProxy

from esfair.cluster.allowance import Allowance
from esfair.cluster.node import (
    TRANSFER_ERRORS,
    Body,
    Headers,
    Node,
    NotConnectedError,
    Opened,
    client_tls,
)
from esfair.cluster.pool import open_pool
from esfair.cluster.rotation import Rotation
from esfair.policy import config
from esfair.search import codec
from esfair.search.errors import error_body

_UNAVAILABLE = (502, 503)

logger = logging.getLogger(__name__)


class UpstreamError(Exception):
    """The cluster gave no whole answer. The message never holds a URL's path or a header."""

    def __init__(self, cause: Exception) -> None:
        if isinstance(cause, NotConnectedError):
            self.status, self.kind, problem = 502, "unreachable", f"cannot be reached: {cause}"
        elif isinstance(cause, TimeoutError):
            self.status, self.kind, problem = 504, "timeout", "did not answer in time"
        else:
            self.status, self.kind, problem = 502, "broken_off", "broke off its answer"
        super().__init__(f"The cluster {problem}")


@dataclass(slots=True)
class Fetched:
    status: int
    headers: CIMultiDictProxy[str]
    data: bytes
    seconds: float
    rivals: int  # reads under way when this one began, itself included
    is_oversized: bool = False  # then the status and the data are an error of ours


class Upstream:
    def __init__(
        self, settings: config.Upstream, on_error: Callable[[str, str], None] = lambda *_: None
    ) -> None:
        """`on_error` is told each failure's node and kind. Raises OSError for a bad certificate."""
        self.settings = settings
        self._on_error = on_error
        self._pool = open_pool(client_tls(settings))
        self._rotation = Rotation([Node(url, settings, self._pool) for url in settings.urls])
        self._reads_running = 0

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        await self.close()

    async def close(self) -> None:
        await self._pool.close()

    async def open(
        self, method: str, target: str, headers: Headers, body: Body, *, may_repeat: bool = False
    ) -> Opened:
        """Return once the response begins. Only with `may_repeat` can a request arrive twice."""
        order, may_ask_another = self._rotation.next_order(time.monotonic()), may_repeat
        # One more try, because a pooled connection may have died while its node lives.
        for node in [*order, order[0]] if may_repeat else order:
            try:
                opened = await self._open_on(node, method, target, headers, body, may_repeat)
            except (NotConnectedError, *TRANSFER_ERRORS) as error:
                failure = self.failure(node, error)
                if failure.kind == "unreachable" and len(order) > 1:
                    continue
                if failure.kind != "broken_off" or not may_repeat:
                    break
            else:
                # One second opinion, and no more: the whole cluster may be overloaded.
                if may_ask_another and opened.status in _UNAVAILABLE and node is not order[-1]:
                    self._on_error(node.url, "unavailable")
                    opened.close()
                    may_ask_another = False
                    continue
                return opened
        raise failure

    async def _open_on(
        self, node: Node, method: str, target: str, headers: Headers, body: Body, is_read: bool
    ) -> Opened:
        sent_at = time.monotonic()
        try:
            opened = await node.open(method, target, headers, body)
        except asyncio.CancelledError:
            # Without `read_timeout`, a client that gives up is the only sign of a silent node.
            if is_read and time.monotonic() - sent_at >= self.settings.connect_timeout:
                self.failure(node, TimeoutError())
            raise
        if self._rotation.answered(node):
            logger.info("A node is back", extra={"node": node.url})
        return opened

    async def read(
        self,
        method: str,
        target: str,
        headers: Headers,
        body: bytes = b"",
        allowance: Allowance | None = None,
    ) -> Fetched:
        """The whole answer to a request that changes nothing. Raises OverloadedError too."""
        self._reads_running += 1
        rivals, sent_at = self._reads_running, time.perf_counter()
        try:
            for is_last_try in (False, True):
                opened = await self.open(method, target, headers, body, may_repeat=True)
                try:
                    data = await _read_body(opened.content, allowance)
                    break
                except TRANSFER_ERRORS as error:
                    failure = self.failure(opened.node, error)
                    if is_last_try or failure.kind == "timeout":
                        raise failure from error
                finally:
                    opened.close()
        finally:
            self._reads_running -= 1
        seconds = time.perf_counter() - sent_at
        if data is None:
            reason = "The response is too large for esfair to hold (`limits.response_size`)."
            refusal = codec.encode(error_body(413, "response_too_large", reason))
            return Fetched(413, opened.headers, refusal, seconds, rivals, is_oversized=True)
        return Fetched(opened.status, opened.headers, data, seconds, rivals)

    def failure(self, node: Node, cause: Exception) -> UpstreamError:
        """Take note of a failure, and give the error that describes it."""
        error = UpstreamError(cause)
        self._on_error(node.url, error.kind)
        # A node that takes connections and never answers must lose its turn as well.
        if error.kind != "broken_off" and self._rotation.failed(node, time.monotonic()):
            logger.warning("A node is down", extra={"node": node.url, "cause": str(error)})
        return error


async def _read_body(content: aiohttp.StreamReader, allowance: Allowance | None) -> bytes | None:
    """None if it is larger than the allowance lets a response be."""
    chunks = []
    while not content.at_eof():
        chunks.append(await content.readany())
        if allowance:
            if content.total_bytes > allowance.buffers.largest_response:
                return None
            allowance.take(len(chunks[-1]))
    return b"".join(chunks)
