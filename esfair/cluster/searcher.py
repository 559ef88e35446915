"""Run a search's steps against the cluster, keeping the slow ones off the event loop."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from esfair.cluster.caller import Caller
from esfair.cluster.catalog import Catalog, Subject
from esfair.cluster.node import PRODUCT
from esfair.policy.policy import Policy
from esfair.search.coverage import Coverage
from esfair.search.exchange import OWN_REQUEST, Answer, Exchange, Fetch
from esfair.search.flow import Reply, charged, fair_search, plain_search
from esfair.search.ledger_steps import Found, Read, StoreError, Write
from esfair.search.outcome import Outcome
from esfair.search.reasons import FailedError, LeftPlainError, Reason
from esfair.search.request import Search
from esfair.search.rollout import is_enforced
from esfair.search.templates import rendered_search

T = TypeVar("T")
Send = Callable[[Fetch], Awaitable[Answer]]

# Each of these takes about a millisecond; below them, changing threads costs more than it saves.
LARGE_REQUEST_BYTES = 32 * 1024
LARGE_ANSWER_BYTES = 256 * 1024
# Work that ran out of time cannot be stopped, so it must not fill the threads that others use.
_RANKING_THREADS = ThreadPoolExecutor(4, "ranking")


@dataclass(slots=True)
class Asked:
    """One search of a request: what it is on, and the search or why it cannot be read."""

    subject: Subject
    search: Search | LeftPlainError
    is_template: bool = False


class Searcher:
    """One search by one caller, over a channel that `send` stands for."""

    def __init__(self, catalog: Catalog, caller: Caller, send: Send) -> None:
        self._catalog = catalog
        self._caller = caller
        self._send = send
        self._own: Answer | None = None
        self._began = time.monotonic()

    async def reply(self, asked: Asked, coverage: Coverage | None) -> Reply:
        if coverage and asked.is_template and isinstance(asked.search, Search):
            asked = await self._rendered(asked, asked.search)
            coverage = await self._catalog.coverage(self._caller, asked.subject)
        if coverage is None:
            return await self._untouched()
        if isinstance(asked.search, LeftPlainError):
            return await self._plain(coverage.policy, None, asked.search)

        try:
            reply = await self._current(asked.subject, asked.search, coverage)
            if reply.outcome and (policy := reply.outcome.policy).rescorer.keeps_ledger:
                # No budget: a page that has been charged must be served.
                return await self._run(charged(reply), policy.is_slow, math.inf)
            return reply
        except StoreError:
            lost = FailedError(Reason.STORE_UNAVAILABLE, "The ledger is unavailable; see the log.")
            return await self._plain(coverage.policy, asked.search, lost)

    async def _current(self, subject: Subject, search: Search, coverage: Coverage) -> Reply:
        """The fair reply, made again if the indices turn out to have changed."""
        reply = await self._fair(search, coverage)
        if reply.outcome is None or not reply.outcome.suggests_stale_mapping:
            return reply
        current = await self._catalog.coverage(self._caller, subject, since=self._began)
        if current is None:
            return await self._untouched()
        return reply if current.is_same_as(coverage) else await self._fair(search, current)

    async def _rendered(self, asked: Asked, template: Search) -> Asked:
        """Paging hides inside a template, so the cluster is asked to spell the search out."""
        answer = await self._caller.ask("", "_render/template", body=template.body)
        try:
            rendering = Answer(answer.status, answer.data)
            search = rendered_search(template, rendering, PRODUCT in answer.headers)
            return Asked(Subject.of(asked.subject.target, template.params, search), search)
        except LeftPlainError as error:
            return Asked(asked.subject, error)

    async def _untouched(self) -> Reply:
        own = await self._fetch(OWN_REQUEST)
        return Reply(own.status, own.data, None)

    async def _fair(self, search: Search, coverage: Coverage) -> Reply:
        policy = coverage.policy
        is_slow = sum(map(len, search.body.values())) > LARGE_REQUEST_BYTES
        is_slow = is_slow or policy.is_slow
        is_slow = is_slow or bool(search.requested)  # its table may not be built yet
        exchange = fair_search(search, coverage, self._catalog.planners[policy.name], time.time())
        try:
            return await self._run(exchange, is_slow, policy.time_budget)
        except TimeoutError:
            late = FailedError(Reason.OUT_OF_TIME, "Reordering took longer than `time_budget`.")
            return await self._plain(policy, search, late)

    async def _plain(self, policy: Policy, search: Search | None, why: LeftPlainError) -> Reply:
        outcome = Outcome(policy, is_enforced(policy, search), left_plain=why)
        return await self._run(plain_search(outcome), False, None)

    async def _run(self, exchange: Exchange[Reply], is_slow: bool, budget: float | None) -> Reply:
        """Raises TimeoutError once the steps, without their fetches, have used up the budget."""
        answer: Answer | Found | bytes | None = None
        while True:
            if is_slow and budget is not None:
                began = time.monotonic()
                work = asyncio.wrap_future(_RANKING_THREADS.submit(_advance, exchange, answer))
                step = await asyncio.wait_for(work, budget)
                budget -= time.monotonic() - began
            else:
                step = _advance(exchange, answer)
            if isinstance(step, Reply):
                return step
            if isinstance(step, Fetch):
                answer = await self._fetch(step)
                is_slow = is_slow or len(answer.data) > LARGE_ANSWER_BYTES
            else:
                answer = await self._consult_ledger(step)

    async def _consult_ledger(self, step: Read | Write) -> Found | bytes:
        store = self._catalog.store
        return await (store.read(step) if isinstance(step, Read) else store.write(step))

    async def _fetch(self, fetch: Fetch) -> Answer:
        if fetch is not OWN_REQUEST:
            return await self._send(fetch)
        if self._own is None:
            self._own = await self._send(fetch)
        return self._own


async def off_loop_if(is_slow: bool, work: Callable[..., T], *arguments: object) -> T:
    return await asyncio.to_thread(work, *arguments) if is_slow else work(*arguments)


def _advance(exchange: Exchange[Reply], answer: object) -> Fetch | Read | Write | Reply:
    try:
        return next(exchange) if answer is None else exchange.send(answer)
    except StopIteration as finished:
        reply: Reply = finished.value
        return reply
