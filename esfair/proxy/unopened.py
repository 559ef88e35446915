"""Searches that esfair cannot look into, or cannot annotate. Only their headers say so."""

from aiohttp import web

from esfair.policy.policy import Policy
from esfair.proxy.incoming import Incoming, marks
from esfair.proxy.responses import ExactResponse
from esfair.proxy.tally import Tally
from esfair.search.flow import refusal
from esfair.search.outcome import Outcome
from esfair.search.reasons import LeftPlainError, Reason, SkippedError

_BINARY = SkippedError(Reason.BINARY_FORMAT, "esfair reads and writes only JSON and YAML.")


async def leave_unopened(
    incoming: Incoming, policy: Policy, tally: Tally, why: LeftPlainError = _BINARY
) -> web.StreamResponse:
    outcome = Outcome(policy, left_plain=why)
    tally.count(outcome)
    if refused := refusal(outcome):
        return ExactResponse(
            status=refused.status,
            body=bytes(refused.data),
            headers=marks([outcome]),
            content_type="application/json",
        )
    return await incoming.relay([outcome])
