"""Put queries through the proxy's search path without a proxy, and report on their records."""

import asyncio
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import msgspec

from esfair.cluster.caller import Caller
from esfair.cluster.catalog import Catalog
from esfair.cluster.direct import search_directly
from esfair.cluster.node import Headers
from esfair.cluster.upstream import Fetched, Upstream
from esfair.evidence.log.hashing import Hasher
from esfair.evidence.log.recording import record_of
from esfair.evidence.queries import Body, Query
from esfair.evidence.report import Report, build_report
from esfair.evidence.report.model import Policy as Figures
from esfair.policy.config import Config
from esfair.policy.policy import Policy
from esfair.search import codec
from esfair.search.exchange import Answer, Exchange
from esfair.search.flow import Reply
from esfair.search.job import Job
from esfair.search.outcome import Outcome
from esfair.search.page import Page
from esfair.search.plans.planner import Planner
from esfair.search.plans.whole_window import whole_window
from esfair.search.reasons import FailedError, Reason
from esfair.search.responses import quoted_cause, read_response
from esfair.state.opening import store_for

# An audit's records stand beside their queries' text, so the key has nothing to hide.
_HASHER = Hasher("audit")
_RANKING_ONLY = {"query", "post_filter", "min_score", "from", "size"}


class AuditError(Exception):
    """No search could be measured, so going on is of no use."""


@dataclass(frozen=True)
class Plan:
    """The searches to make. A rescorer with an order for each viewer gets `viewers` of each."""

    queries: Sequence[Query]
    target: str
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    size: int = 10
    viewers: int = 10
    seed: int = 0
    concurrency: int = 4


@dataclass(frozen=True)
class Audit:
    report: Report
    figures: Figures
    unmeasured: Counter[tuple[str, str]]  # searches by their query's label and why
    matchless: set[str]  # the labels of queries that matched nothing


class _WholeWindow(Planner):
    """The one plan whose request is the same for every viewer and setting."""

    def fetch_page(self, job: Job) -> Exchange[Page]:
        return whole_window(job)


class _AskingOnce(Caller):
    """Remembers one query's answers, so that all viewers and settings see the same window."""

    def __init__(self, upstream: Upstream, headers: Headers) -> None:
        super().__init__(upstream, headers)
        self._answers: dict[bytes, Fetched] = {}

    async def ask(
        self, target: str, endpoint: str, params: Mapping[str, str] = {}, body: object = None
    ) -> Fetched:
        key = codec.encode([target, endpoint, params, body])
        answer = self._answers.get(key) or await super().ask(target, endpoint, params, body)
        if endpoint == "_search" and answer.status == 200:
            self._answers[key] = answer
        return answer


@dataclass
class _Trial:
    """One policy's part of a run."""

    policy: Policy
    catalog: Catalog
    records: BinaryIO
    unmeasured: Counter[tuple[str, str]] = field(default_factory=Counter)
    matchless: set[str] = field(default_factory=set)

    async def search(self, caller: Caller, plan: Plan, query: Query) -> None:
        rescorer, body = self.policy.rescorer, {"size": plan.size, **query.body}
        for number in range(plan.viewers if rescorer.is_random or rescorer.keeps_ledger else 1):
            viewer = f"audit {plan.seed} {number}"
            for form in self._forms(body):
                reply = await search_directly(
                    self.catalog, caller, plan.target, form, viewer=viewer
                )
                outcome = _outcome(reply, self.policy, plan.target)
                if _found_groups(outcome):
                    break
            record = record_of(outcome, datetime.now(UTC), _HASHER)
            record.query_text, record.replay = query.label, None
            self.records.write(msgspec.json.encode(record) + b"\n")
            if outcome.decision is None:
                why = outcome.left_plain or "Its page lies past the policy's window."
                self.unmeasured[query.label, str(why)] += 1
            elif not outcome.decision.candidates.count:
                self.matchless.add(query.label)

    def _forms(self, body: Body) -> list[Body]:
        """Reading documents is much of the cluster's work, so first try to do without them."""
        rescorer = self.policy.rescorer
        if rescorer.reads_documents or body.keys() - _RANKING_ONLY:
            return [body]
        return [body | {"stored_fields": "_none_"}, body]


def _found_groups(outcome: Outcome) -> bool:
    groups = outcome.decision.candidates.groups.values() if outcome.decision else ()
    return any(member is not None for members in groups for member in members)


def run_audits(
    config: Config,
    policies: Sequence[Policy],
    plan: Plan,
    source: str,
    advance: Callable[[], None] = lambda: None,
) -> list[Audit]:
    """One audit for each policy, on the same answers. Raises AuditError or UpstreamError.

    `advance` is called after each query. Ledgers start empty and are thrown away.
    """
    with tempfile.TemporaryDirectory(prefix="esfair-") as folder:
        trials = asyncio.run(_run(config, policies, plan, Path(folder), advance))
        reports = [build_report([Path(trial.records.name)], source=source) for trial in trials]
    return [
        Audit(report, report.policies[trial.policy.name], trial.unmeasured, trial.matchless)
        for report, trial in zip(reports, trials, strict=True)
    ]


async def _run(
    config: Config,
    policies: Sequence[Policy],
    plan: Plan,
    folder: Path,
    advance: Callable[[], None],
) -> list[_Trial]:
    async with AsyncExitStack() as stack:
        upstream = await stack.enter_async_context(Upstream(config.upstream))
        trials = [_begin(config, p, folder / f"trial{n}", stack) for n, p in enumerate(policies)]

        async def work(queries: Iterator[Query]) -> None:
            for query in queries:
                caller = _AskingOnce(upstream, Headers(plan.headers))
                for trial in trials:
                    await trial.search(caller, plan, query)
                advance()

        # What a ledger holds depends on the order of the searches.
        is_ordered = any(policy.rescorer.keeps_ledger for policy in policies)
        waiting = iter(plan.queries)
        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(1 if is_ordered else plan.concurrency):
                    workers.create_task(work(waiting))
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
    return trials


def _begin(config: Config, policy: Policy, path: Path, stack: AsyncExitStack) -> _Trial:
    policy.rescorer.prepare(policy.k)
    policies = {policy.name: policy.logged()}
    scratch = {"policies": policies, "state": path.with_suffix(".db")}
    catalog = Catalog(policies, store_for(config.model_copy(update=scratch)))
    catalog.planners[policy.name] = _WholeWindow()
    stack.push_async_callback(catalog.store.close)
    return _Trial(policy, catalog, stack.enter_context(path.with_suffix(".ndjson").open("wb")))


def _outcome(reply: Reply, policy: Policy, target: str) -> Outcome:
    """The reply's outcome, or a failure where the cluster did not answer in full."""
    outcome = reply.outcome
    if outcome is None:
        refusal = f"The cluster answered {reply.status}{quoted_cause(reply.data)}"
        if reply.status in (401, 403):
            raise AuditError(f"{refusal} Give credentials: --user, or ESFAIR_AUTHORIZATION.")
        if reply.unreported is None or reply.status == 404:
            uncovered = f"The policy {policy.name} covers no index in {target}."
            raise AuditError(uncovered if reply.status == 200 else refusal)
        failure = FailedError(Reason.REWRITE_FAILED, refusal)
    elif outcome.decision and read_response(Answer(200, bytes(reply.data))).is_partial:
        failure = FailedError(Reason.SHARD_FAILURES, "Some shards failed or timed out.")
    else:
        return outcome
    return Outcome(policy, policy.mode == "enforce", left_plain=failure)
