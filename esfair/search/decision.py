"""Put hits before the rescorer, and work out which of them make up the page."""

from collections.abc import Sequence
from dataclasses import dataclass

from esfair.measures.relevance import ndcg_of_sorted
from esfair.policy.policy import Policy
from esfair.rescorers.base import (
    Candidates,
    Context,
    Matches,
    Placement,
    UnusableFeaturesError,
    UnusableScoresError,
)
from esfair.rescorers.order import full_order
from esfair.search.attributes import Row
from esfair.search.codec import Members
from esfair.search.job import Job
from esfair.search.reasons import FailedError, Reason

STANDARD_DEPTH = 10


@dataclass(slots=True)
class Decision:
    candidates: Candidates
    placement: Placement
    depth: int
    plain_page: range  # the plain positions that the client's own request would have got
    page: list[int]  # the plain positions that are served in their place
    moves_hits: bool
    ndcg: float | None


def context_of(policy: Policy, reach: int, seed: int, matches: Matches) -> Context:
    """For a request whose page ends at position `reach`."""
    # Few distinct depths keep a caller from finding one hit's group by varying `size`.
    depth = policy.k if reach >= policy.k else min(reach, STANDARD_DEPTH)
    is_detailed = policy.diagnostics == "full"
    return Context(policy.weights, min(reach, policy.k), depth, seed, matches, is_detailed)


def decide(
    job: Job, rows: Sequence[Row], scores: Sequence[float] | None, *, complete: bool
) -> Decision | None:
    """The page, from the first hits of the plain order. None if it depends on later ones.

    `complete` says that no hit of the window is missing from `rows`.
    """
    policy, reach = job.policy, job.reach
    complete = complete or len(rows) >= job.window
    if policy.needs_window and not complete:
        return None
    in_window = rows[: job.window]
    columns = list(zip(*in_window, strict=True)) or [()] * len(policy.groups)
    candidates = Candidates(
        count=len(in_window),
        scores=None if scores is None else scores[: job.window],
        groups=dict(zip(policy.groups, columns, strict=True)),
        complete=complete,
        features=job.features,
    )
    context = context_of(policy, reach, job.seed, job.matches)
    depth = context.depth
    if job.booking:
        context.history = job.booking.history
    try:
        placement = policy.rescorer.rank(candidates, context)
    except UnusableScoresError as error:
        raise FailedError(Reason.UNUSABLE_SCORES, f"The scores cannot be used: {error}") from error
    except UnusableFeaturesError as error:
        raise FailedError(Reason.UNUSABLE_FIELD, f"A field cannot be used: {error}") from error
    if placement is None:
        return None
    plain_page = range(len(rows))[job.start : reach]
    order = placement.top if reach <= policy.k else full_order(placement.top, plain_page.stop)
    page = order[job.start : reach]
    relevance = None if scores is None else ndcg_of_sorted(scores, placement.top, depth)
    moves_hits = page != list(plain_page)
    return Decision(candidates, placement, depth, plain_page, page, moves_hits, relevance)


def decide_on_window(job: Job, rows: Sequence[Row], scores: Sequence[float] | None) -> Decision:
    decision = decide(job, rows, scores, complete=True)
    assert decision is not None, "a rescorer must decide once it has the whole window"
    return decision


def meets_constraint(job: Job, decision: Decision) -> bool:
    """Over all k places, however few of them the page reaches. Needs the whole window."""
    policy = job.policy
    context = context_of(policy, policy.k, job.seed, job.matches)
    placement = policy.rescorer.rank(decision.candidates, context)
    return placement is not None and placement.satisfied


def scores_of(job: Job, hits: Sequence[Members]) -> list[float] | None:
    if not job.sorted_by_score:
        return None
    try:
        return [float(hit["_score"]) for hit in hits]
    except ValueError:  # null
        return None
