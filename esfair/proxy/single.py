"""`_search`: one search, with one HTTP request for each fetch."""

from aiohttp import web

from esfair.cluster.catalog import Catalog, Subject
from esfair.cluster.searcher import LARGE_REQUEST_BYTES, Searcher, off_loop_if
from esfair.cluster.upstream import Fetched
from esfair.proxy.headers import VIEWER
from esfair.proxy.incoming import Incoming
from esfair.proxy.tally import Tally
from esfair.proxy.unopened import leave_unopened
from esfair.search import codec
from esfair.search.bodies import read_body, syntax_of
from esfair.search.exchange import OWN_REQUEST, Answer, Fetch
from esfair.search.reasons import SkippedError
from esfair.search.request import Search


class _Channel:
    def __init__(self, incoming: Incoming) -> None:
        self._incoming = incoming
        self.shown: Fetched | None = None  # the answer whose headers the client gets

    async def send(self, fetch: Fetch) -> Answer:
        if fetch is OWN_REQUEST:
            fetched = self.shown = await self._incoming.send_own()
        else:
            body = codec.encode(fetch.body)
            fetched = await self._incoming.send_rewritten("_search", fetch.params, body)
            if self.shown is None and fetched.status == 200:
                self.shown = fetched
        return Answer(fetched.status, fetched.data, fetched.seconds)


async def serve_search(incoming: Incoming, catalog: Catalog, tally: Tally) -> web.StreamResponse:
    channel = _Channel(incoming)
    searcher = Searcher(catalog, incoming.caller, channel.send)
    subject = Subject.of(incoming.address.target, incoming.params)
    search: Search | SkippedError
    try:
        search = await _read_search(incoming)
        if pit_id := search.pit_id():
            subject = Subject.of("", {}, pit_id)
    except SkippedError as error:
        search = error

    coverage = await searcher.coverage(subject)
    if coverage is None:
        return await incoming.relay()
    if not incoming.presentation.is_writable:
        return await leave_unopened(incoming, coverage.policy, tally)
    if isinstance(search, SkippedError):
        reply = await searcher.plain(coverage.policy, search)
    else:
        reply = await searcher.fair(search, subject, coverage)

    assert channel.shown is not None, "every reply rests on an answer"
    if reply.outcome is None:
        return await incoming.pass_on(channel.shown)
    tally.count(reply.outcome)
    return await incoming.respond(reply.status, reply.data, channel.shown.headers, [reply.outcome])


async def _read_search(incoming: Incoming) -> Search:
    data = await incoming.body()
    is_slow = len(data) > LARGE_REQUEST_BYTES or syntax_of(incoming.media_type) == "yaml"
    body = await off_loop_if(is_slow, read_body, data, incoming.media_type)
    return Search(incoming.params, body, incoming.request.headers.get(VIEWER))
