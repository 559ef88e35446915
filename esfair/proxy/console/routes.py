"""Admit visits to the pages one at a time, so that they cannot crowd out searches."""

import asyncio
from importlib import import_module

from aiohttp import hdrs, web

from esfair.proxy.console.guards import RESPONSE_HEADERS, objection_to
from esfair.proxy.gate import Gate
from esfair.proxy.metrics import Metrics

LARGEST_FORM_BYTES = 64 * 1024
_MOST_VISITS = 4  # one is served, and the others wait
_FORM_SECONDS = 10


class Console:
    def __init__(self, gate: Gate, metrics: Metrics) -> None:
        self._gate = gate
        self._metrics = metrics
        self._turn = asyncio.Lock()
        self._visits = 0

    def routes(self) -> list[web.RouteDef]:
        paths = ("/", "/figures", "/statement", "/statement.txt")
        return [web.post("/", self._handle), *(web.get(path, self._handle) for path in paths)]

    async def _handle(self, request: web.Request) -> web.Response:
        admin = self._gate.router.config.admin
        assert admin is not None, "the pages are served only with an admin address"
        if objection := objection_to(request, admin.host):
            response = web.Response(status=403, text=objection)
        else:
            response = await self._admit(request)
        response.headers.update(RESPONSE_HEADERS)
        return response

    async def _admit(self, request: web.Request) -> web.Response:
        try:
            # Read before taking a turn, which a slow sender would otherwise hold.
            form = await asyncio.wait_for(request.read(), _FORM_SECONDS)
        except (TimeoutError, ConnectionError, web.RequestPayloadError):
            return web.Response(status=400, text="The form did not arrive whole.")
        if self._visits >= _MOST_VISITS:
            text = "This page is busy, and searches come first. Try again in a moment."
            return web.Response(status=429, text=text, headers={hdrs.RETRY_AFTER: "1"})
        self._visits += 1
        try:
            async with self._turn:
                return await self._serve(request, form)
        finally:
            self._visits -= 1

    async def _serve(self, request: web.Request, form: bytes) -> web.Response:
        views = await asyncio.to_thread(import_module, "esfair.proxy.console.views")
        router = self._gate.router
        router.in_flight += 1  # or a reload would close its connections under this visit
        try:
            response: web.Response = await views.serve(request, form, router, self._metrics)
            return response
        finally:
            router.in_flight -= 1
