"""The log as a file that several processes append to, set aside under a dated name when full."""

import asyncio
import fcntl
import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from io import FileIO
from pathlib import Path

from esfair.evidence.log.writer import SinkError

_STAMP = "%Y%m%dT%H%M%S%fZ"
_STAMP_PATTERN = "[0-9]{8}T[0-9]{12}Z"

logger = logging.getLogger(__name__)


class LogFile:
    def __init__(self, path: Path, max_size: int, keep: int | None = None) -> None:
        self._path = path
        self._max_size = max_size
        self._keep = keep

    async def write(self, lines: Sequence[bytes]) -> int:
        try:
            await asyncio.to_thread(self.append, b"".join(lines))
        except OSError as error:
            raise SinkError(f"{self._path}: {error.strerror}") from error
        return 0

    def append(self, data: bytes) -> None:
        """Add whole lines, all or none. Raises OSError."""
        while True:
            with self._locked() as file:
                size = file.seek(0, os.SEEK_END)
                if not size or size + len(data) <= self._max_size:
                    return _append(file, size, data)
                self._rotate()

    @contextmanager
    def _locked(self) -> Iterator[FileIO]:
        """The file that has the name now: another process may rotate it while this one waits."""
        while True:
            with FileIO(self._path, "a+", opener=partial(os.open, mode=0o640)) as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                if _is_at(file, self._path):
                    yield file
                    return

    def _rotate(self) -> None:
        path = self._path
        path.rename(path.with_stem(f"{path.stem}-{datetime.now(UTC):{_STAMP}}"))
        for oldest in rotated_files(path)[: -self._keep] if self._keep else ():
            oldest.unlink(missing_ok=True)
            logger.info("An old decision log is deleted, as `keep` asks", extra={"file": oldest})


def rotated_files(path: Path) -> list[Path]:
    """The earlier parts of the log at `path`, oldest first."""
    name = re.compile(f"{re.escape(path.stem)}-{_STAMP_PATTERN}{re.escape(path.suffix)}")
    return sorted(other for other in path.parent.iterdir() if name.fullmatch(other.name))


def _is_at(file: FileIO, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    except FileNotFoundError:
        return False


def _append(file: FileIO, size: int, data: bytes) -> None:
    if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
        data = b"\n" + data  # a writer was killed halfway, and its stump must not spoil our line
    try:
        while data:
            data = data[file.write(data) :]
        os.fsync(file.fileno())
    except OSError:
        with suppress(OSError):
            file.truncate(size)  # or trying again would store some records twice
        raise
