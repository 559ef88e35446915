"""A request line read the way the cluster reads it: which endpoint, on what, with what options."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from urllib.parse import quote, unquote, unquote_plus


class Endpoint(Enum):
    SEARCH = auto()
    BATCH = auto()
    TEMPLATE = auto()
    TEMPLATE_BATCH = auto()
    UNCOVERED = auto()  # returns rankings in a form that esfair does not reorder


_ENDPOINTS: dict[tuple[str, ...], Endpoint] = {
    ("_search",): Endpoint.SEARCH,
    ("_msearch",): Endpoint.BATCH,
    ("_search", "template"): Endpoint.TEMPLATE,
    ("_msearch", "template"): Endpoint.TEMPLATE_BATCH,
    ("_async_search",): Endpoint.UNCOVERED,
    ("_knn_search",): Endpoint.UNCOVERED,
    ("_eql", "search"): Endpoint.UNCOVERED,
    ("_fleet", "_fleet_search"): Endpoint.UNCOVERED,
    ("_fleet", "_fleet_msearch"): Endpoint.UNCOVERED,
    ("_sql",): Endpoint.UNCOVERED,
    ("_query",): Endpoint.UNCOVERED,
    ("_query", "async"): Endpoint.UNCOVERED,
} | {
    (family, plugin): Endpoint.UNCOVERED
    for family in ("_plugins", "_opendistro")
    for plugin in ("_asynchronous_search", "_sql", "_ppl")
}
_SEPARATOR = re.compile("[&;]")
_BROKEN_ESCAPE = re.compile("%(?![0-9a-fA-F]{2})")


@dataclass(slots=True)
class Address:
    endpoint: Endpoint
    prefix: str  # the path up to the endpoint, as the client wrote it
    target: str  # the index expression; empty for all indices
    params: dict[str, str]

    @property
    def is_batch(self) -> bool:
        return self.endpoint in (Endpoint.BATCH, Endpoint.TEMPLATE_BATCH)

    @property
    def is_template(self) -> bool:
        return self.endpoint in (Endpoint.TEMPLATE, Endpoint.TEMPLATE_BATCH)


def search_address(method: str, raw_target: str) -> Address | None:
    """The address of a request that can return a ranking, or None for any other request."""
    path, _, query = raw_target.partition("?")
    if method not in ("GET", "POST"):
        return None
    # The cluster splits before it decodes: date math holds %2F, and %5Fsearch is no endpoint.
    segments = path.rstrip("/").split("/")[1:]
    index = segments.pop(0) if segments and _names_indices(segments[0]) else ""
    endpoint = _ENDPOINTS.get(tuple(segments))
    if endpoint is None and segments[-1:] == ["_search"]:
        # Elasticsearch's search applications, and the typed form that it keeps for old clients.
        is_typed = bool(index) and len(segments) == 2 and segments[0][:1] not in ("", "_")
        if is_typed or segments[:2] == ["_application", "search_application"]:
            endpoint = Endpoint.UNCOVERED
    has_escapes = "%" in raw_target
    if endpoint is None or (has_escapes and _BROKEN_ESCAPE.search(raw_target.partition("#")[0])):
        return None  # the cluster refuses a broken escape
    params = read_params(query)
    name = unquote(index, errors="surrogateescape") if has_escapes else index
    target = name or params.get("index", "")
    return Address(endpoint, f"/{index}" if index else "", target, params)


def read_params(query: str) -> dict[str, str]:
    """`;` separates as `&` does, and the last of a repeated name wins."""
    params = {}
    for pair in _SEPARATOR.split(query.partition("#")[0]) if query else ():
        name, _, value = pair.lstrip("=").partition("=")
        if name:
            params[unquote_plus(name)] = unquote_plus(value, errors="surrogateescape")
    return params


def write_address(path: str, params: Mapping[str, str]) -> str:
    query = "&".join([f"{_in_query(name)}={_in_query(value)}" for name, value in params.items()])
    return f"{path}?{query}" if query else path


def _in_query(text: str) -> str:
    if text.isascii() and text.replace("_", "a").isalnum():
        return text
    return escape(text).replace("%20", "+")


def escape(text: str) -> str:
    # Escaping no more than is needed keeps long lines under the cluster's limit.
    return quote(text, safe="*,:()!@", errors="surrogateescape")


def _names_indices(segment: str) -> bool:
    # /_scripts/_search stores a script of that name.
    return bool(segment) and (not segment.startswith("_") or segment == "_all")
