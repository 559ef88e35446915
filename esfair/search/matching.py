"""Count groups among a search's matches, for `shares: matching` and the log, leaving no trace."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec import Raw

from esfair.rescorers.base import Matches
from esfair.search import codec
from esfair.search.attributes import Row
from esfair.search.bodies import unreadable
from esfair.search.job import Job
from esfair.search.responses import Response

_NAME = "esfair_matching"


@dataclass(slots=True)
class CountedMatches(Matches):
    """With the decision log's counts, kept apart from `members` so that they sway no response."""

    headcounts: dict[str, tuple[int, int]] = field(default_factory=dict)  # members and unknowns


def add_counts(job: Job, body: dict[str, Any], counts: Raw) -> None:
    if "profile" in body and not job.reader.needed_counts:
        return  # a profile would show the log's counts, and the log must change no response
    key = "aggregations" if "aggregations" in body else "aggs"
    # Aggregations ignore the post filter, but the pool that hits are drawn from does not.
    pool: object = job.search.body.get("post_filter", {"match_all": {}})
    try:
        own = codec.decode(body.get(key, b"{}"), codec.MEMBERS)
    except ValueError as error:
        raise unreadable(f"its `{key}` is not an object") from error
    body[key] = {**own, _NAME: {"filter": pool, "aggs": counts}}


def take_counts(job: Job, response: Response) -> Matches:
    aggregations = codec.decode(response.members.get("aggregations", b"{}"), codec.MEMBERS)
    # `typed_keys` puts each aggregation's type before its name.
    ours = aggregations.pop(_NAME, None) or aggregations.pop(f"filter#{_NAME}", None)
    if aggregations:
        response.members["aggregations"] = codec.raw(aggregations)
    else:
        response.members.pop("aggregations", None)
    names = job.policy.counted_groups
    if ours is None:  # no shard was searched
        return Matches(0, dict.fromkeys(names, 0))
    pool = codec.value_of(ours)
    total, members = pool["doc_count"], dict(zip(names, _counts(pool, "groups"), strict=True))
    if response.is_partial:
        return Matches(total, members)
    sides = _counts(pool, "sides")
    headcounts = {
        name: (inside, total - inside - outside)
        for name, inside, outside in zip(job.reader.sides, sides[::2], sides[1::2], strict=False)
    }
    return CountedMatches(total, members, headcounts)


def _counts(pool: dict[str, Any], name: str) -> list[int]:
    found = pool.get(name) or pool.get(f"filters#{name}") or {"buckets": ()}
    return [bucket["doc_count"] for bucket in found["buckets"]]


def among(job: Job, rows: Sequence[Row]) -> Matches:
    columns = enumerate(job.policy.groups)
    return Matches(len(rows), {name: sum(bool(row[n]) for row in rows) for n, name in columns})
