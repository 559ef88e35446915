"""Requests that need less than the client's own: no aggregations, or no documents at all."""

from esfair.search.exchange import Fetch
from esfair.search.visibility import SOURCE_PARAMS

_BESIDE_HITS = frozenset(
    {"aggs", "aggregations", "suggest"}
    | {"suggest_field", "suggest_text", "suggest_mode", "suggest_size"}
)
_INSIDE_HITS = frozenset(
    {*SOURCE_PARAMS, "fields", "docvalue_fields", "script_fields", "stored_fields"}
    | {"highlight", "explain", "version", "seq_no_primary_term"}
)


def hits_only(fetch: Fetch) -> Fetch:
    return _without(fetch, _BESIDE_HITS)


def ids_only(fetch: Fetch) -> Fetch:
    """Each hit's id, score and sort values."""
    bare = _without(fetch, _BESIDE_HITS | _INSIDE_HITS)
    bare.body["_source"] = False
    return bare


def _without(fetch: Fetch, options: frozenset[str]) -> Fetch:
    return Fetch(
        {name: value for name, value in fetch.params.items() if name not in options},
        {name: value for name, value in fetch.body.items() if name not in options},
    )
