"""Start the proxy: build what can be built ahead, take the address, and run the workers."""

import socket
import sys
from functools import partial

import uvloop

from esfair.cluster.node import client_tls
from esfair.policy.config import Config, Listen
from esfair.proxy.server import BACKLOG, serve, server_tls
from esfair.proxy.workers import supervise


class StartError(Exception):
    """The proxy cannot start, for a reason that its operator can mend."""


def run(config: Config) -> None:
    _check_certificates(config)
    for policy in config.policies.values():
        policy.rescorer.prepare(policy.k)
    listeners = _listen(config.listen, config.workers)
    announce = partial(
        print, f"esfair listening on {_url(config.listen, listeners[0])}", file=sys.stderr
    )
    if config.workers == 1:
        uvloop.run(serve(config, listeners[0], announce))
    else:
        workers = [partial(_work, config, listener) for listener in listeners]
        supervise(workers, announce)


def _work(config: Config, listener: socket.socket) -> None:
    uvloop.run(serve(config, listener, lambda: None))


def _check_certificates(config: Config) -> None:
    for key, load in (
        ("upstream", partial(client_tls, config.upstream)),
        ("listen", partial(server_tls, config.listen)),
    ):
        try:
            load()
        except OSError as error:
            raise StartError(f"Cannot load the certificate files of `{key}`: {error}") from error


def _listen(listen: Listen, count: int) -> list[socket.socket]:
    """A socket for each worker. Sharing one would give nearly every connection to one worker."""
    family = socket.AF_INET6 if ":" in listen.host else socket.AF_INET
    bind = partial(socket.create_server, family=family, backlog=BACKLOG)
    try:
        first = bind(listen.address)
        if count == 1 or sys.platform != "linux":  # only Linux spreads connections over sockets
            return [first] * count
        # Binding alone first has shown that no other esfair shares the port.
        with first:
            address = first.getsockname()
        return [bind(address, reuse_port=True) for _ in range(count)]
    except OSError as error:
        raise StartError(
            f"Cannot listen on {listen.host}:{listen.port}: {error.strerror}. Change `listen`."
        ) from error


def _url(listen: Listen, listener: socket.socket) -> str:
    host = f"[{listen.host}]" if ":" in listen.host else listen.host
    return f"{'https' if listen.cert_file else 'http'}://{host}:{listener.getsockname()[1]}"
