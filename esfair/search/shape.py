"""The window's shape: every hit's score and groups, without the hits themselves."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
from msgspec import Raw

from esfair.search import codec
from esfair.search.attributes import Row
from esfair.search.codec import Members
from esfair.search.decision import scores_of
from esfair.search.exchange import Exchange
from esfair.search.follow_up import doc_values_only, hits_only
from esfair.search.group_queries import Query, all_of, any_of
from esfair.search.job import Job
from esfair.search.listing import Listing, fetch_counted, fetch_listing, full_request
from esfair.search.lookup import IndexChangedError, identity


class _BareHit(msgspec.Struct, gc=False):
    index: str = msgspec.field(name="_index")
    score: float = msgspec.field(name="_score")
    fields: Raw = Raw()


_BARE_HITS = msgspec.json.Decoder(list[_BareHit])


@dataclass(slots=True)
class Shape:
    scores: list[float]
    rows: list[Row]

    def confirm(self, job: Job, listing: Listing, positions: Sequence[int]) -> None:
        """Raises IndexChangedError unless the listing's hits fit these plain positions."""
        if (
            listing.response.is_partial
            or max(positions, default=-1) >= len(self.rows)
            or listing.rows != [self.rows[position] for position in positions]
            or scores_of(job, listing.hits) != [self.scores[position] for position in positions]
        ):
            raise IndexChangedError


def fetch_shape(job: Job, *, is_first: bool) -> Exchange[Shape]:
    reader = job.reader
    fetch = doc_values_only(full_request(job, 0, job.window), reader.doc_value_fields)
    response = yield from fetch_counted(job, fetch, is_first=is_first)
    try:
        hits = codec.decode(response.ranking["hits"], _BARE_HITS)
    except ValueError:
        raise IndexChangedError from None  # a search pipeline has rewritten them
    if response.is_partial or len(hits) > job.window:
        raise IndexChangedError
    row_from_fields = reader.row_from_fields
    rows = [row_from_fields(bytes(hit.fields)) for hit in hits]
    rows = job.coverage.blank_outsiders(rows, [hit.index for hit in hits])
    return Shape([hit.score for hit in hits], rows)


def fetch_lifted(
    job: Job, shape: Shape, held: dict[int, Members], page: list[int]
) -> Exchange[None]:
    """Add to `held` the hits of the page that it lacks, however deep they lie.

    Rescorers nearly always keep each group in order, so these are the best few of their groups, and
    a post filter on those groups brings them to the top.
    """
    missing = [position for position in page if position not in held]
    if not missing:
        return
    kinds = {_kind(shape.rows[position]) for position in missing}
    positions = [p for p, row in enumerate(shape.rows[: max(missing) + 1]) if _kind(row) in kinds]
    fetch = hits_only(full_request(job, 0, len(positions)))
    own_filter = [fetch.body["post_filter"]] if "post_filter" in fetch.body else []
    fetch.body["post_filter"] = all_of([*own_filter, any_of([_query(job, k) for k in kinds])])
    listing = yield from fetch_listing(job, fetch, is_first=False)
    shape.confirm(job, listing, positions)
    for position, hit in zip(positions, listing.hits, strict=True):
        if identity(held.setdefault(position, hit)) != identity(hit):
            raise IndexChangedError
    if len({identity(hit) for hit in held.values()}) < len(held):
        raise IndexChangedError


def _kind(row: Row) -> tuple[bool, ...]:
    return tuple(map(bool, row))


def _query(job: Job, kind: tuple[bool, ...]) -> Query:
    clauses: dict[str, list[Query]] = {"filter": [], "must_not": []}
    for name, is_member in zip(job.policy.groups, kind, strict=True):
        clauses["filter" if is_member else "must_not"].append(job.reader.group_query(name))
    return {"bool": clauses}
