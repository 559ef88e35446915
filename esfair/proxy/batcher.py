"""Many searches advancing in step, with one `_msearch` for each round of their fetches."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from typing import Any, TypeVar

from esfair.search.exchange import Answer, Fetch

T = TypeVar("T")
Round = list[tuple[int, Fetch]]  # each fetch with the number of the item that wants it


class Batcher:
    def __init__(self, send_round: Callable[[Round], Awaitable[Mapping[int, Answer]]]) -> None:
        self._send_round = send_round
        self._waiting: dict[int, tuple[Fetch, asyncio.Future[Answer]]] = {}
        self._running = 0
        self._all_paused = asyncio.Event()

    async def send(self, item: int, fetch: Fetch) -> Answer:
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._waiting[item] = fetch, answer
        self._pause()
        return await answer

    async def run(self, searches: Sequence[Coroutine[Any, Any, T]]) -> list[T]:
        tasks = [asyncio.create_task(search) for search in searches]
        for task in tasks:
            task.add_done_callback(self._pause)
        self._running = len(tasks)
        try:
            while self._running:
                await self._all_paused.wait()
                self._all_paused.clear()
                await self._flush()
            return await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    async def _flush(self) -> None:
        waiting, self._waiting = sorted(self._waiting.items()), {}
        if waiting:
            answers = await self._send_round([(item, fetch) for item, (fetch, _) in waiting])
            self._running = len(waiting)
            for item, (_, future) in waiting:
                future.set_result(answers[item])

    def _pause(self, _: object = None) -> None:
        self._running -= 1
        if not self._running:
            self._all_paused.set()
