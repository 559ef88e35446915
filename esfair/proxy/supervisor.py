"""Keep the workers running and up to date, until this process is told to stop."""

import logging
import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from esfair.policy.config import Config
from esfair.proxy.metrics import Metrics
from esfair.proxy.reloading import PolicyFile

_TICK_SECONDS = 0.25
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_GRACE_SECONDS = 2

# Given its number, the settings, and a pipe that brings later ones and ends with the supervisor.
Work = Callable[[int, Config, Connection], None]

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class _Worker:
    process: BaseProcess
    pipe: Connection


class Supervisor:
    def __init__(self, file: PolicyFile, work: Work, metrics: Metrics) -> None:
        self._file = file
        self._work = work
        self._metrics = metrics
        self._workers: dict[int, _Worker] = {}
        self._signals: set[int] = set()

    def start(self) -> None:
        for number in (*_STOP_SIGNALS, signal.SIGHUP):
            signal.signal(number, lambda received, _: self._signals.add(received))
        for slot in range(self._file.config.workers):
            self._start_worker(slot)

    def watch(self) -> None:
        """Returns on SIGTERM or SIGINT."""
        while self._signals.isdisjoint(_STOP_SIGNALS):
            self._replace_the_dead()
            if signal.SIGHUP in self._signals or self._file.has_changed():
                self._signals.discard(signal.SIGHUP)
                self._reload()
            time.sleep(_TICK_SECONDS)

    def stop(self) -> None:
        for worker in self._workers.values():
            worker.pipe.close()
        deadline = time.monotonic() + self._file.config.limits.drain_timeout + _GRACE_SECONDS
        for worker in self._workers.values():
            wait([worker.process.sentinel], max(deadline - time.monotonic(), 0))
            worker.process.kill()
            worker.process.join()

    def _replace_the_dead(self) -> None:
        for slot, worker in list(self._workers.items()):
            if (status := worker.process.exitcode) is not None:
                logger.error("A worker died, and is replaced", extra={"status": status})
                self._metrics.worker_restart()
                worker.pipe.close()
                self._start_worker(slot)

    def _reload(self) -> None:
        succeeded = self._file.reload()
        if succeeded:
            for worker in self._workers.values():
                with suppress(OSError):  # it has died, and its replacement starts up to date
                    worker.pipe.send(self._file.config)
        self._metrics.reload(succeeded=succeeded)

    def _start_worker(self, slot: int) -> None:
        # Forking shares the tables that are already built, and the listening sockets.
        context = multiprocessing.get_context("fork")
        theirs, ours = context.Pipe(duplex=False)
        process = context.Process(target=self._run_worker, args=(slot, theirs))
        self._workers[slot] = _Worker(process, ours)
        with theirs:
            process.start()

    def _run_worker(self, slot: int, pipe: Connection) -> None:
        # A terminal signals the whole group, but only the supervisor decides.
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        for worker in self._workers.values():
            worker.pipe.close()
        self._metrics.become(f"worker{slot}")
        self._work(slot, self._file.config, pipe)
        os._exit(0)  # a rescorer that ran out of time may still hold a thread
