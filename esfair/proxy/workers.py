"""Keep several worker processes running until this one is told to stop."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_RESTART_DELAY_SECONDS = 0.2

logger = logging.getLogger(__name__)


def supervise(workers: Sequence[Callable[[], None]], on_started: Callable[[], None]) -> None:
    """Run each function in a process of its own, and again if that process dies."""
    running = [_start(worker) for worker in workers]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        on_started()
        while True:
            wait([process.sentinel for process in running])
            time.sleep(_RESTART_DELAY_SECONDS)
            for number, process in enumerate(running):
                if process.exitcode is not None:
                    logger.error("A worker ended with %s, and is replaced", process.exitcode)
                    running[number] = _start(workers[number])
    except KeyboardInterrupt:
        for stop_signal in _STOP_SIGNALS:
            signal.signal(stop_signal, signal.SIG_IGN)
        for process in running:
            process.terminate()
        for process in running:
            process.join()


def _start(worker: Callable[[], None]) -> BaseProcess:
    # Forking shares the tables that are already built, and the listening sockets.
    process = multiprocessing.get_context("fork").Process(target=_run, args=(worker, os.getpid()))
    process.start()
    return process


def _run(worker: Callable[[], None], supervisor: int) -> None:
    def stop_when_orphaned() -> None:
        while os.getppid() == supervisor:
            time.sleep(1)
        os.kill(os.getpid(), signal.SIGTERM)

    for stop_signal in _STOP_SIGNALS:
        signal.signal(stop_signal, signal.SIG_DFL)
    threading.Thread(target=stop_when_orphaned, daemon=True).start()
    worker()
