"""`_search` and `_search/template`: one search, with one HTTP request for each fetch."""

from aiohttp import web

from esfair.cluster.catalog import Catalog, Subject
from esfair.cluster.node import PRODUCT
from esfair.cluster.searcher import Searcher
from esfair.cluster.upstream import Fetched
from esfair.proxy.incoming import Incoming
from esfair.proxy.reading import read_single
from esfair.proxy.unopened import leave_unopened, relay_uncovered
from esfair.search import codec
from esfair.search.exchange import OWN_REQUEST, Answer, Fetch
from esfair.search.outcome import Outcome
from esfair.search.reasons import NEVER_REJECTED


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
            # OpenSearch, unlike Elasticsearch, ends a template's response with its status.
            is_template = self._incoming.address.is_template
            if is_template and fetched.status == 200 and PRODUCT not in fetched.headers:
                fetched.data = codec.with_member(fetched.data, "status", 200)
        return Answer(fetched.status, fetched.data, fetched.seconds / fetched.rivals)


async def serve_search(incoming: Incoming, catalog: Catalog) -> web.StreamResponse:
    subject = coverage = None
    if incoming.address.target and not incoming.may_name_plugin():
        subject = Subject.of(incoming.address.target, incoming.params)
        if (coverage := await catalog.coverage(incoming.caller, subject)) is None:
            return await relay_uncovered(incoming, catalog, [subject])
    asked = await read_single(incoming)
    if asked.subject != subject:
        coverage = await catalog.coverage(incoming.caller, asked.subject)
    if coverage is None:
        return await relay_uncovered(incoming, catalog, [asked.subject])
    if not incoming.presentation.is_writable:
        return await leave_unopened(incoming, coverage.policy)

    channel = _Channel(incoming)
    reply = await Searcher(catalog, incoming.caller, channel.send).reply(asked, coverage)
    assert channel.shown is not None, "every reply rests on an answer"
    if reply.outcome is None:
        unreported = reply.unreported
        if channel.shown.is_oversized and unreported and _is_never_refused(unreported):
            return await incoming.relay(incoming.tally.marks([unreported]))
        return await incoming.pass_on(channel.shown)
    return await incoming.respond(reply.status, reply.data, channel.shown.headers, [reply.outcome])


def _is_never_refused(outcome: Outcome) -> bool:
    why = outcome.left_plain
    return not outcome.is_enforced or (why is not None and why.reason in NEVER_REJECTED)
