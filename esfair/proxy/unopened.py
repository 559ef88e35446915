"""Searches that esfair cannot look into, or cannot annotate. Only their headers say so."""

import asyncio
from collections.abc import Iterable

from aiohttp import web

from esfair.cluster.catalog import Catalog, Subject
from esfair.policy.policy import Policy
from esfair.proxy.headers import is_signed
from esfair.proxy.incoming import Incoming
from esfair.proxy.responses import ExactResponse
from esfair.search.bodies import read_body
from esfair.search.flow import refusal
from esfair.search.outcome import Outcome
from esfair.search.reasons import LeftPlainError, Reason, SkippedError
from esfair.search.request import Search
from esfair.search.rollout import is_enforced
from esfair.search.statements import statement_target

_BINARY = SkippedError(Reason.BINARY_FORMAT, "esfair reads and writes only JSON and YAML.")
_NOT_COVERED = SkippedError(Reason.NOT_COVERED, "esfair does not reorder this API. Use `_search`.")


async def leave_unopened(
    incoming: Incoming, policy: Policy, why: LeftPlainError = _BINARY
) -> web.StreamResponse:
    outcome = Outcome(policy, is_enforced(policy), left_plain=why)
    marks = incoming.tally.marks([outcome])
    if refused := refusal(outcome):
        body = bytes(refused.data)
        return ExactResponse(
            status=refused.status, body=body, headers=marks, content_type="application/json"
        )
    return await incoming.relay(marks)


async def relay_uncovered(
    incoming: Incoming, catalog: Catalog, subjects: Iterable[Subject]
) -> web.StreamResponse:
    """Pass on a search that no policy is known to cover, marked if that is only ignorance."""
    if any(catalog.is_unresolved(incoming.caller, subject) for subject in subjects):
        signed = is_signed(incoming.request.headers)
        return await incoming.relay(
            doubt=Reason.SIGNED_REQUEST if signed else Reason.UNRESOLVED_INDICES
        )
    return await incoming.relay()


async def serve_uncovered_api(incoming: Incoming, catalog: Catalog) -> web.StreamResponse:
    """Async search, SQL, ES|QL and the like."""
    target = incoming.address.target or await _statement_target(incoming)
    if not target or not catalog.policies:
        marks = incoming.tally.doubt(Reason.NOT_COVERED) if catalog.policies else {}
        return await incoming.relay(marks)
    subject = Subject.of(target, incoming.params | {"ignore_unavailable": "true"})
    coverage = await catalog.coverage(incoming.caller, subject)
    if coverage is None:
        return await relay_uncovered(incoming, catalog, [subject])
    return await leave_unopened(incoming, coverage.policy, _NOT_COVERED)


def strictest_policy(policies: Iterable[Policy]) -> Policy | None:
    """One that rejects what it cannot reorder, if there is one."""
    return min(
        policies, key=lambda p: not (is_enforced(p) and p.on_unsupported == "reject"), default=None
    )


async def _statement_target(incoming: Incoming) -> str:
    def read(data: bytes) -> str:
        statement = Search({}, read_body(data, incoming.media_type)).member("query")
        return statement_target(statement) if isinstance(statement, str) else ""

    try:
        return await asyncio.to_thread(read, await incoming.body())
    except SkippedError:
        return ""
