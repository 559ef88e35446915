"""`shares: matching`: count each group among a search's matches, and leave no trace of it."""

from collections.abc import Sequence
from typing import Any

from esfair.rescorers.base import Matches
from esfair.search import codec
from esfair.search.attributes import Row
from esfair.search.bodies import unreadable
from esfair.search.job import Job
from esfair.search.responses import Response

_NAME = "esfair_matching"


def add_counts(job: Job, body: dict[str, Any]) -> None:
    key = "aggregations" if "aggregations" in body else "aggs"
    # Aggregations ignore the post filter, but the pool that hits are drawn from does not.
    pool: object = job.search.body.get("post_filter", {"match_all": {}})
    try:
        own = codec.decode(body.get(key, b"{}"), codec.MEMBERS)
    except ValueError as error:
        raise unreadable(f"its `{key}` is not an object") from error
    body[key] = {**own, _NAME: {"filter": pool, "aggs": job.reader.matching_counts}}


def take_counts(job: Job, response: Response) -> Matches:
    aggregations = codec.decode(response.members.get("aggregations", b"{}"), codec.MEMBERS)
    # `typed_keys` puts each aggregation's type before its name.
    ours = aggregations.pop(_NAME, None) or aggregations.pop(f"filter#{_NAME}", None)
    if aggregations:
        response.members["aggregations"] = codec.raw(aggregations)
    else:
        response.members.pop("aggregations", None)
    names = job.policy.rescorer.matching_groups()
    if ours is None:  # no shard was searched
        return Matches(0, dict.fromkeys(names, 0))
    pool = codec.value_of(ours)
    buckets = (pool.get("groups") or pool["filters#groups"])["buckets"]
    members = [bucket["doc_count"] for bucket in buckets]
    return Matches(pool["doc_count"], dict(zip(names, members, strict=True)))


def among(job: Job, rows: Sequence[Row]) -> Matches:
    columns = enumerate(job.policy.groups)
    return Matches(len(rows), {name: sum(bool(row[n]) for row in rows) for n, name in columns})
