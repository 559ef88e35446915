"""The one path of a covered search, from the request to what its client is sent."""

import logging
from dataclasses import dataclass

from msgspec import Raw

from esfair.policy.policy import Policy
from esfair.search import codec
from esfair.search.coverage import Coverage
from esfair.search.decision import meets_constraint
from esfair.search.errors import error_body
from esfair.search.exchange import OWN_REQUEST, Answer, Exchange
from esfair.search.job import Job, prepare_job
from esfair.search.ledger import charge_page
from esfair.search.lookup import IndexChangedError
from esfair.search.outcome import Outcome
from esfair.search.page import Page
from esfair.search.plans.after_cursor import after_cursor
from esfair.search.plans.planner import Planner
from esfair.search.reasons import NEVER_REJECTED, FailedError, LeftPlainError, Reason
from esfair.search.request import Search
from esfair.search.responses import ResultLimitError, TransientError
from esfair.search.rollout import is_enforced

ANNOTATION_KEY = "fairness"
_ATTEMPTS = 4

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class Reply:
    status: int
    data: bytes | Raw
    outcome: Outcome | None  # None when the data is the cluster's own, untouched
    unreported: Outcome | None = None  # what would have been said, had the cluster answered


def fair_search(
    search: Search, coverage: Coverage, planner: Planner, now: float
) -> Exchange[Reply]:
    policy = coverage.policy
    enforced = is_enforced(policy, search)
    try:
        job, page = yield from _fair_page(search, coverage, planner, now)
        if isinstance(page, Answer):
            outcome = Outcome(policy, enforced)
            if enforced and page.status == 200:
                return _marked(page, outcome)
        else:
            outcome = Outcome(policy, enforced, job, page.decision, plan=page.plan, hits=page.hits)
            if enforced:
                return _reordered(job, page, outcome)
    except LeftPlainError as error:
        outcome = Outcome(policy, enforced, left_plain=error)
    except Exception:
        # A fault of ours must not take search down, unless the policy prefers that.
        logger.exception("A search met an unexpected error", extra={"policy": policy.name})
        fault = FailedError(Reason.INTERNAL_ERROR, "esfair met an unexpected error; see its log.")
        outcome = Outcome(policy, enforced, left_plain=fault)
    return (yield from plain_search(outcome))


def charged(reply: Reply) -> Exchange[Reply]:
    """The last step, taken once it is certain that this reply is the one to be served."""
    outcome = reply.outcome
    if outcome and outcome.job and outcome.decision:
        yield from charge_page(outcome.job, outcome.decision)
    return reply


def plain_search(outcome: Outcome) -> Exchange[Reply]:
    """The cluster's answer to the client's own request, marked with the outcome."""
    own = yield OWN_REQUEST
    if own.status != 200:
        return Reply(own.status, own.data, None, outcome)
    return refusal(outcome) or _marked(own, outcome)


def refusal(outcome: Outcome) -> Reply | None:
    """The error to send, if the policy prefers one to a plain page."""
    error = outcome.left_plain
    status = error and outcome.is_enforced and _refusal_status(outcome.policy, error)
    if not error or not status:
        return None
    body = error_body(status, error.reason, error.message)
    if annotation := outcome.annotation():
        body[ANNOTATION_KEY] = annotation
    return Reply(status, codec.encode(body), outcome)


def _marked(answer: Answer, outcome: Outcome) -> Reply:
    annotation = outcome.annotation()
    data = codec.with_member(answer.data, ANNOTATION_KEY, annotation) if annotation else answer.data
    return Reply(200, data, outcome)


def _reordered(job: Job, page: Page, outcome: Outcome) -> Reply:
    if job.requested and job.requested.aborts and not meets_constraint(job, page.decision):
        body = error_body(400, "too_few_protected", "The window has too few protected hits.")
        return Reply(400, codec.encode(body), outcome)
    members = page.restored(job)
    if annotation := outcome.annotation():
        members[ANNOTATION_KEY] = annotation
    return Reply(200, codec.encode(members), outcome)


def _refusal_status(policy: Policy, error: LeftPlainError) -> int | None:
    if error.reason in NEVER_REJECTED:
        return None
    if isinstance(error, FailedError):
        return 503 if policy.on_error == "reject" else None
    return 400 if policy.on_unsupported == "reject" else None


def _fair_page(
    search: Search, coverage: Coverage, planner: Planner, now: float
) -> Exchange[tuple[Job, Page | Answer]]:
    """A page wholly past the window, where no hit moves, comes as the cluster's answer."""
    deepest = coverage.policy.window
    for attempt in range(1, _ATTEMPTS + 1):
        job = prepare_job(search, coverage, now, deepest)
        try:
            if job.has_cursor:
                return job, (yield from after_cursor(job))
            if job.start >= job.window:
                return job, (yield job.pinned_request())
            return job, (yield from planner.fetch_page(job))
        except ResultLimitError as error:
            if error.limit >= job.window or attempt == _ATTEMPTS:
                raise
            deepest = error.limit
        except TransientError:
            if attempt > 1:
                raise
        except IndexChangedError:
            if attempt == _ATTEMPTS:
                raise
    raise AssertionError("the last attempt returns or raises")
