"""`search_after`: find the cursor's hit in the window, and go on from its place in the fair order.

It keeps no state. A walk must never loop, so a cursor that could stand for more than one place
gets the cluster's own page.
"""

from dataclasses import replace
from typing import Any

from esfair.search import codec
from esfair.search.codec import Members
from esfair.search.decision import decide_on_window, scores_of
from esfair.search.exchange import Answer, Exchange
from esfair.search.follow_up import hits_only, ids_only
from esfair.search.job import Job
from esfair.search.listing import Listing, fetch_listing, fetch_window, full_request
from esfair.search.lookup import IndexChangedError
from esfair.search.page import Page, page_from
from esfair.search.reasons import Reason, SkippedError
from esfair.search.request import as_list
from esfair.search.responses import fetch_response, read_response

Key = tuple[Any, ...]


def after_cursor(job: Job) -> Exchange[Page | Answer]:
    """The page after the cursor, or the cluster's own if the cursor lies past the window."""
    outline = yield from fetch_response(ids_only(full_request(job, 0, job.window)))
    keys = _keys(outline.hits())
    position = yield from _locate(job, _key(job.search.member("search_after")), keys)
    if isinstance(position, Answer):
        return position

    listing = yield from fetch_window(job, job.window)
    position = _follow(job, keys[position], _keys(listing.hits))
    scores = scores_of(job, listing.hits)
    whole = decide_on_window(replace(job, start=0, size=job.window), listing.rows, scores)
    job = replace(job, start=whole.page.index(position) + 1)
    if job.reach > job.window == len(listing.hits):
        yield from _extend(job, listing)
    page = page_from(listing, decide_on_window(job, listing.rows, scores))
    page.plan = "after_cursor"
    if codec.value_of(page.response.ranking.get("max_score")) is not None:
        # Clusters differ on whether it is the best of all hits or of those after the cursor.
        fetch = ids_only(full_request(job, 0, 1))
        fetch.body["search_after"] = job.search.body["search_after"]
        own_best = (yield from fetch_response(fetch)).ranking["max_score"]
        page.response.ranking["max_score"] = own_best
    return page


def _locate(job: Job, cursor: Key, keys: list[Key]) -> Exchange[int | Answer]:
    if cursor in keys:
        return _only_place(cursor, keys)
    own: Answer = yield job.pinned_request()
    if own.status != 200:
        return own
    is_inside = not set(_keys(read_response(own).hits())).isdisjoint(keys)
    # Any write moves every BM25 score, but not the values that break ties.
    tie_breakers = _tie_breakers(job, keys)
    has_moved = len(cursor) > 1 and cursor[1:] in tie_breakers
    if has_moved and (is_inside or not (yield from _score_still_occurs(job))):
        return _only_place(cursor[1:], tie_breakers)
    if is_inside:
        raise SkippedError(
            Reason.STALE_CURSOR, "No hit has the cursor's sort values, so its place is unknown."
        )
    return own


def _only_place(key: Key, keys: list[Key]) -> int:
    # One tie anywhere is enough: the cluster's page after it could lead back to a lifted hit.
    if len(set(keys)) < len(keys):
        raise SkippedError(
            Reason.AMBIGUOUS_CURSOR,
            "Several hits share their sort values. End the sort with a unique field.",
        )
    return keys.index(key)


def _follow(job: Job, key: Key, keys: list[Key]) -> int:
    """Find a hit again in a later answer."""
    if key in keys:
        return _only_place(key, keys)
    if len(key) > 1 and key[1:] in (tie_breakers := _tie_breakers(job, keys)):
        return _only_place(key[1:], tie_breakers)
    raise IndexChangedError


def _score_still_occurs(job: Job) -> Exchange[bool]:
    """If so, the cursor is a live hit past the window that shares values with one inside it."""
    score, *others = job.search.member("search_after")
    just_above = float(score) * (1 + 2**-23) + 2**-126  # scores are 32-bit floats
    fetch = ids_only(full_request(job, 0, job.window))
    fetch.body["search_after"] = [just_above, *others]
    response = yield from fetch_response(fetch)
    return _key([score]) in [key[:1] for key in _keys(response.hits())]


def _extend(job: Job, listing: Listing) -> Exchange[None]:
    """After the window's last place comes the plain order's next hit."""
    fetch = hits_only(full_request(job, 0, job.reach - job.window))
    fetch.body["search_after"] = listing.hits[-1]["sort"]
    rest = yield from fetch_listing(job, fetch, is_first=False)
    listing.hits += rest.hits
    listing.rows += rest.rows


def _tie_breakers(job: Job, keys: list[Key]) -> list[Key]:
    return [key[1:] for key in keys] if job.sorted_by_score else []


def _keys(hits: list[Members]) -> list[Key]:
    return [_key(codec.value_of(hit["sort"])) for hit in hits if "sort" in hit]


def _key(values: Any) -> Key:
    """Clients may send a number back as text, or 1.0 as 1."""
    return tuple(str(value).removesuffix(".0") for value in as_list(values))
