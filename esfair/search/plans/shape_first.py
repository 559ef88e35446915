"""Decide on the window's shape, then fetch in full only the hits that make up the page."""

from dataclasses import replace

from esfair.search.codec import Members
from esfair.search.decision import decide_on_window
from esfair.search.documents import read_documents
from esfair.search.exchange import Exchange
from esfair.search.job import Job
from esfair.search.page import Page, page_of_shape
from esfair.search.plans.whole_window import whole_window
from esfair.search.shape import fetch_places, fetch_shape


def shape_first(job: Job) -> Exchange[Page]:
    shape = yield from fetch_shape(job)
    if len(shape.rows) <= job.start:
        # The page is empty, but the cluster has yet to see, and perhaps refuse, the whole request.
        return (yield from whole_window(job))
    if job.policy.rescorer.reads_documents:
        yield from read_documents(job, shape.response.hits(), shape.rows, have_source=True)
    decision = decide_on_window(job, shape.rows, shape.scores)
    held: dict[int, Members] = {}
    places = yield from fetch_places(job, shape, decision.page, held)
    ranking = shape.response.ranking | {"hits": places.ranking["hits"]}
    response = replace(places, members=shape.response.members, ranking=ranking)
    return page_of_shape(response, shape.scores, held, decision)
