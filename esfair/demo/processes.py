"""Child processes that cannot outlive this one."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from pwd import struct_passwd
from typing import TypeVar

from esfair.demo.errors import DemoError

T = TypeVar("T")

POLL_SECONDS = 0.05
GRACE_SECONDS = 10
TAIL_LINES = 25


def log_tail(log: Path) -> str:
    lines = log.read_text(encoding="utf-8", errors="replace").splitlines()
    # Java's stack frames would crowd out the line that gives the cause.
    return "\n".join([line for line in lines if not line.startswith("\tat ")][-TAIL_LINES:])


@dataclass(frozen=True)
class Child:
    name: str
    process: subprocess.Popen[bytes]
    log: Path

    def output(self) -> str:
        return self.log.read_text(encoding="utf-8", errors="replace")

    def failure(self, problem: str) -> DemoError:
        return DemoError(f"{self.name} {problem}. Its log ends:\n{log_tail(self.log)}")

    def wait_for(self, probe: Callable[[], T | None], *, seconds: float) -> T:
        """Return the probe's first answer, unless the child ends or time runs out before it."""
        deadline = time.monotonic() + seconds
        while (answer := probe()) is None:
            if (status := self.process.poll()) is not None:
                raise self.failure(f"ended with status {status}")
            if time.monotonic() > deadline:
                raise self.failure(f"was not ready after {seconds:g} seconds")
            time.sleep(POLL_SECONDS)
        return answer


@contextmanager
def child_process(
    name: str,
    command: Sequence[str | Path],
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    user: struct_passwd | None = None,
) -> Iterator[Child]:
    """Run a command, with its output in a log, and end it and its descendants afterwards."""
    with (
        tempfile.NamedTemporaryFile(prefix="esfair-", suffix=".log") as log,
        _tethered_group() as group,
    ):
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=env,
            cwd=cwd,
            process_group=group,
            user=user.pw_uid if user else None,
            group=user.pw_gid if user else None,
            extra_groups=[] if user else None,
        )
        try:
            yield Child(name, process, Path(log.name))
        finally:
            _stop(process)


@contextmanager
def _tethered_group() -> Iterator[int]:
    """Make a process group whose leader kills it when our end of a pipe closes.

    The kernel closes that end however we die, so no signal handler is needed, and even
    SIGKILL leaves nothing running.
    """
    watch = ["/bin/sh", "-c", "read line; kill -s KILL 0"]
    with subprocess.Popen(watch, stdin=subprocess.PIPE, process_group=0) as leader:
        try:
            yield leader.pid
        finally:
            # Closing the pipe is not enough if a fork of ours still holds it open.
            os.killpg(leader.pid, signal.SIGKILL)


def _stop(process: subprocess.Popen[bytes]) -> None:
    try:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(GRACE_SECONDS)
    finally:
        process.kill()
        process.wait()
