"""The response that the client gets: the cluster's, with other hits in the page's places."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from esfair.search.codec import Members
from esfair.search.decision import Decision
from esfair.search.job import Job
from esfair.search.listing import Listing, remove_additions
from esfair.search.responses import Response


@dataclass(slots=True)
class Page:
    decision: Decision
    response: Response  # gives everything but the hits
    hits: Sequence[Members]
    plain_scores: Sequence[Any]  # what the plain order shows in the same places
    plan: str = "whole_window"

    def restored(self, job: Job) -> dict[str, Any]:
        hits = self.hits
        remove_additions(job, hits)
        if job.policy.scores == "descending" and self.decision.moves_hits:
            for hit, score in zip(hits, self.plain_scores, strict=True):
                hit["_score"] = score
        return {**self.response.members, "hits": {**self.response.ranking, "hits": hits}}


def page_from(listing: Listing, decision: Decision) -> Page:
    """The page, from a listing that starts at the top and holds all of its hits."""
    hits = listing.hits
    return Page(
        decision,
        listing.response,
        [hits[position] for position in decision.page],
        [hits[position]["_score"] for position in decision.plain_page],
    )


def page_of_shape(
    response: Response, scores: Sequence[float], held: Mapping[int, Members], decision: Decision
) -> Page:
    """The page, from the window's scores and the hits held for some plain positions."""
    hits = [held[position] for position in decision.page]
    return Page(decision, response, hits, [scores[position] for position in decision.plain_page])
