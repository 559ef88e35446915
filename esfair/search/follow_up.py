"""Requests that need less than the client's own: no aggregations, or no documents at all."""

from esfair.search.exchange import Fetch
from esfair.search.group_queries import Query, all_of
from esfair.search.visibility import SOURCE_PARAMS

_BESIDE_HITS = frozenset(
    {"aggs", "aggregations", "track_total_hits", "suggest"}
    | {"suggest_field", "suggest_text", "suggest_mode", "suggest_size"}
)
_IN_EACH_HIT = frozenset(
    {*SOURCE_PARAMS, "fields", "docvalue_fields", "script_fields", "stored_fields"}
    | {"highlight", "explain", "version", "seq_no_primary_term"}
)


def hits_only(fetch: Fetch) -> Fetch:
    return _reduced(fetch, _BESIDE_HITS, {"track_total_hits": False})


def with_only(fetch: Fetch, wanted: dict[str, object]) -> Fetch:
    """The same search, whose hits hold their rank and what `wanted` asks for."""
    return _reduced(fetch, _IN_EACH_HIT, wanted)


def ids_only(fetch: Fetch) -> Fetch:
    """Each hit's id, score and sort values."""
    return hits_only(with_only(fetch, {"_source": False}))


def narrowed(fetch: Fetch, condition: Query) -> Fetch:
    """Only the hits that meet the condition, each just as it was."""
    narrow = hits_only(fetch)
    body = narrow.body
    if "q" in narrow.params or "explain" in narrow.params or "explain" in body:
        # `q` replaces the body's query, and an explanation would show the filter.
        own = [body["post_filter"]] if "post_filter" in body else []
        body["post_filter"] = all_of([*own, condition])
    else:
        # Unlike a post filter, this spares the cluster from scoring every other match.
        body["query"] = {
            "bool": {"must": body.get("query", {"match_all": {}}), "filter": condition}
        }
    return narrow


def _reduced(fetch: Fetch, dropped: frozenset[str], added: dict[str, object]) -> Fetch:
    params = {name: value for name, value in fetch.params.items() if name not in dropped}
    body = {name: value for name, value in fetch.body.items() if name not in dropped}
    return Fetch(params, body | added)
