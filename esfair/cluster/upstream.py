"""The cluster as a whole: which node gets a request, and when it may be sent again."""

import time
from dataclasses import dataclass
from types import TracebackType
from typing import Self

import aiohttp
from multidict import CIMultiDictProxy

from esfair.cluster.node import (
    TRANSFER_ERRORS,
    Body,
    Headers,
    Node,
    NotConnectedError,
    Opened,
    client_tls,
)
from esfair.policy import config


class UpstreamError(Exception):
    """The cluster gave no whole answer. The message never holds a URL's path or a header."""

    def __init__(self, cause: Exception) -> None:
        self.status = 504 if isinstance(cause, TimeoutError) else 502
        if isinstance(cause, NotConnectedError):
            problem = f"cannot be reached: {cause}"
        else:
            problem = "did not answer in time" if self.status == 504 else "broke off its answer"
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
        self._pool = aiohttp.TCPConnector(limit=0, ssl=client_tls(settings))
        self._nodes = [Node(url, settings, self._pool) for url in settings.urls]
        self._turn = 0
        self._reads_running = 0

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        await self._pool.close()

    async def open(self, method: str, target: str, headers: Headers, body: Body) -> Opened:
        """Send a request once, and return when its response begins. `target` starts with `/`."""
        self._turn += 1
        for attempt in range(len(self._nodes)):
            node = self._nodes[(self._turn + attempt) % len(self._nodes)]
            try:
                return await node.open(method, target, headers, body)
            except NotConnectedError as error:
                failure = error
            except TRANSFER_ERRORS as error:
                raise UpstreamError(error) from error
        raise UpstreamError(failure) from failure

    async def read(self, method: str, target: str, headers: Headers, body: bytes = b"") -> Fetched:
        """A request that changes nothing, so it may be sent again if its connection was stale."""
        self._reads_running += 1
        rivals, sent_at = self._reads_running, time.perf_counter()
        try:
            try:
                opened = await self.open(method, target, headers, body)
            except UpstreamError as error:
                if isinstance(error.__cause__, NotConnectedError | TimeoutError):
                    raise
                opened = await self.open(method, target, headers, body)
            try:
                data = await opened.content.read()
            finally:
                opened.close()
        except TRANSFER_ERRORS as error:
            raise UpstreamError(error) from error
        finally:
            self._reads_running -= 1
        seconds = (time.perf_counter() - sent_at) / rivals
        return Fetched(opened.status, opened.headers, data, seconds)
