"""A stretch of the plain order: hits as the client asked for them, and the groups of each."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from msgspec import Raw

from esfair.search import codec, matching
from esfair.search.attributes import Row
from esfair.search.codec import Members
from esfair.search.documents import read_documents
from esfair.search.exchange import Exchange, Fetch
from esfair.search.job import Job
from esfair.search.lookup import look_up_rows, refuse_if_kept_out_of_source, row_with_source
from esfair.search.reasons import FailedError, Reason, SkippedError
from esfair.search.responses import Response, fetch_response
from esfair.search.visibility import Route, returns_whole_source


@dataclass(slots=True)
class Listing:
    response: Response
    hits: list[Members]  # still with the doc values that were added
    rows: list[Row]


def full_request(job: Job, start: int, size: int) -> Fetch:
    """The client's own search, for another stretch of hits."""
    body: dict[str, Any] = {**job.search.body, "from": start, "size": size}
    body.pop("search_after", None)
    if job.route is Route.ADD:
        own = job.search.member("docvalue_fields")
        added = job.reader.doc_value_fields
        # Anything but a list is left for the cluster to refuse.
        if own is None or isinstance(own, list):
            body["docvalue_fields"] = [*(own or ()), *added]
    return Fetch(job.params, body)


def fetch_listing(job: Job, fetch: Fetch, *, is_first: bool) -> Exchange[Listing]:
    response = yield from fetch_counted(job, fetch, is_first=is_first)
    hits = response.hits()
    _refuse_altered_count(job, fetch, response, len(hits))
    reader = job.reader
    if job.route is Route.LOOK_UP:
        rows = yield from look_up_rows(job, hits)
    elif reader.from_source:
        rows = [row_with_source(job, hit) for hit in hits]
    else:
        rows = [reader.row_from_fields(bytes(hit.get("fields", b""))) for hit in hits]
    if hits and rows.count(reader.unknown) == len(rows):
        if reader.from_source:
            yield from refuse_if_kept_out_of_source(job, hits)
        elif (
            job.route is Route.ADD and job.search.returns_ids() and any("fields" in h for h in hits)
        ):
            yield from look_up_rows(job, hits)  # shows whether an index's pipeline renamed ours
    indices = codec.value_of(b"[%b]" % b",".join([hit["_index"] for hit in hits]))
    rows = job.coverage.blank_outsiders(rows, indices)
    if is_first and job.share_depth:
        job.matches = matching.among(job, rows[: job.share_depth])
    return Listing(response, hits, rows)


def fetch_window(job: Job, size: int) -> Exchange[Listing]:
    """The first `size` hits, which are at least the window, with all that the rescorer needs."""
    listing = yield from fetch_listing(job, full_request(job, 0, size), is_first=True)
    have_source = returns_whole_source(job.search)
    yield from read_documents(job, listing.hits, listing.rows, have_source=have_source)
    return listing


def fetch_counted(job: Job, fetch: Fetch, *, is_first: bool) -> Exchange[Response]:
    """Fetch, and on the way count the groups among all matches, if anything needs that."""
    is_needed = job.policy.counted_groups or job.policy.is_logged
    if not is_first or not is_needed or job.share_depth:
        return (yield from fetch_response(fetch))
    if job.policy.is_logged:
        # The cluster may refuse one of the log's counts, and the search must not pay for that.
        with suppress(FailedError):
            return (yield from _fetch_with_counts(job, fetch, job.reader.logged_counts))
    if not job.policy.counted_groups:
        return (yield from fetch_response(fetch))
    return (yield from _fetch_with_counts(job, fetch, job.reader.matching_counts))


def _fetch_with_counts(job: Job, fetch: Fetch, counts: Raw) -> Exchange[Response]:
    body = dict(fetch.body)
    matching.add_counts(job, body, counts)
    response = yield from fetch_response(Fetch(fetch.params, body))
    job.matches = matching.take_counts(job, response)
    return response


def remove_additions(job: Job, hits: Sequence[Members]) -> None:
    """Undo `full_request`."""
    if job.route is Route.ADD:
        clients_part = job.reader.other_fields
        for hit in hits:
            if "fields" in hit:
                if fields := clients_part(bytes(hit["fields"])):
                    hit["fields"] = fields
                else:
                    del hit["fields"]


def _refuse_altered_count(job: Job, fetch: Fetch, response: Response, count: int) -> None:
    """A search pipeline, which may be an index's unseen default, can add hits or drop them."""
    asked, skipped = fetch.body["size"], fetch.body["from"]
    if count == asked:
        return
    may_fall_short = (
        response.is_partial
        or job.has_own_depth
        or not fetch.body.keys().isdisjoint(("collapse", "search_after"))
    )
    total = response.total()
    hits_remain = job.search.names_pipeline() if total is None else total > skipped + count
    if count > asked or (hits_remain and not may_fall_short):
        raise SkippedError(
            Reason.SEARCH_PIPELINE,
            "A search pipeline changes the number of hits, so pages are not slices of one order.",
        )
