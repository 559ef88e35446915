"""`_msearch`: each item takes the path of a single search, and their fetches travel together."""

from collections.abc import Sequence
from functools import partial

from aiohttp import web

from esfair.cluster.caller import JSON
from esfair.cluster.catalog import Catalog, Subject
from esfair.cluster.searcher import LARGE_ANSWER_BYTES, LARGE_REQUEST_BYTES, Searcher, off_loop_if
from esfair.cluster.upstream import Fetched
from esfair.proxy.batcher import Batcher, Round
from esfair.proxy.headers import VIEWER
from esfair.proxy.incoming import Incoming
from esfair.proxy.tally import Tally
from esfair.proxy.unopened import leave_unopened
from esfair.search.batches import Item, join_response, read_items, split_response
from esfair.search.bodies import read_body, syntax_of, unreadable
from esfair.search.codec import Members
from esfair.search.coverage import Coverage
from esfair.search.exchange import OWN_REQUEST, Answer
from esfair.search.flow import Reply
from esfair.search.reasons import Reason, SkippedError
from esfair.search.request import Search


class _RefusedError(Exception):
    """The cluster refuses the client's own batch as a whole."""

    def __init__(self, own: Fetched) -> None:
        self.own = own


class _Channel:
    def __init__(self, incoming: Incoming, items: Sequence[Item]) -> None:
        self._incoming = incoming
        self._items = items
        self._own: list[Answer] | None = None
        self.shown: tuple[Fetched, Members] | None = None  # gives the response's headers and `took`

    async def send_round(self, fetches: Round) -> list[Answer]:
        if self._own is None or any(fetch is not OWN_REQUEST for _, fetch in fetches):
            body = b"".join([self._items[number].lines(fetch) for number, fetch in fetches])
            fetched = await self._incoming.send_rewritten("_msearch", self._incoming.params, body)
            if fetched.status == 200:
                return await self._split(fetched)
            rewrite_failure = Answer(fetched.status, fetched.data)
        # One bad item fails a whole batch. Only the client's own tells whose fault that is.
        if self._own is None:
            own = await self._incoming.send_own()
            if own.status != 200:
                raise _RefusedError(own)
            self._own = await self._split(own)
        return [self._own[n] if fetch is OWN_REQUEST else rewrite_failure for n, fetch in fetches]

    async def _split(self, fetched: Fetched) -> list[Answer]:
        is_slow = len(fetched.data) > LARGE_ANSWER_BYTES
        members, answers = await off_loop_if(is_slow, split_response, fetched.data, fetched.seconds)
        self.shown = self.shown or (fetched, members)
        return answers


async def serve_batch(incoming: Incoming, catalog: Catalog, tally: Tally) -> web.StreamResponse:
    try:
        items, searches = await _read_batch(incoming)
    except SkippedError as error:
        # Its items may name any index, so the batch is in doubt if any policy is.
        everything = await catalog.coverage(incoming.caller, Subject(""))
        policy = everything.policy if everything else next(iter(catalog.policies.values()))
        return await leave_unopened(incoming, policy, tally, error)

    subjects = [_subject(item, search) for item, search in zip(items, searches, strict=True)]
    coverages = {s: await catalog.coverage(incoming.caller, s) for s in dict.fromkeys(subjects)}
    first_covered = next(filter(None, coverages.values()), None)
    if first_covered is None:
        return await incoming.relay()
    if not incoming.presentation.is_writable:
        return await leave_unopened(incoming, first_covered.policy, tally)

    channel = _Channel(incoming, items)
    batcher = Batcher(channel.send_round)
    searchers = [
        Searcher(catalog, incoming.caller, partial(batcher.send, n)) for n in range(len(items))
    ]
    work = zip(searchers, searches, subjects, strict=True)
    try:
        replies = await batcher.run([_reply(*item, coverages[item[2]]) for item in work])
    except _RefusedError as refused:
        return await incoming.pass_on(refused.own)

    assert channel.shown is not None, "every reply rests on an answer"
    fetched, members = channel.shown
    outcomes = [reply.outcome for reply in replies if reply.outcome]
    for outcome in outcomes:
        tally.count(outcome)
    data = join_response(members, [reply.data for reply in replies])
    return await incoming.respond(200, data, fetched.headers, outcomes)


async def _reply(
    searcher: Searcher, search: Search | SkippedError, subject: Subject, coverage: Coverage | None
) -> Reply:
    if coverage is None:
        return await searcher.untouched()
    if isinstance(search, SkippedError):
        return await searcher.plain(coverage.policy, search)
    return await searcher.fair(search, subject, coverage)


async def _read_batch(incoming: Incoming) -> tuple[list[Item], list[Search | SkippedError]]:
    data = await incoming.body()
    if data and syntax_of(incoming.media_type) != "json":
        raise SkippedError(Reason.BINARY_FORMAT, "esfair reads only JSON batches.")
    viewer = incoming.request.headers.get(VIEWER)

    def read() -> tuple[list[Item], list[Search | SkippedError]]:
        items = read_items(data, incoming.address)
        return items, [_read_search(item, viewer) for item in items]

    return await off_loop_if(len(data) > LARGE_REQUEST_BYTES, read)


def _read_search(item: Item, viewer: str | None) -> Search | SkippedError:
    if not item.body_line.strip():
        return unreadable("its body is empty")
    try:
        search = Search(item.params, read_body(item.body_line, JSON), viewer)
        search.pit_id()
    except SkippedError as error:
        return error
    return search


def _subject(item: Item, search: Search | SkippedError) -> Subject:
    pit_id = search.pit_id() if isinstance(search, Search) else None
    return Subject.of("", {}, pit_id) if pit_id else Subject.of(item.target, item.params)
