"""Decide on the window's shape, then fetch in full only the hits that make up the page."""

from esfair.search.decision import decide_on_window
from esfair.search.exchange import Exchange
from esfair.search.job import Job
from esfair.search.listing import fetch_listing, full_request
from esfair.search.lookup import IndexChangedError
from esfair.search.page import Page, page_of_shape
from esfair.search.shape import fetch_lifted, fetch_shape


def shape_first(job: Job, request_cost: float) -> Exchange[Page]:
    """`request_cost` is how many unwanted hits are as costly as one more request."""
    shape = yield from fetch_shape(job, is_first=True)
    decision = decide_on_window(job, shape.rows, shape.scores)
    near = _near_stretch(sorted(decision.page), request_cost)
    fetch = full_request(job, near.start, len(near)) if near else full_request(job, job.start, 1)
    listing = yield from fetch_listing(job, fetch, is_first=False)
    shape.confirm(job, listing, near)
    if len(shape.rows) < min(job.window, listing.response.total() or 0):
        raise IndexChangedError
    held = dict(zip(near, listing.hits, strict=True))
    yield from fetch_lifted(job, shape, held, decision.page)
    return page_of_shape(listing.response, shape.scores, held, decision)


def _near_stretch(positions: list[int], request_cost: float) -> range:
    """The run of plain positions to fetch whole. Hits beyond it are picked out by their group."""
    if not positions:
        return range(0)

    def cost(count: int) -> float:
        left = len(positions) - count
        return positions[count - 1] + (request_cost + left if left else 0)

    return range(positions[0], positions[min(range(1, len(positions) + 1), key=cost) - 1] + 1)
