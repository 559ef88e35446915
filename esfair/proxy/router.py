"""Decide what each request is, and hand it to the part that serves it."""

import re

from aiohttp import HttpVersion11, hdrs, web

from esfair.cluster.allowance import Allowance
from esfair.cluster.caller import Caller
from esfair.cluster.catalog import Catalog, Subject
from esfair.cluster.upstream import Upstream
from esfair.policy.config import Config
from esfair.proxy.headers import end_to_end
from esfair.proxy.incoming import Incoming, read_incoming
from esfair.proxy.multi import serve_batch
from esfair.proxy.plugin_tables import TABLES, PluginTables
from esfair.proxy.relay import relay
from esfair.proxy.responses import error_response
from esfair.proxy.single import serve_search
from esfair.proxy.sniffing import SNIFFING, serve_sniffing
from esfair.proxy.tally import Tally
from esfair.proxy.unopened import serve_uncovered_api
from esfair.search.address import Address, Endpoint, read_params, search_address
from esfair.search.limits import LimitError
from esfair.state.opening import store_for

# Creating or deleting an index, and the calls that change what a name points to or maps.
_CHANGES_INDICES = re.compile(
    r"/[^/_?][^/?]*/?(\?|$)|(/[^/?]*)?/_(alias|aliases|mapping|rollover|data_stream|open|close)\b"
)
_READS = ("GET", "HEAD")


class Router:
    """Serves requests under one version of the policy file."""

    def __init__(self, config: Config, upstream: Upstream, tally: Tally) -> None:
        self.config = config
        self.upstream = upstream
        self.in_flight = 0
        self.store = store_for(config)
        self._catalog = Catalog(config.policies, self.store)
        self._tally = tally
        self._tables = PluginTables()

    async def route(self, request: web.BaseRequest, allowance: Allowance) -> web.StreamResponse:
        method, target = request.method, request.raw_path
        if not target.startswith("/"):
            return error_response(400, "bad_request", "The request's target must be a path.")
        if hdrs.EXPECT in request.headers:
            await _invite_body(request)
        caller = Caller(self.upstream, end_to_end(request.headers))
        if address := search_address(method, target):
            return await self._search(request, caller, allowance, address)
        if path := TABLES.match(target):
            return await self._tables.serve(caller, method, path)
        if method == "GET" and SNIFFING.match(target):
            address = Address(Endpoint.UNCOVERED, "", "", read_params(target.partition("?")[2]))
            if incoming := await read_incoming(request, caller, allowance, self._tally, address):
                return await serve_sniffing(incoming)
        try:
            # Fetching a scroll's next page moves it on, even by GET.
            may_repeat = method in _READS and not target.startswith("/_search/scroll")
            return await relay(request, caller, target, may_repeat=may_repeat)
        finally:
            if method not in _READS and _CHANGES_INDICES.match(target):
                self._catalog.forget()

    async def _search(
        self, request: web.BaseRequest, caller: Caller, allowance: Allowance, address: Address
    ) -> web.StreamResponse:
        incoming = None
        try:
            incoming = await read_incoming(request, caller, allowance, self._tally, address)
            if incoming:
                return await self._serve(incoming)
        except LimitError:
            # It may still pass if none of it is lost, and its path shows that no policy applies.
            is_whole = incoming or hdrs.TRANSFER_ENCODING not in request.headers
            if not is_whole or address.is_batch or not address.target:
                raise
            if await self._catalog.coverage(caller, Subject.of(address.target, address.params)):
                raise
        return await (incoming.relay() if incoming else relay(request, caller, request.raw_path))

    async def _serve(self, incoming: Incoming) -> web.StreamResponse:
        if incoming.address.is_batch:
            return await serve_batch(incoming, self._catalog, self.config.limits.batch_items)
        if incoming.address.endpoint is Endpoint.UNCOVERED:
            return await serve_uncovered_api(incoming, self._catalog)
        return await serve_search(incoming, self._catalog)


async def _invite_body(request: web.BaseRequest) -> None:
    if request.headers[hdrs.EXPECT].lower() == "100-continue" and request.version >= HttpVersion11:
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        request.writer.output_size = 0  # or aiohttp would take the response to have begun
