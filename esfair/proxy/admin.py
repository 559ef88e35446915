"""The `admin` address: metrics, health and readiness, apart from the search traffic."""

import asyncio

from aiohttp import web

from esfair.proxy.gate import PROBES, Gate
from esfair.proxy.metrics import Metrics

_METRICS_TYPE = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}


def admin_application(gate: Gate, metrics: Metrics) -> web.Application:
    async def metrics_page(_: web.Request) -> web.Response:
        return web.Response(body=await asyncio.to_thread(metrics.page), headers=_METRICS_TYPE)

    application = web.Application()
    application.add_routes([web.get(path, gate.probe) for path in PROBES])
    application.add_routes([web.get("/metrics", metrics_page)])
    return application
