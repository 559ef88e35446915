"""Drop clients that send a body or take a response too slowly to ever be done.

aiohttp's keep-alive timer already covers a client that is idle or dawdles over its headers.
"""

import asyncio
from dataclasses import dataclass

from aiohttp import web

# What a client must move within each `client_timeout`, so that a trickle does not count.
LEAST_PROGRESS_BYTES = 16 * 1024


@dataclass(slots=True)
class _Watch:
    request: web.BaseRequest
    transport: asyncio.Transport
    moved: int = 0
    since: float | None = None  # when it was first found waiting on the client


class Stalls:
    def __init__(self) -> None:
        self._watches: dict[asyncio.Transport, _Watch] = {}

    def watch(self, request: web.BaseRequest) -> None:
        if transport := request.transport:
            self._watches[transport] = _Watch(request, transport)

    def drop_stalled(self, now: float, timeout: float) -> int:
        """Call this often. Returns how many connections it has cut."""
        dropped = 0
        for transport, watch in list(self._watches.items()):
            content, unsent = watch.request.content, transport.get_write_buffer_size()
            moved = content.total_bytes + watch.request.writer.output_size - unsent
            # A TLS transport says that it is reading even after its client has gone.
            is_sending = transport.is_reading() and not (content.is_eof() or transport.is_closing())
            if not unsent and not is_sending:
                watch.since = None
                if transport.is_closing():
                    del self._watches[transport]
            elif watch.since is None or moved >= watch.moved + LEAST_PROGRESS_BYTES:
                watch.since, watch.moved = now, moved
            elif now - watch.since >= timeout:
                transport.abort()
                del self._watches[transport]
                dropped += 1
        return dropped
