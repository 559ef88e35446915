"""The addresses that the proxy listens on, and their certificates."""

import socket
import ssl
import sys
from functools import partial

from esfair.policy.config import Listen

BACKLOG = 1024


def open_listeners(listen: Listen, count: int) -> list[socket.socket]:
    """A socket for each worker. Sharing one would give nearly every connection to one worker."""
    family = socket.AF_INET6 if ":" in listen.host else socket.AF_INET
    bind = partial(socket.create_server, family=family, backlog=BACKLOG)
    first = bind(listen.address)
    if count == 1 or sys.platform != "linux":  # only Linux spreads connections over sockets
        return [first] * count
    # Binding alone first has shown that no other esfair shares the port.
    with first:
        address = first.getsockname()
    return [bind(address, reuse_port=True) for _ in range(count)]


def url_of(listen: Listen, listener: socket.socket) -> str:
    host = f"[{listen.host}]" if ":" in listen.host else listen.host
    return f"{'https' if listen.cert_file else 'http'}://{host}:{listener.getsockname()[1]}"


def server_tls(
    listen: Listen | None, context: ssl.SSLContext | None = None
) -> ssl.SSLContext | None:
    """Given a context, renews its certificate. Raises OSError."""
    if listen is None or listen.cert_file is None:
        return None
    context = context or ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(listen.cert_file, listen.key_file)
    return context
