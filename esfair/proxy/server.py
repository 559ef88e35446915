"""One process that serves a listening socket until it is told to stop."""

import asyncio
import logging
import signal
import socket
import ssl
from collections.abc import Callable

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError

from esfair.cluster.node import HEADER_LIMITS
from esfair.cluster.upstream import Upstream
from esfair.policy.config import Config, Listen
from esfair.proxy.router import Router

DRAIN_SECONDS = 10
BACKLOG = 1024


async def serve(config: Config, listener: socket.socket, on_ready: Callable[[], None]) -> None:
    logging.getLogger("aiohttp.server").addFilter(_is_not_about_bad_http)
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with Upstream(config.upstream) as upstream:
        # The low-level server has no routes, which would answer 404 to some document ids.
        server = web.Server(
            Router(config, upstream).handle,
            handler_cancellation=True,  # a client that hangs up cancels its search
            auto_decompress=False,
            access_log=None,
            **HEADER_LIMITS,
        )
        runner = web.ServerRunner(server, shutdown_timeout=DRAIN_SECONDS)
        await runner.setup()
        try:
            tls = server_tls(config.listen)
            await web.SockSite(runner, listener, ssl_context=tls, backlog=BACKLOG).start()
            on_ready()
            await stopping.wait()
        finally:
            await runner.cleanup()


def server_tls(listen: Listen) -> ssl.SSLContext | None:
    if listen.cert_file is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(listen.cert_file, listen.key_file)
    return context


def _is_not_about_bad_http(record: logging.LogRecord) -> bool:
    """aiohttp's account of a malformed request quotes the line, which may hold credentials."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
