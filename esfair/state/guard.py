"""Keep a store's trouble from spreading: a time limit on each step, and a pause after a failure."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from esfair.search.ledger_steps import Found, Read, Store, StoreError, Write
from esfair.state.terms import BUDGET_SECONDS

T = TypeVar("T")
Step = TypeVar("Step", Read, Write)

PAUSE_SECONDS = 1.0

logger = logging.getLogger(__name__)


class GuardedStore:
    """While the store is failing, one step in each pause tries it and the others fail at once."""

    def __init__(self, store: Store, name: str) -> None:
        self._store = store
        self._name = name
        self._paused_until: float | None = None
        self._failing: type[Read | Write] | None = None

    async def read(self, step: Read) -> Found:
        return await self._guarded(self._store.read, step)

    async def write(self, step: Write) -> bytes:
        return await self._guarded(self._store.write, step)

    async def close(self) -> None:
        await self._store.close()

    async def _guarded(self, perform: Callable[[Step], Awaitable[T]], step: Step) -> T:
        is_trial = self._paused_until is not None
        if self._paused_until is not None:
            if time.monotonic() < self._paused_until:
                raise StoreError("it failed a moment ago")
            self._paused_until = time.monotonic() + PAUSE_SECONDS
        try:
            result = await in_time(perform(step))
        except StoreError as error:
            if self._failing is None:
                logger.warning("The ledger at %s is unavailable: %s", self._name, error)
            self._failing = self._failing or type(step)
            self._paused_until = time.monotonic() + PAUSE_SECONDS
            raise
        if is_trial:
            self._paused_until = None
        # A replica or a full server still answers reads, which is no recovery.
        if self._paused_until is None and self._failing in (Read, type(step)):
            logger.info("The ledger at %s is available again", self._name)
            self._failing = None
        return result


async def in_time(step: Awaitable[T]) -> T:
    try:
        async with asyncio.timeout(BUDGET_SECONDS):
            return await step
    except TimeoutError:
        raise StoreError(f"it gave no answer in {BUDGET_SECONDS:g} s") from None
