"""The window's shape: what the rescorer reads of every hit, without the hits themselves."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
from msgspec import Raw

from esfair.search import codec
from esfair.search.attributes import Row
from esfair.search.codec import Members
from esfair.search.decision import scores_of
from esfair.search.exchange import Exchange
from esfair.search.follow_up import hits_only, narrowed, with_only
from esfair.search.job import Job
from esfair.search.listing import Listing, fetch_counted, fetch_listing, full_request
from esfair.search.lookup import IndexChangedError, identity
from esfair.search.responses import Response

_NUMBERING = "seq_no_primary_term"


class _BareHit(msgspec.Struct, gc=False):
    index: str = msgspec.field(name="_index")
    score: float = msgspec.field(name="_score")
    number: int = msgspec.field(name="_seq_no")
    fields: Raw = Raw()


_BARE_HITS = msgspec.json.Decoder(list[_BareHit])


@dataclass(slots=True)
class Shape:
    response: Response
    scores: list[float]
    rows: list[Row]
    # Sequence numbers stand in for ids, each of which would cost the cluster a read of the stored
    # document. Every write gives a document a new one, and other shards use the same ones.
    numbers: list[int]

    def confirm(self, job: Job, listing: Listing, positions: Sequence[int]) -> None:
        """Raises IndexChangedError unless the listing's hits fit these plain positions."""
        if (
            listing.response.is_partial
            or max(positions, default=-1) >= len(self.rows)
            or listing.rows != [self.rows[position] for position in positions]
            or scores_of(job, listing.hits) != [self.scores[position] for position in positions]
            or any(
                "_seq_no" in hit and int(hit["_seq_no"]) != self.numbers[position]
                for hit, position in zip(listing.hits, positions, strict=True)
            )
        ):
            raise IndexChangedError


def fetch_shape(job: Job, first: Response | None = None) -> Exchange[Shape]:
    """Unless a `first` response has them, it also brings totals, aggregations and suggestions."""
    reader, rescorer = job.reader, job.policy.rescorer
    wanted: dict[str, object] = {"docvalue_fields": reader.doc_value_fields, _NUMBERING: True}
    if rescorer.reads_documents:
        wanted["_source"] = rescorer.feature_fields() or False
    else:
        wanted["stored_fields"] = "_none_"
    fetch = with_only(full_request(job, 0, job.window), wanted)
    fetch = hits_only(fetch) if first else fetch
    response = yield from fetch_counted(job, fetch, is_first=not first)
    try:
        hits = codec.decode(response.ranking["hits"], _BARE_HITS)
    except ValueError:
        # A search pipeline has rewritten them, or the index keeps no sequence numbers.
        raise IndexChangedError from None
    # Only the total can tell a short list from one that an index's pipeline has cut.
    is_whole = len(hits) == job.window or (first or response).total() == len(hits) < job.window
    if response.is_partial or not is_whole:
        raise IndexChangedError
    row_from_fields = reader.row_from_fields
    rows = [row_from_fields(bytes(hit.fields)) for hit in hits]
    rows = job.coverage.blank_outsiders(rows, [hit.index for hit in hits])
    return Shape(response, [hit.score for hit in hits], rows, [hit.number for hit in hits])


def fetch_places(
    job: Job, shape: Shape, wanted: Sequence[int], held: dict[int, Members]
) -> Exchange[Response]:
    """Add to `held` the hits at some plain positions, however deep they lie."""
    last = max(wanted)
    if shape.scores[last + 1 : last + 2] == [shape.scores[last]]:
        # Should a hit vanish, one from further down could share its number and pass for it. The
        # next hit would then come first, and give that away.
        last += 1
    numbers = {shape.numbers[position] for position in (*wanted, last)}
    positions = [p for p, number in enumerate(shape.numbers[: last + 1]) if number in numbers]
    fetch = narrowed(full_request(job, 0, len(positions)), {"terms": {"_seq_no": sorted(numbers)}})
    adds_numbers = not job.search.mentions(frozenset({_NUMBERING}))
    if adds_numbers:
        fetch.body[_NUMBERING] = True
    listing = yield from fetch_listing(job, fetch, is_first=False)
    shape.confirm(job, listing, positions)
    for position, hit in zip(positions, listing.hits, strict=True):
        if adds_numbers:
            hit.pop("_seq_no", None)
            hit.pop("_primary_term", None)
        if identity(held.setdefault(position, hit)) != identity(hit):
            raise IndexChangedError
    if len({identity(hit) for hit in held.values()}) < len(held):
        raise IndexChangedError
    return listing.response
