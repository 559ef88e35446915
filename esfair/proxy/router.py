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
from esfair.proxy.plugin_tables import TABLES, PluginTables
from esfair.proxy.relay import relay
from esfair.proxy.responses import error_response, json_response
from esfair.proxy.single import serve_search
from esfair.proxy.sniffing import SNIFFING, serve_sniffing
from esfair.proxy.tally import Tally
from esfair.proxy.unopened import serve_uncovered_api
from esfair.search.address import Address, Endpoint, read_params, search_address
from esfair.search.bodies import BodyTooLargeError
from esfair.search.plugin import PluginError

HEALTH_PATH = "/_esfair/health"
# Creating or deleting an index, and the calls that change what a name points to or maps.
_CHANGES_INDICES = re.compile(
    r"/[^/_?][^/?]*/?(\?|$)|(/[^/?]*)?/_(alias|aliases|mapping|rollover|data_stream|open|close)\b"
)
_SERVERS = {
    Endpoint.SEARCH: serve_search,
    Endpoint.TEMPLATE: serve_search,
    Endpoint.BATCH: serve_batch,
    Endpoint.TEMPLATE_BATCH: serve_batch,
    Endpoint.UNCOVERED: serve_uncovered_api,
}

logger = logging.getLogger(__name__)


class Router:
    def __init__(self, config: Config, upstream: Upstream) -> None:
        self._upstream = upstream
        self._catalog = Catalog(config.policies)
        self._tally = Tally()
        self._tables = PluginTables()

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            return await self._route(request)
        except UpstreamError as error:
            logger.warning("%s", error)
            return error_response(error.status, "upstream_error", str(error))
        except BodyTooLargeError as error:
            return error_response(413, "body_too_large", str(error))
        except PluginError as error:
            return error_response(400, "bad_request", str(error))

    async def _route(self, request: web.BaseRequest) -> web.StreamResponse:
        method, target = request.method, request.raw_path
        if not target.startswith("/"):
            return error_response(400, "bad_request", "The request's target must be a path.")
        if target.partition("?")[0] == HEALTH_PATH and method in ("GET", "HEAD"):
            return json_response(200, {"status": "ok", "searches": self._tally.counts})
        await _invite_body(request)
        caller = Caller(self._upstream, end_to_end(request.headers))
        if address := search_address(method, target):
            return await self._search(request, caller, address)
        if path := TABLES.match(target):
            return await self._tables.serve(caller, method, path)
        if method == "GET" and SNIFFING.match(target):
            address = Address(Endpoint.UNCOVERED, "", "", read_params(target.partition("?")[2]))
            if incoming := await read_incoming(request, caller, self._tally, address):
                return await serve_sniffing(incoming)
        try:
            return await relay(request, caller, target)
        finally:
            if method not in ("GET", "HEAD") and _CHANGES_INDICES.match(target):
                self._catalog.forget()

    async def _search(
        self, request: web.BaseRequest, caller: Caller, address: Address
    ) -> web.StreamResponse:
        incoming = None
        try:
            incoming = await read_incoming(request, caller, self._tally, address)
            if incoming:
                return await _SERVERS[address.endpoint](incoming, self._catalog)
        except BodyTooLargeError:
            # It may still pass if none of it is lost, and its path shows that no policy applies.
            is_whole = incoming or request.content_length
            if not is_whole or address.is_batch or not address.target:
                raise
            if await self._catalog.coverage(caller, Subject.of(address.target, address.params)):
                raise
        return await (incoming.relay() if incoming else relay(request, caller, request.raw_path))


async def _invite_body(request: web.BaseRequest) -> None:
    expects = request.headers.get(hdrs.EXPECT, "").lower() == "100-continue"
    if expects and request.version >= HttpVersion11:
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        request.writer.output_size = 0  # or aiohttp would take the response to have begun
