"""Admit each request or shed it, and turn whatever goes wrong into a response."""

import asyncio
import logging
import time
from contextlib import suppress

from aiohttp import hdrs, web

from esfair.cluster.allowance import Allowance, Buffers, OverloadedError
from esfair.cluster.node import Headers
from esfair.cluster.upstream import UpstreamError
from esfair.proxy.metrics import Metrics
from esfair.proxy.responses import error_response, json_response
from esfair.proxy.router import Router
from esfair.proxy.stalls import Stalls
from esfair.search.limits import LimitError
from esfair.search.plugin import PluginError

PROBES = ("/_esfair/health", "/_esfair/ready")
_FITS_IN_A_SOCKET_BYTES = 64 * 1024
_READY_FOR_SECONDS = 1.0
_READY_TIMEOUT_SECONDS = 2.0

logger = logging.getLogger(__name__)


class Gate:
    def __init__(self, router: Router, metrics: Metrics) -> None:
        self.in_flight = 0
        self.is_draining = False
        self.stalls = Stalls()
        self._metrics = metrics
        self._buffers = Buffers(0, 0)
        self._reaching: tuple[float, asyncio.Task[bool]] | None = None
        self.switch_to(router)

    def switch_to(self, router: Router) -> None:
        """Requests under way keep the router that they began with."""
        self.router = router
        self._buffers.limit = router.config.limits.buffer_memory
        self._buffers.largest_response = router.config.limits.response_size

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        self.stalls.watch(request)
        if request.raw_path.startswith(PROBES) and request.path in PROBES:
            return await self.probe(request)
        router, allowance = self.router, Allowance(self._buffers)
        self.in_flight += 1
        router.in_flight += 1
        try:
            if self.in_flight > router.config.limits.concurrency:
                raise OverloadedError("esfair is serving all it may (`limits.concurrency`).")
            response = await router.route(request, allowance)
            if isinstance(response, web.Response):
                await self._hand_over(request, response)
        except Exception as error:
            if request.writer.output_size:
                raise  # the response has begun, and aiohttp cuts the connection
            response = self._response_for(error)
        finally:
            self.in_flight -= 1
            router.in_flight -= 1
            allowance.release()
        if self.is_draining:
            response.force_close()
        return response

    async def probe(self, request: web.BaseRequest) -> web.Response:
        """Health is about this process alone. Readiness needs the cluster too."""
        if request.path == PROBES[0]:
            return json_response(200, {"status": "ok"})
        if self.is_draining:
            return error_response(503, "not_ready", "esfair is shutting down.")
        now = time.monotonic()
        if self._reaching is None or (self._reaching[1].done() and now >= self._reaching[0]):
            self._reaching = now + _READY_FOR_SECONDS, asyncio.create_task(self._reaches_cluster())
        if await asyncio.shield(self._reaching[1]):
            return json_response(200, {"status": "ready"})
        return error_response(503, "not_ready", "No node of the cluster answers.")

    async def _reaches_cluster(self) -> bool:
        # Each try starts at another node, so that a silent one does not speak for the rest.
        tries = [self._reaches_next_node() for _ in self.router.config.upstream.urls]
        for finished in asyncio.as_completed(tries):
            if await finished:
                return True
        return False

    async def _reaches_next_node(self) -> bool:
        try:
            async with asyncio.timeout(_READY_TIMEOUT_SECONDS):
                answer = await self.router.upstream.read("HEAD", "/", Headers())
        except (UpstreamError, TimeoutError):
            return False
        return answer.status < 500  # esfair has no credentials, so a 401 is an answer too

    async def _hand_over(self, request: web.BaseRequest, response: web.Response) -> None:
        """A large response counts against the limits until its client has taken it."""
        if isinstance(response.body, bytes) and len(response.body) > _FITS_IN_A_SOCKET_BYTES:
            with suppress(ConnectionError):
                await response.prepare(request)
                await response.write_eof()

    def _response_for(self, error: Exception) -> web.Response:
        match error:
            case UpstreamError():
                return error_response(error.status, "upstream_error", str(error))
            case OverloadedError():
                self._metrics.refusal("overloaded")
                response = error_response(429, "overloaded", str(error))
                response.headers[hdrs.RETRY_AFTER] = "1"
                return response
            case LimitError():
                self._metrics.refusal(error.kind)
                return error_response(error.status, error.kind, str(error))
            case PluginError():
                return error_response(400, "bad_request", str(error))
            case web.RequestPayloadError() | ConnectionError():
                reason = "The request's body broke off, or has a malformed chunk."
                response = error_response(400, "bad_request", reason)
                response.force_close()
                return response
        logger.error("A request met an unexpected error", exc_info=error)
        self._metrics.refusal("internal_error")
        return error_response(500, "internal_error", "esfair met an unexpected error; see its log.")
