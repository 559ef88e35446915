"""`_msearch`: each item takes the path of a single search, and their fetches travel together."""

from collections.abc import Sequence
from functools import partial

from aiohttp import web

from esfair.cluster.catalog import Catalog
from esfair.cluster.searcher import LARGE_ANSWER_BYTES, Searcher, off_loop_if
from esfair.cluster.upstream import Fetched
from esfair.proxy.batcher import Batcher, Round
from esfair.proxy.incoming import Incoming
from esfair.proxy.reading import read_batch
from esfair.proxy.unopened import leave_unopened, relay_uncovered, strictest_policy
from esfair.search.batches import Item, join_response, split_response
from esfair.search.codec import Members
from esfair.search.exchange import OWN_REQUEST, Answer
from esfair.search.reasons import FailedError, Reason, SkippedError

_TOO_LARGE = FailedError(Reason.REWRITE_FAILED, "The response is too large to hold.")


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

    async def send_round(self, fetches: Round) -> dict[int, Answer]:
        if not self._incoming.address.is_template:
            return await self._send("_msearch", fetches)
        own = [entry for entry in fetches if entry[1] is OWN_REQUEST]
        rendered = [entry for entry in fetches if entry[1] is not OWN_REQUEST]
        return await self._send("_msearch", rendered) | await self._send("_msearch/template", own)

    async def _send(self, endpoint: str, fetches: Round) -> dict[int, Answer]:
        if not fetches:
            return {}
        body = b"".join([self._items[number].lines(fetch) for number, fetch in fetches])
        fetched = await self._incoming.send_rewritten(endpoint, self._incoming.params, body)
        if fetched.status == 200:
            numbers = [number for number, _ in fetches]
            return dict(zip(numbers, await self._split(fetched), strict=True))
        # One bad item fails a whole batch. Only the client's own tells whose fault that is.
        if self._own is None:
            own = await self._incoming.send_own()
            if own.status != 200:
                raise _RefusedError(own)
            self._own = await self._split(own)
        failure = Answer(fetched.status, fetched.data)
        return {n: self._own[n] if fetch is OWN_REQUEST else failure for n, fetch in fetches}

    async def _split(self, fetched: Fetched) -> list[Answer]:
        is_slow = len(fetched.data) > LARGE_ANSWER_BYTES
        seconds = fetched.seconds / fetched.rivals
        members, answers = await off_loop_if(is_slow, split_response, fetched.data, seconds)
        self.shown = self.shown or (fetched, members)
        return answers


async def serve_batch(incoming: Incoming, catalog: Catalog, most_items: int) -> web.StreamResponse:
    caller = incoming.caller
    try:
        batch = await read_batch(incoming, most_items)
    except SkippedError as error:
        # Its items may name any index, so it is in doubt under every policy.
        policy = strictest_policy(catalog.policies.values())
        return await (leave_unopened(incoming, policy, error) if policy else incoming.relay())

    subjects = dict.fromkeys(asked.subject for asked in batch.asked)
    coverages = {subject: await catalog.coverage(caller, subject) for subject in subjects}
    policy = strictest_policy(coverage.policy for coverage in coverages.values() if coverage)
    if policy is None:
        return await relay_uncovered(incoming, catalog, subjects)
    if not incoming.presentation.is_writable:
        return await leave_unopened(incoming, policy)

    channel = _Channel(incoming, batch.items)
    batcher = Batcher(channel.send_round)
    searches = [
        Searcher(catalog, caller, partial(batcher.send, n)).reply(asked, coverages[asked.subject])
        for n, asked in enumerate(batch.asked)
    ]
    try:
        replies = await batcher.run(searches)
    except _RefusedError as refused:
        if refused.own.is_oversized and not any(
            c and c.policy.mode == "enforce" for c in coverages.values()
        ):
            return await leave_unopened(incoming, policy, _TOO_LARGE)
        return await incoming.pass_on(refused.own)

    assert channel.shown is not None, "every reply rests on an answer"
    fetched, members = channel.shown
    data = join_response(members, [reply.data for reply in replies])
    outcomes = [reply.outcome for reply in replies if reply.outcome]
    return await incoming.respond(200, data, fetched.headers, outcomes)
