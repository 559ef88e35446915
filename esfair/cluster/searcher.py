"""Run a search's steps against the cluster, keeping the slow ones off the event loop."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from esfair.cluster.caller import Caller
from esfair.cluster.catalog import Catalog, Subject
from esfair.policy.policy import Policy
from esfair.search.coverage import Coverage
from esfair.search.exchange import OWN_REQUEST, Answer, Exchange, Fetch
from esfair.search.flow import Reply, fair_search, plain_search
from esfair.search.outcome import Outcome
from esfair.search.reasons import LeftPlainError
from esfair.search.request import Search

T = TypeVar("T")
Send = Callable[[Fetch], Awaitable[Answer]]

# Each of these takes about a millisecond; below them, changing threads costs more than it saves.
LARGE_REQUEST_BYTES = 32 * 1024
LARGE_ANSWER_BYTES = 256 * 1024


class Searcher:
    """One search by one caller, over a channel that `send` stands for."""

    def __init__(self, catalog: Catalog, caller: Caller, send: Send) -> None:
        self._catalog = catalog
        self._caller = caller
        self._send = send
        self._own: Answer | None = None
        self._began = time.monotonic()

    async def coverage(self, subject: Subject) -> Coverage | None:
        return await self._catalog.coverage(self._caller, subject)

    async def fair(self, search: Search, subject: Subject, coverage: Coverage) -> Reply:
        reply = await self._fair(search, coverage)
        if reply.outcome is None or not reply.outcome.suggests_stale_mapping:
            return reply
        current = await self._catalog.coverage(self._caller, subject, since=self._began)
        if current is None:
            return await self.untouched()
        return reply if current.is_same_as(coverage) else await self._fair(search, current)

    async def plain(self, policy: Policy, why: LeftPlainError) -> Reply:
        return await self._run(plain_search(Outcome(policy, left_plain=why)), is_slow=False)

    async def untouched(self) -> Reply:
        own = await self._fetch(OWN_REQUEST)
        return Reply(own.status, own.data, None)

    async def _fair(self, search: Search, coverage: Coverage) -> Reply:
        policy = coverage.policy
        is_slow = sum(map(len, search.body.values())) > LARGE_REQUEST_BYTES
        is_slow = is_slow or policy.rescorer.is_slow(policy.k, policy.window, len(policy.groups))
        exchange = fair_search(search, coverage, self._catalog.planners[policy.name], time.time())
        return await self._run(exchange, is_slow=is_slow)

    async def _run(self, exchange: Exchange[Reply], *, is_slow: bool) -> Reply:
        answer: Answer | None = None
        while True:
            step = await off_loop_if(is_slow, _advance, exchange, answer)
            if isinstance(step, Reply):
                return step
            answer = await self._fetch(step)
            is_slow = is_slow or len(answer.data) > LARGE_ANSWER_BYTES

    async def _fetch(self, fetch: Fetch) -> Answer:
        if fetch is not OWN_REQUEST:
            return await self._send(fetch)
        if self._own is None:
            self._own = await self._send(fetch)
        return self._own


async def off_loop_if(is_slow: bool, work: Callable[..., T], *arguments: object) -> T:
    return await asyncio.to_thread(work, *arguments) if is_slow else work(*arguments)


def _advance(exchange: Exchange[Reply], answer: Answer | None) -> Fetch | Reply:
    try:
        return next(exchange) if answer is None else exchange.send(answer)
    except StopIteration as finished:
        reply: Reply = finished.value
        return reply
