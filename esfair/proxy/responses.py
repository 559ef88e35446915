"""Responses that carry only the headers they are given, byte for byte."""

from aiohttp import hdrs, web
from aiohttp.http import StreamWriter

from esfair.cluster.heads import put_head
from esfair.search import codec
from esfair.search.errors import error_body


class ExactStream(web.StreamResponse):
    async def _prepare_headers(self) -> None:
        # aiohttp has no setting that keeps it from adding these.
        absent = [n for n in (hdrs.SERVER, hdrs.DATE, hdrs.CONTENT_TYPE) if n not in self.headers]
        await super()._prepare_headers()
        for name in absent:
            self.headers.popall(name, None)

    async def _write_headers(self) -> None:
        request, writer = self._req, self._payload_writer
        assert request is not None, "the response is being prepared"
        assert type(writer) is StreamWriter
        major, minor = request.version
        put_head(writer, f"HTTP/{major}.{minor} {self._status} {self._reason}", self._headers)
        if self._send_headers_immediately:
            writer.send_headers()


class ExactResponse(ExactStream, web.Response):
    pass


def json_response(status: int, value: object) -> web.Response:
    return ExactResponse(status=status, body=codec.encode(value), content_type="application/json")


def error_response(status: int, kind: str, reason: str) -> web.Response:
    return json_response(status, error_body(status, kind, reason))
