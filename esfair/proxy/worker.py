"""One process that serves its sockets, takes new settings from its supervisor, and drains."""

import asyncio
import gc
import signal
import socket
import sys
import time
from multiprocessing.connection import Connection

from aiohttp import web

from esfair.cluster.upstream import Upstream
from esfair.evidence.log.opening import open_log
from esfair.policy.config import Config
from esfair.proxy.admin import admin_application
from esfair.proxy.gate import Gate
from esfair.proxy.metrics import Metrics
from esfair.proxy.reloading import prepare_rescorers
from esfair.proxy.router import Router
from esfair.proxy.server import Server
from esfair.proxy.sockets import BACKLOG, server_tls
from esfair.proxy.tally import Tally

_POLL_SECONDS = 0.05
_FLUSH_SECONDS = 5


class Worker:
    def __init__(self, config: Config, metrics: Metrics) -> None:
        self._metrics = metrics
        self._tally = Tally(metrics)
        if log := config.decision_log:
            count = metrics.decision_records
            self._tally.log = open_log(log, lambda: self._gate.router.upstream, count)
        self._gate = Gate(self._router_for(config), metrics)
        self._server = Server(self._gate.handle, self._client_timeout)
        self._tls = server_tls(config.listen)
        self._admin_tls = server_tls(config.admin)
        self._stopping = asyncio.Event()

    async def serve(
        self, listener: socket.socket, admin: socket.socket | None, updates: Connection
    ) -> None:
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self._stopping.set)
        runner = web.ServerRunner(self._server, shutdown_timeout=_POLL_SECONDS)
        await runner.setup()
        site = web.SockSite(runner, listener, ssl_context=self._tls, backlog=BACKLOG)
        await site.start()
        if admin:
            pages = web.AppRunner(admin_application(self._gate, self._metrics), access_log=None)
            await pages.setup()
            await web.SockSite(pages, admin, ssl_context=self._admin_tls).start()
        _tune_interpreter()

        async with asyncio.TaskGroup() as chores:
            running = [
                chores.create_task(c) for c in (self._follow(updates, chores), self._sweep())
            ]
            await self._stopping.wait()
            await site.stop()
            await self._drain()
            await runner.cleanup()
            if self._tally.log:
                await self._tally.log.close(_FLUSH_SECONDS)
            await self._gate.router.store.close()
            for chore in running:
                chore.cancel()

    async def _drain(self) -> None:
        # aiohttp's own shutdown stops reading at once, which would stall an upload under way.
        self._gate.is_draining = True
        deadline = time.monotonic() + self._gate.router.config.limits.drain_timeout
        while True:
            await asyncio.sleep(_POLL_SECONDS)  # lets in what was sent before the listener closed
            if not self._gate.in_flight or time.monotonic() >= deadline:
                return

    async def _follow(self, updates: Connection, chores: asyncio.TaskGroup) -> None:
        loop, has_news = asyncio.get_running_loop(), asyncio.Event()
        while True:
            loop.add_reader(updates.fileno(), has_news.set)
            await has_news.wait()
            loop.remove_reader(updates.fileno())
            has_news.clear()
            try:
                config: Config = await asyncio.to_thread(updates.recv)
            except EOFError:
                return self._stopping.set()
            await asyncio.to_thread(prepare_rescorers, config)
            await asyncio.to_thread(server_tls, config.listen, self._tls)
            await asyncio.to_thread(server_tls, config.admin, self._admin_tls)
            retired = self._gate.router
            self._gate.switch_to(self._router_for(config))
            chores.create_task(_retire(retired))

    async def _sweep(self) -> None:
        while True:
            timeout = self._client_timeout()
            await asyncio.sleep(min(timeout / 4, 1))
            self._metrics.in_flight(self._gate.in_flight)
            self._server.fail_malformed_bodies()
            for _ in range(self._gate.stalls.drop_stalled(time.monotonic(), timeout)):
                self._metrics.refusal("client_too_slow")

    def _client_timeout(self) -> float:
        return self._gate.router.config.limits.client_timeout

    def _router_for(self, config: Config) -> Router:
        if config.decision_log:
            logged = {name: policy.logged() for name, policy in config.policies.items()}
            config = config.model_copy(update={"policies": logged})
        return Router(config, Upstream(config.upstream, self._metrics.upstream_error), self._tally)


async def _retire(router: Router) -> None:
    while router.in_flight:  # noqa: ASYNC110  # an event would cost every request something
        await asyncio.sleep(_POLL_SECONDS)
    await router.upstream.close()
    await router.store.close()


def _tune_interpreter() -> None:
    # Full collections would otherwise walk every imported module, in the middle of some search.
    gc.freeze()
    gc.set_threshold(10_000)
    # While a rescorer works in a thread, the event loop waits this long at every system call.
    sys.setswitchinterval(0.0005)
