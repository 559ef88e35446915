"""Responses that carry only the headers they are given."""

from aiohttp import hdrs, web

from esfair.search import codec
from esfair.search.errors import error_body


class ExactStream(web.StreamResponse):
    async def _prepare_headers(self) -> None:
        # aiohttp has no setting that keeps it from adding these.
        absent = [n for n in (hdrs.SERVER, hdrs.DATE, hdrs.CONTENT_TYPE) if n not in self.headers]
        await super()._prepare_headers()
        for name in absent:
            self.headers.popall(name, None)


class ExactResponse(ExactStream, web.Response):
    pass


def json_response(status: int, value: object) -> web.Response:
    return ExactResponse(status=status, body=codec.encode(value), content_type="application/json")


def error_response(status: int, kind: str, reason: str) -> web.Response:
    return json_response(status, error_body(status, kind, reason))
