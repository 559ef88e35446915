"""Hits' attributes by id, for searches that cannot carry them along unseen."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from msgspec import Raw

from esfair.search import codec
from esfair.search.attributes import Row
from esfair.search.codec import Members
from esfair.search.exchange import Exchange, Fetch
from esfair.search.group_queries import Query, all_of, any_of, within
from esfair.search.job import Job
from esfair.search.reasons import FailedError, Reason, SkippedError
from esfair.search.responses import fetch_response

# These say which shards are searched. The other parameters belong to the client's query.
_ROUTING_PARAMS = frozenset(
    {"index", "preference", "routing", "ignore_unavailable", "ignore_throttled"}
    | {"expand_wildcards", "allow_no_indices"}
)

Identity = tuple[bytes, bytes, bytes]


class IndexChangedError(FailedError):
    """Two answers for one search disagree, so a refresh came between them."""

    def __init__(self) -> None:
        super().__init__(Reason.INDEX_CHANGED, "The index kept changing while it was being read.")


def identity(hit: Members) -> Identity:
    """One id can recur in another index, and in the same index under another routing."""
    return bytes(hit["_index"]), bytes(hit.get("_id", b"")), bytes(hit.get("_routing", b""))


def look_up_rows(job: Job, hits: Sequence[Members]) -> Exchange[list[Row]]:
    paths = [access.source_path for access in job.reader.from_source]
    wanted = {"_source": paths or False, "docvalue_fields": job.reader.doc_value_fields}
    found = yield from look_up(job, hits, wanted)
    returned = {name for hit in found for name in codec.value_of(hit.get("fields")) or ()}
    if returned.difference(job.reader.doc_value_fields):
        raise SkippedError(Reason.SEARCH_PIPELINE, "A search pipeline renames the hits' fields.")
    return [row_with_source(job, hit) for hit in found]


def look_up(job: Job, hits: Sequence[Members], wanted: dict[str, Any]) -> Exchange[list[Members]]:
    """The same hits in the same order, with the fields that `wanted` asks for."""
    if not hits:
        return []
    response = yield from fetch_response(_fetch(job, _these(hits), len(hits), wanted))
    found = {identity(hit): hit for hit in response.hits()}
    try:
        return [found[identity(hit)] for hit in hits]
    except KeyError:
        raise IndexChangedError from None


def row_with_source(job: Job, hit: Members) -> Row:
    fields, source = codec.value_of(hit.get("fields")), codec.value_of(hit.get("_source"))
    return job.reader.row(fields or {}, source or {})


def refuse_if_kept_out_of_source(job: Job, hits: Sequence[Members]) -> Exchange[None]:
    """Tell hits that lack a field from hits whose mapping keeps it out of `_source`."""
    present = [within(a, {"exists": {"field": a.field}}) for a in job.reader.from_source]
    query = all_of([_these(hits), any_of(present)])
    response = yield from fetch_response(_fetch(job, query, 1, {"_source": False}))
    if response.hits():
        names = ", ".join(f"`{access.field}`" for access in job.reader.from_source)
        raise FailedError(
            Reason.UNUSABLE_FIELD, f"The field {names} has no doc values and is not in `_source`."
        )


def _these(hits: Sequence[Members]) -> Query:
    ids = defaultdict(list)
    for index, hit_id, _ in map(identity, hits):
        ids[index].append(Raw(hit_id))
    return any_of(
        [
            all_of([{"term": {"_index": Raw(index)}}, {"ids": {"values": values}}])
            for index, values in ids.items()
        ]
    )


def _fetch(job: Job, query: Query, size: int, wanted: dict[str, Any]) -> Fetch:
    body = {"query": query, "size": size, **wanted}
    if "pit" in job.search.body:
        body["pit"] = job.search.body["pit"]
    return Fetch({name: job.params[name] for name in _ROUTING_PARAMS & job.params.keys()}, body)
