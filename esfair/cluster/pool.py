"""aiohttp's connection pool, with connections that own up to what has happened to them."""

import ssl
from functools import partial

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.http import HttpProcessingError


class _NodeConnection(ResponseHandler):
    def is_connected(self) -> bool:
        # The pool asks only this. An answer that came unasked would go to the next caller, and
        # that caller's answer to the one after.
        return not self.should_close and super().is_connected()

    def connection_lost(self, exc: BaseException | None) -> None:
        # aiohttp takes a reset for the end of a body, and waits for ever after a malformed chunk.
        body, is_malformed = self._payload, isinstance(self.exception(), HttpProcessingError)
        if body is not None and not body.is_eof() and (exc or is_malformed):
            body.set_exception(aiohttp.ClientPayloadError("the answer broke off"))
            self._parser = None  # or it would mark the body as whole
        super().connection_lost(exc)

    def close(self) -> None:
        if self.writing_paused:
            self.abort()  # a node that has stopped reading would never let it close
        super().close()


def open_pool(tls: ssl.SSLContext | bool) -> aiohttp.TCPConnector:
    pool = aiohttp.TCPConnector(limit=0, ssl=tls)
    pool._factory = partial(_NodeConnection, loop=pool._loop)  # type: ignore[assignment]
    return pool
