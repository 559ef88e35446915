"""The reference plan: fetch the whole window in full, reorder it and slice the page from it."""

from esfair.search.decision import decide_on_window, scores_of
from esfair.search.exchange import Exchange
from esfair.search.job import Job
from esfair.search.listing import fetch_window
from esfair.search.page import Page, page_from
from esfair.search.retrieval import largest_size


def whole_window(job: Job) -> Exchange[Page]:
    size = max(job.window, job.reach)
    listing = yield from fetch_window(job, min(size, largest_size(job.search) or size))
    return page_from(listing, decide_on_window(job, listing.rows, scores_of(job, listing.hits)))
