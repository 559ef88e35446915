"""A request line read the way the cluster reads it: which endpoint, on what, with what options."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from urllib.parse import quote, unquote, unquote_plus


class Endpoint(Enum):
    SEARCH = auto()
    MULTI_SEARCH = auto()


_ENDPOINTS: dict[tuple[str, ...], Endpoint] = {
    ("_search",): Endpoint.SEARCH,
    ("_msearch",): Endpoint.MULTI_SEARCH,
}
_SEPARATOR = re.compile("[&;]")
_BROKEN_ESCAPE = re.compile("%(?![0-9a-fA-F]{2})")


@dataclass(slots=True)
class Address:
    endpoint: Endpoint
    prefix: str  # the path up to the endpoint, as the client wrote it
    target: str  # the index expression; empty for all indices
    params: dict[str, str]


def search_address(method: str, raw_target: str) -> Address | None:
    """The address of a request that can return a ranking, or None for any other request."""
    path, _, query = raw_target.partition("?")
    if method not in ("GET", "POST"):
        return None
    # The cluster splits before it decodes: date math holds %2F, and %5Fsearch is no endpoint.
    segments = path.rstrip("/").split("/")[1:]
    index = segments.pop(0) if segments and _names_indices(segments[0]) else ""
    endpoint = _ENDPOINTS.get(tuple(segments))
    if endpoint is None or _BROKEN_ESCAPE.search(raw_target.partition("#")[0]):
        return None  # the cluster refuses a broken escape
    params = read_params(query)
    target = unquote(index, errors="surrogateescape") if index else params.get("index", "")
    return Address(endpoint, f"/{index}" if index else "", target, params)


def read_params(query: str) -> dict[str, str]:
    """`;` separates as `&` does, and the last of a repeated name wins."""
    params = {}
    for pair in _SEPARATOR.split(query.partition("#")[0]):
        name, _, value = pair.lstrip("=").partition("=")
        if name:
            params[unquote_plus(name)] = unquote_plus(value, errors="surrogateescape")
    return params


def write_address(path: str, params: Mapping[str, str]) -> str:
    query = "&".join([f"{escape(name)}={escape(value)}" for name, value in params.items()])
    return f"{path}?{query}" if query else path


def escape(text: str) -> str:
    if text.isascii() and text.replace("_", "a").isalnum():
        return text
    # Escaping no more than is needed keeps long lines under the cluster's limit.
    return quote(text, safe="*,:()!@", errors="surrogateescape")


def _names_indices(segment: str) -> bool:
    # /_scripts/_search stores a script of that name.
    return bool(segment) and (not segment.startswith("_") or segment == "_all")
