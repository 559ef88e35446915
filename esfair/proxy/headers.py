"""Which headers cross the proxy, and the ones that it adds."""

from aiohttp import hdrs
from multidict import CIMultiDictProxy, istr

from esfair.cluster.upstream import Headers

OUTCOME = istr("X-Esfair-Outcome")
REASON = istr("X-Esfair-Reason")
VIEWER = istr("X-Esfair-Viewer")

# These describe one connection, not the message (RFC 9110, section 7.6.1).
_HOP_BY_HOP = frozenset(
    {"connection", "keep-alive", "proxy-connection", "proxy-authenticate", "proxy-authorization"}
    | {"te", "trailer", "transfer-encoding", "upgrade", "expect", "host"}
)


def end_to_end(received: CIMultiDictProxy[str]) -> Headers:
    """A copy to send on, with repeated headers kept."""
    headers = received.copy()
    for name in received:
        if name.lower() in _HOP_BY_HOP:
            headers.popall(name, None)
    for listed in received.getall(hdrs.CONNECTION, ()):
        for name in listed.split(","):
            headers.popall(name.strip(), None)
    return headers
