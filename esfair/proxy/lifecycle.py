"""Start the proxy: build what can be built ahead, take the address, and serve."""

import socket
import sys

import uvloop

from esfair.policy.config import Config, Listen
from esfair.proxy.server import BACKLOG, serve


class StartError(Exception):
    """The proxy cannot start, for a reason that its operator can mend."""


def run(config: Config) -> None:
    for policy in config.policies.values():
        policy.rescorer.prepare(policy.k)
    listener = _listen(config.listen)
    url = _url(config.listen, listener)
    try:
        uvloop.run(
            serve(config, listener, lambda: print(f"esfair listening on {url}", file=sys.stderr))
        )
    except OSError as error:
        raise StartError(f"Cannot load a certificate or key: {error}") from error


def _listen(listen: Listen) -> socket.socket:
    family = socket.AF_INET6 if ":" in listen.host else socket.AF_INET
    try:
        return socket.create_server(listen.address, family=family, backlog=BACKLOG)
    except OSError as error:
        raise StartError(
            f"Cannot listen on {listen.host}:{listen.port}: {error.strerror}. Change `listen`."
        ) from error


def _url(listen: Listen, listener: socket.socket) -> str:
    host = f"[{listen.host}]" if ":" in listen.host else listen.host
    return f"{'https' if listen.cert_file else 'http'}://{host}:{listener.getsockname()[1]}"
