"""Which headers cross the proxy, and the ones that it adds."""

from aiohttp import hdrs
from multidict import CIMultiDictProxy, MultiMapping, istr

from esfair.cluster.node import Headers

OUTCOME = istr("X-Esfair-Outcome")
REASON = istr("X-Esfair-Reason")
VIEWER = istr("X-Esfair-Viewer")

SIGNED_REQUEST = (
    "A SigV4 signature covers the host and the body, and esfair has to change both. Send unsigned "
    "requests to esfair, and put a signing proxy between it and the cluster."
)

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


def is_signed(headers: MultiMapping[str]) -> bool:
    return headers.get(hdrs.AUTHORIZATION, "").startswith("AWS4-")


def for_client(sent: MultiMapping[str], status: int, received: CIMultiDictProxy[str]) -> Headers:
    """The headers of the cluster's answer to a request with the headers `sent`."""
    headers = end_to_end(received)
    if status == 403 and is_signed(sent):
        headers.add(hdrs.WARNING, f'299 esfair "{SIGNED_REQUEST}"')
    return headers
