"""Start the proxy: take the addresses, and run the workers until told to stop."""

import logging
import resource
import socket
import tempfile
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection

import uvloop

from esfair.policy.config import Config, Listen
from esfair.proxy.metrics import Metrics
from esfair.proxy.reloading import PolicyFile, revisions
from esfair.proxy.sockets import open_listeners, url_of
from esfair.proxy.supervisor import Supervisor
from esfair.proxy.worker import Worker

logger = logging.getLogger(__name__)


class StartError(Exception):
    """The proxy cannot start, for a reason that its operator can mend."""


def run(file: PolicyFile) -> None:
    config = file.config
    _allow_many_connections()
    with ExitStack() as stack:
        listeners = _listen("listen", config.listen, config.workers)
        admin = _listen("admin", config.admin, 1)[0] if config.admin else None
        metrics = _shared_metrics(stack) if admin else Metrics()

        async def serve(slot: int, config: Config, updates: Connection) -> None:
            for other in set(listeners) - {listeners[slot]}:
                other.close()
            await Worker(config, metrics).serve(listeners[slot], admin, updates)

        supervisor = Supervisor(file, lambda *given: uvloop.run(serve(*given)), metrics)
        stack.callback(supervisor.stop)
        # New connections are refused while the workers drain, not left to wait.
        for listener in listeners:
            stack.enter_context(listener)
        supervisor.start()
        logger.info("The proxy has started", extra={"revisions": revisions(config)})
        if config.admin and admin:
            print(f"esfair admin on {url_of(config.admin, admin)}")
        print(f"esfair listening on {url_of(config.listen, listeners[0])}", flush=True)
        supervisor.watch()
    logger.info("The proxy has stopped")


def _listen(key: str, listen: Listen, count: int) -> list[socket.socket]:
    try:
        return open_listeners(listen, count)
    except OSError as error:
        raise StartError(
            f"Cannot listen on {listen.host}:{listen.port}: {error.strerror}. Change `{key}`."
        ) from error


def _shared_metrics(stack: ExitStack) -> Metrics:
    from esfair.proxy.prometheus import PrometheusMetrics

    return PrometheusMetrics(stack.enter_context(tempfile.TemporaryDirectory(prefix="esfair-")))


def _allow_many_connections() -> None:
    """Each request takes two sockets, and the usual soft limit is 1,024."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):  # macOS refuses "unlimited"
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
