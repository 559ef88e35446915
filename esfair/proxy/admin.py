"""The `admin` address: metrics, health, readiness and the pages, apart from the search traffic."""

import asyncio

from aiohttp import web

from esfair.proxy.console.routes import LARGEST_FORM_BYTES, Console
from esfair.proxy.gate import PROBES, Gate
from esfair.proxy.metrics import Metrics

_METRICS_TYPE = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}


def admin_application(gate: Gate, metrics: Metrics) -> web.Application:
    async def metrics_page(_: web.Request) -> web.Response:
        return web.Response(body=await asyncio.to_thread(metrics.page), headers=_METRICS_TYPE)

    application = web.Application(client_max_size=LARGEST_FORM_BYTES)
    application.add_routes([web.get(path, gate.probe) for path in PROBES])
    application.add_routes([web.get("/metrics", metrics_page)])
    application.add_routes(Console(gate, metrics).routes())
    return application
