"""aiohttp's low-level server, and what it needs to face malformed requests.

Unlike an application it has no routes, which would answer 404 to some document ids.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from aiohttp import StreamReader, web
from aiohttp.abc import AbstractStreamWriter
from aiohttp.http import HttpProcessingError, HttpRequestParser, RawRequestMessage
from aiohttp.http_exceptions import InvalidURLError

from esfair.cluster.heads import HEADER_LIMITS
from esfair.proxy.responses import error_response

_BAD_TARGET = (
    "The request's target is not a valid URL. Percent-encode spaces and characters outside "
    "ASCII, such as %C3%A9 for é."
)


class Server(web.Server):
    def __init__(
        self,
        handler: Callable[[web.BaseRequest], Awaitable[web.StreamResponse]],
        idle_seconds: Callable[[], float],
    ) -> None:
        # A client that hangs up cancels its search.
        super().__init__(handler, handler_cancellation=True)
        self._idle_seconds = idle_seconds

    def __call__(self) -> web.RequestHandler:
        return _ClientConnection(
            self,
            loop=self._loop,
            keepalive_timeout=self._idle_seconds(),
            auto_decompress=False,
            access_log=None,  # type: ignore[arg-type]
            **HEADER_LIMITS,
        )

    def fail_malformed_bodies(self) -> None:
        """Call this often: aiohttp queues a bad chunk's error behind the request that awaits it."""
        for connection in self.connections:
            request = connection._current_request
            if request is not None and connection._messages and not request.content.is_eof():
                request.content.set_exception(web.RequestPayloadError())

    def _make_request(
        self,
        message: RawRequestMessage,
        payload: StreamReader,
        protocol: web.RequestHandler,
        writer: AbstractStreamWriter,
        task: asyncio.Task[None],
    ) -> web.BaseRequest:
        if message.chunked:
            payload.on_eof(partial(self._loop.call_soon, _forget_trailers, protocol))  # type: ignore[arg-type]
        return web.BaseRequest(message, payload, protocol, writer, task, self._loop)


class _ClientConnection(web.RequestHandler):
    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        if not isinstance(exc, HttpProcessingError):
            return super().handle_error(request, status, exc, message)
        # After its colon, the message quotes the line at fault, which may hold a credential.
        cause = exc.message.partition(":")[0].removesuffix(" when reading").rstrip(".")
        reason = f"The request is not valid HTTP: {cause}."
        response = error_response(
            400, "bad_request", _BAD_TARGET if isinstance(exc, InvalidURLError) else reason
        )
        response.force_close()
        return response


def _forget_trailers(connection: web.RequestHandler) -> None:
    """aiohttp's parser adds a body's last trailer to the headers of the next request.

    Behind a load balancer that is another caller's. A pipelined one has been parsed already.
    """
    if connection._parser is None or connection._messages:
        return
    with suppress(HttpProcessingError):
        if connection._parser.feed_eof() is None:
            connection._parser = HttpRequestParser(
                connection,
                connection._loop,
                connection._read_bufsize,
                auto_decompress=False,
                max_msg_queue_size=connection._max_msg_queue_size,
                **HEADER_LIMITS,
            )
            return
    connection.close()  # it held half of a pipelined request, which its client will send again
