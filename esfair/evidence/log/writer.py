"""The queue between searches and the log. A search only ever appends to it."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Protocol

import msgspec

from esfair.evidence.log.hashing import Hasher
from esfair.evidence.log.recording import query_text, record_of
from esfair.search.outcome import Outcome

QUEUE_BYTES = 16 * 2**20
_BATCH_BYTES = 2**20
_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 4.0

logger = logging.getLogger(__name__)


class SinkError(Exception):
    """Nothing is lost by trying again. The message holds no credentials and no record."""


class Sink(Protocol):
    async def write(self, lines: Sequence[bytes]) -> int:
        """Store the lines, and say how many were refused for good. Raises SinkError.

        After an error the same lines are given again, and none of them may be stored twice.
        """


class LogWriter:
    def __init__(
        self,
        sink: Sink,
        hasher: Hasher,
        count: Callable[[str, int], None],
        *,
        with_query_text: bool = False,
    ) -> None:
        """`count` is told what became of how many records."""
        self._sink = sink
        self._hasher = hasher
        self._count = count
        self._with_query_text = with_query_text
        self._queue: deque[bytes] = deque()
        self._batch: list[bytes] = []
        self._queued_bytes = 0
        self._dropped = 0  # since the last warning
        self._closing = asyncio.Event()
        self._task = asyncio.create_task(self._run())

    def add(self, outcome: Outcome) -> None:
        """Never waits and never raises."""
        if self._queued_bytes >= QUEUE_BYTES:
            self._dropped += 1
            self._count("dropped", 1)
            return
        try:
            record = record_of(outcome, datetime.now(UTC), self._hasher)
            if self._with_query_text and outcome.job:
                record.query_text = query_text(outcome.job)
            line = msgspec.json.encode(record) + b"\n"
        except Exception:
            logger.exception("A decision could not be recorded")
            self._count("dropped", 1)
            return
        self._queue.append(line)
        self._queued_bytes += len(line)

    async def close(self, seconds: float) -> None:
        """Write what is queued, for at most this long."""
        self._closing.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._task, seconds)
        if left := len(self._batch) + len(self._queue):
            self._count("dropped", left)
            self._dropped += left
        self._report_drops()

    async def _run(self) -> None:
        while not self._closing.is_set() or self._queue:
            await self._pause(_PAUSE_SECONDS)
            while self._queue:
                is_backlog = self._queued_bytes > _BATCH_BYTES
                await self._write_batch()
                if not is_backlog:
                    break

    async def _pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._closing.wait(), seconds)

    async def _write_batch(self) -> None:
        size = 0
        while self._queue and size < _BATCH_BYTES:
            self._batch.append(self._queue.popleft())
            size += len(self._batch[-1])
        refused = await self._insist()
        self._count("written", len(self._batch) - refused)
        self._count("dropped", refused)
        self._dropped += refused
        self._queued_bytes -= size
        self._batch = []
        self._report_drops()

    async def _insist(self) -> int:
        pause = 0.0
        while True:
            try:
                return await self._sink.write(self._batch)
            except SinkError as error:
                if not pause:
                    logger.warning(
                        "The decision log cannot be written", extra={"cause": str(error)}
                    )
                    self._count("delayed", len(self._batch))
            await asyncio.sleep(_PAUSE_SECONDS)
            await self._pause(pause)
            pause = min(2 * pause + _PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS)

    def _report_drops(self) -> None:
        if self._dropped:
            logger.warning("Decision records were lost", extra={"records": self._dropped})
            self._dropped = 0
