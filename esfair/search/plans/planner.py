"""Choose how to fetch each page, from what the policy's recent searches needed.

The choice changes only the cost: every plan gives the same page.
"""

from collections import deque
from dataclasses import dataclass, field

from esfair.search.exchange import Exchange
from esfair.search.job import Job
from esfair.search.page import Page
from esfair.search.plans.costs import Sample, Situation, Strategy, cheapest
from esfair.search.plans.page_first import fetch_head, page_first
from esfair.search.plans.shape_first import shape_first
from esfair.search.plans.whole_window import whole_window
from esfair.search.reasons import FailedError

_SAMPLES_KEPT = 64
_SAMPLE_EVERY = 5
_SITUATIONS_KEPT = 64
# With these, two requests need not agree on one order, or the response describes the request.
_ONE_REQUEST_ONLY = frozenset({"rescore", "profile", "retriever", "knn", "terminate_after"})
# After answers disagree, as they do when scores depend on the time, wait before trying again.
_LONGEST_PAUSE = 64


@dataclass(slots=True)
class _History:
    strategy: Strategy
    samples: deque[Sample] = field(default_factory=lambda: deque(maxlen=_SAMPLES_KEPT))
    searches: int = 0
    setbacks: int = 0  # in a row
    pause: int = 0  # searches left for the reference plan


class Planner:
    """One policy's fetching. It remembers depths and sizes, never queries or hits."""

    def __init__(self) -> None:
        self._histories: dict[Situation, _History] = {}

    def fetch_page(self, job: Job) -> Exchange[Page]:
        if not _may_split(job):
            return (yield from whole_window(job))
        situation = _situation(job)
        history = self._histories.get(situation) or self._begin(situation)
        if history.pause:
            history.pause -= 1
            return (yield from whole_window(job))
        page = yield from follow(job, history.strategy)
        _learn(history, situation, page)
        return page

    def _begin(self, situation: Situation) -> _History:
        if len(self._histories) >= _SITUATIONS_KEPT:
            self._histories = {}
        decided_at = situation.window if situation.needs_window else situation.reach
        guess = Sample(decided_at, situation.reach, situation.window, 0, 0, 0)
        return self._histories.setdefault(situation, _History(cheapest(situation, [guess])))


def follow(job: Job, strategy: Strategy) -> Exchange[Page]:
    """Fetch by the strategy, or by the reference plan if its answers do not fit together."""
    if strategy.head >= job.window:
        return (yield from whole_window(job))
    # If this fails, so would a request for the whole window.
    head = (yield from fetch_head(job, strategy.head)) if strategy.head else None
    try:
        if head is None:
            page, plan = (yield from shape_first(job)), "shape_first"
        else:
            page = yield from page_first(job, head, strategy.head, strategy.further)
            plan = "page_first"
    except FailedError:
        page, plan = (yield from whole_window(job)), "fallback"
    page.plan = plan
    return page


def _may_split(job: Job) -> bool:
    search, query = job.search, job.canonical_query
    return (
        job.reach < job.window
        and not job.has_own_depth
        and not job.requested  # its settings vary too much to learn from
        and not search.names_pipeline()
        and not search.mentions(_ONE_REQUEST_ONLY)
        and (b'"random_score"' not in query or b'"seed"' in query)
        and search.returns_ids()
    )


def _situation(job: Job) -> Situation:
    policy, body = job.policy, job.search.body
    has_shape = (
        job.sorted_by_score
        and not job.reader.from_source
        and "collapse" not in body  # a filter would change each group's head
        and b'"inner_hits"' not in job.canonical_query  # they need their hit's id
        and not job.search.suggests_completions()  # they are documents too
    )
    return Situation(
        job.start,
        job.reach,
        job.window,
        has_shape,
        policy.needs_window,
        policy.rescorer.reads_documents,
        "highlight" in body,
    )


def _learn(history: _History, situation: Situation, page: Page) -> None:
    history.setbacks = history.setbacks + 1 if page.plan == "fallback" else 0
    if history.setbacks > 1:
        history.pause = min(2 ** min(history.setbacks, 10), _LONGEST_PAUSE)
    history.searches += 1
    count = history.searches
    # Closely at first. Later, a sample of the searches tells as much.
    if count <= _SAMPLES_KEPT or count % _SAMPLE_EVERY == 0:
        history.samples.append(_sample(situation, page))
    if count in (4, 8, 16, 32, 64) or count % (_SAMPLE_EVERY * _SAMPLES_KEPT // 2) == 0:
        history.strategy = cheapest(situation, list(history.samples))


def _sample(situation: Situation, page: Page) -> Sample:
    decision, response = page.decision, page.response
    total = response.total()
    available = situation.window if total is None else min(total, situation.window)
    served_from = max(decision.page, default=0) + 1
    decided_at = max(served_from, max(decision.placement.top, default=0) + 1)
    if situation.needs_window or not decision.placement.satisfied:
        decided_at = available
    size = len(response.ranking["hits"])
    return Sample(decided_at, served_from, available, response.seconds, size, response.hit_count)
