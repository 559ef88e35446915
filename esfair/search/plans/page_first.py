"""For rescorers that decide a prefix from a prefix: ask for the page, and more only if needed."""

from esfair.search.decision import Decision, decide, decide_on_window, scores_of
from esfair.search.exchange import Exchange
from esfair.search.follow_up import hits_only
from esfair.search.job import Job
from esfair.search.listing import Listing, fetch_listing, full_request
from esfair.search.lookup import IndexChangedError, identity
from esfair.search.page import Page, page_from, page_of_shape
from esfair.search.shape import fetch_places, fetch_shape


def fetch_head(job: Job, size: int) -> Exchange[Listing]:
    return fetch_listing(job, full_request(job, 0, size), is_first=True)


def page_first(job: Job, head: Listing, asked: int, further: int) -> Exchange[Page]:
    """`head` answers a request for `asked` hits. If too short, it is extended to `further`."""
    decision = _decide(job, head, asked)
    if decision is None and further > asked:
        yield from _extend(job, head, further)
        decision = _decide(job, head, further)
    if decision is not None:
        return page_from(head, decision)

    shape = yield from fetch_shape(job, head.response)
    shape.confirm(job, head, range(len(head.hits)))
    decision = decide_on_window(job, shape.rows, shape.scores)
    held = dict(enumerate(head.hits))
    if lifted := [position for position in decision.page if position not in held]:
        yield from fetch_places(job, shape, lifted, held)
    return page_of_shape(head.response, shape.scores, held, decision)


def _decide(job: Job, head: Listing, asked: int) -> Decision | None:
    return decide(job, head.rows, scores_of(job, head.hits), complete=len(head.hits) < asked)


def _extend(job: Job, head: Listing, size: int) -> Exchange[None]:
    # The last hit is fetched again, to show that both answers are of one order.
    overlap = len(head.hits) - 1
    fetch = hits_only(full_request(job, overlap, size - overlap))
    rest = yield from fetch_listing(job, fetch, is_first=False)
    last, total = head.hits[-1], head.response.total()
    is_continuation = (
        not (head.response.is_partial or rest.response.is_partial)
        and rest.hits[:1] == [last]
        and set(map(identity, head.hits)).isdisjoint(map(identity, rest.hits[1:]))
    )
    head.hits += rest.hits[1:]
    head.rows += rest.rows[1:]
    is_cut_short = len(head.hits) < min(size, total or 0) and "collapse" not in fetch.body
    if not is_continuation or is_cut_short:
        raise IndexChangedError
