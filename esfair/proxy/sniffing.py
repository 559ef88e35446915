"""Clients that sniff for nodes are shown one: the proxy, at the address that they used."""

import re
from typing import Any

from aiohttp import hdrs, web

from esfair.proxy.incoming import Incoming
from esfair.search import codec

# /_nodes/http and /_nodes/FILTER/http, where the metric may be one of a list.
SNIFFING = re.compile(
    r"/_nodes(/(?!stats|usage)[^/?]+)?/([^/?]*(,|%2[cC]))?http((,|%2[cC])[^/?]*)?/?(\?|$)"
)
_MANAGER_ROLES = {"master", "cluster_manager"}


async def serve_sniffing(incoming: Incoming) -> web.StreamResponse:
    if not incoming.presentation.is_writable:
        return await incoming.relay()
    own = await incoming.send_own()
    if own.status != 200:
        return await incoming.pass_on(own)
    info = codec.value_of(own.data)
    nodes = sorted(info["nodes"].items(), key=lambda node: _only_manages(node[1].get("roles", [])))
    info["nodes"] = {name: _at(node, _own_address(incoming.request)) for name, node in nodes[:1]}
    count = len(info["nodes"])
    info["_nodes"] = {"total": count, "successful": count, "failed": 0}
    return await incoming.respond(200, codec.encode(info), own.headers, [])


def _only_manages(roles: list[str]) -> bool:
    """Clients leave out such a node. A role like `voting_only` makes no difference to them."""
    has_work = any(role.startswith(("data", "ingest")) for role in roles)
    return not has_work and not _MANAGER_ROLES.isdisjoint(roles)


def _at(node: dict[str, Any], address: str) -> dict[str, Any]:
    host = address.rpartition(":")[0]
    http = node.get("http", {}) | {"publish_address": address, "bound_address": [address]}
    return node | {"host": host, "ip": host, "http": http}


def _own_address(request: web.BaseRequest) -> str:
    """Behind a load balancer, only the client knows by what name the proxy is reached."""
    host = request.headers.get(hdrs.X_FORWARDED_HOST, request.host).partition(",")[0].strip()
    if re.search(r":[0-9]+$", host):
        return host
    scheme = request.headers.get(hdrs.X_FORWARDED_PROTO, request.scheme)
    return f"{host}:{443 if scheme == 'https' else 80}"
