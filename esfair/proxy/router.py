"""Decide what each request is, and hand it to the part that serves it."""

import logging
import re

from aiohttp import HttpVersion11, hdrs, web

from esfair.cluster.caller import Caller
from esfair.cluster.catalog import Catalog, Subject
from esfair.cluster.upstream import Upstream, UpstreamError
from esfair.policy.config import Config
from esfair.proxy.headers import end_to_end
from esfair.proxy.incoming import read_incoming
from esfair.proxy.multi import serve_batch
from esfair.proxy.relay import relay
from esfair.proxy.responses import error_response, json_response
from esfair.proxy.single import serve_search
from esfair.proxy.tally import Tally
from esfair.search.address import Address, Endpoint, search_address
from esfair.search.bodies import BodyTooLargeError

HEALTH_PATH = "/_esfair/health"
# Creating or deleting an index, and the calls that change what a name points to or maps.
_CHANGES_INDICES = re.compile(
    r"/[^/_?][^/?]*/?(\?|$)|(/[^/?]*)?/_(alias|aliases|mapping|rollover|data_stream|open|close)\b"
)

logger = logging.getLogger(__name__)


class Router:
    def __init__(self, config: Config, upstream: Upstream) -> None:
        self._upstream = upstream
        self._catalog = Catalog(config.policies)
        self._tally = Tally()

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            return await self._route(request)
        except UpstreamError as error:
            logger.warning("%s", error)
            return error_response(error.status, "upstream_error", str(error))
        except BodyTooLargeError as error:
            return error_response(413, "body_too_large", str(error))

    async def _route(self, request: web.BaseRequest) -> web.StreamResponse:
        target = request.raw_path
        if not target.startswith("/"):
            return error_response(400, "bad_request", "The request's target must be a path.")
        if target.startswith(HEALTH_PATH) and request.method in ("GET", "HEAD"):
            return json_response(200, {"status": "ok", "searches": self._tally.counts})
        await _invite_body(request)
        address = search_address(request.method, target) if self._catalog.policies else None
        if address:
            return await self._search(request, address)
        if request.method in ("GET", "HEAD") or not _CHANGES_INDICES.match(target):
            return await relay(self._upstream, request)
        try:
            return await relay(self._upstream, request)
        finally:
            self._catalog.forget()

    async def _search(self, request: web.BaseRequest, address: Address) -> web.StreamResponse:
        caller = Caller(self._upstream, end_to_end(request.headers))
        is_single = address.endpoint is Endpoint.SEARCH
        # Otherwise the body can name the indices, in a batch's headers or as a point in time.
        if is_single and address.target:
            subject = Subject.of(address.target, address.params)
            if await self._catalog.coverage(caller, subject) is None:
                return await relay(self._upstream, request)
        incoming = await read_incoming(request, caller, address)
        if incoming is None:
            return await relay(self._upstream, request)
        serve = serve_search if is_single else serve_batch
        return await serve(incoming, self._catalog, self._tally)


async def _invite_body(request: web.BaseRequest) -> None:
    expects = request.headers.get(hdrs.EXPECT, "").lower() == "100-continue"
    if expects and request.version >= HttpVersion11:
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        request.writer.output_size = 0  # or aiohttp would take the response to have begun
