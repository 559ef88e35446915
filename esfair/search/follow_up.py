"""Requests that need less than the client's own: no aggregations, or no documents at all."""

from esfair.search.exchange import Fetch
from esfair.search.visibility import SOURCE_PARAMS

_BESIDE_HITS = frozenset(
    {"aggs", "aggregations", "track_total_hits", "suggest"}
    | {"suggest_field", "suggest_text", "suggest_mode", "suggest_size"}
)
_ALL_BUT_RANKING = _BESIDE_HITS | (
    {*SOURCE_PARAMS, "fields", "docvalue_fields", "script_fields", "stored_fields"}
    | {"highlight", "explain", "version", "seq_no_primary_term"}
)


def hits_only(fetch: Fetch) -> Fetch:
    return _reduced(fetch, _BESIDE_HITS, {})


def ids_only(fetch: Fetch) -> Fetch:
    """Each hit's id, score and sort values."""
    return _reduced(fetch, _ALL_BUT_RANKING, {"_source": False})


def doc_values_only(fetch: Fetch, fields: list[str]) -> Fetch:
    """Not even ids: each would cost the cluster a read of the stored document."""
    return _reduced(fetch, _ALL_BUT_RANKING, {"stored_fields": "_none_", "docvalue_fields": fields})


def _reduced(fetch: Fetch, dropped: frozenset[str], added: dict[str, object]) -> Fetch:
    params = {name: value for name, value in fetch.params.items() if name not in dropped}
    body = {name: value for name, value in fetch.body.items() if name not in dropped}
    return Fetch(params, {**body, **added, "track_total_hits": False})
