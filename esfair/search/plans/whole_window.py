"""The reference plan: fetch the whole window in full, reorder it and slice the page from it."""

from esfair.search.decision import decide_on_window, scores_of
from esfair.search.exchange import Exchange
from esfair.search.job import Job
from esfair.search.ledger import hold_order
from esfair.search.listing import fetch_listing, full_request
from esfair.search.page import Page, page_from
from esfair.search.retrieval import largest_size


def whole_window(job: Job) -> Exchange[Page]:
    size = max(job.window, job.reach)
    fetch = full_request(job, 0, min(size, largest_size(job.search) or size))
    listing = yield from fetch_listing(job, fetch, is_first=True)
    yield from hold_order(job, listing.hits, listing.rows)
    return page_from(listing, decide_on_window(job, listing.rows, scores_of(job, listing.hits)))
