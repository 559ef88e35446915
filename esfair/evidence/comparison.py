"""One search through the proxy's own path, with its plain and its fair order side by side."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from esfair.cluster.caller import Caller
from esfair.cluster.catalog import Catalog
from esfair.cluster.direct import search_directly
from esfair.cluster.upstream import UpstreamError
from esfair.policy.policy import Policy
from esfair.rescorers.base import Candidates, Context, Membership
from esfair.search import codec
from esfair.search.attributes import values_at
from esfair.search.flow import ANNOTATION_KEY, Reply
from esfair.search.responses import quoted_cause

_ALWAYS_REORDER = {"mode": "enforce", "rollout": 1.0, "on_error": "pass", "on_unsupported": "pass"}
_HIDE_NOTHING = {"diagnostics": "full", "scores": "original"}
_PAGING = ("from", "size", "search_after")


class ComparisonError(Exception):
    """There are no two orders to compare. The message says why, and may quote the cluster."""


class ClusterError(ComparisonError):
    """The cluster refused the search with `status`, or gave no answer (502 or 504)."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class NotReorderedError(ComparisonError):
    """The proxy would serve the plain order. `outcome` is `skipped` or `failed`."""

    def __init__(self, outcome: str, reason: str, message: str) -> None:
        super().__init__(f"The search was not reordered ({outcome}: {reason}). {message}")


@dataclass(frozen=True, slots=True)
class Hit:
    id: str
    index: str
    score: float | None  # the cluster's own; None under a field sort
    source: dict[str, Any]
    explanation: Mapping[str, Any] | None  # the cluster's `_explanation`, if it was asked for

    def name(self, field: str | None) -> str:
        """The first value of a field of the source, or else the id."""
        return str(next(values_at(self.source, field), None) or self.id) if field else self.id


@dataclass(frozen=True, slots=True)
class Comparison:
    """A search's window. A plain position is an index into `hits`, counted from 0."""

    policy: Policy
    target: str
    hits: Sequence[Hit]  # in plain order
    order: Sequence[int]  # the fair order, as every plain position once
    annotation: Mapping[str, Any]  # the response's `fairness`, with full diagnostics
    # The fewest hits of a group that the top 1, 2, ... k must hold, if the rescorer has a minimum.
    minimums: Mapping[str, Sequence[int]]
    total: int | None  # the matches, as far as the cluster counted them
    # What the rescorer was given.
    candidates: Candidates
    context: Context

    @property
    def memberships(self) -> Mapping[str, Membership]:
        """For each group, whether each of `hits` is in it: True, False or None for unknown."""
        return self.candidates.groups

    @property
    def moves_hits(self) -> bool:
        return any(place != position for place, position in enumerate(self.order))


async def compare(
    policy: Policy,
    caller: Caller,
    target: str,
    body: Mapping[str, Any],
    *,
    viewer: str | None = None,
    explain: bool = False,
) -> Comparison:
    """Search `target` as `caller`, and reorder the whole window as if `policy` were enforced.

    The body's own paging is ignored, and no live ledger is read or charged, so a rescorer that
    keeps one gives its first round. `viewer` picks a random rescorer's draw. `explain` asks for
    each score's parts, which labels and explanations show.

    Raises ClusterError or NotReorderedError, both of which are a ComparisonError.
    """
    trial = policy.model_copy(update=_ALWAYS_REORDER | _HIDE_NOTHING)
    whole = {key: value for key, value in body.items() if key not in _PAGING}
    whole |= {"size": policy.window, "explain": explain}
    await asyncio.to_thread(policy.rescorer.prepare, policy.k)
    try:
        catalog = Catalog({policy.name: trial})
        reply = await search_directly(catalog, caller, target, whole, viewer=viewer)
    except UpstreamError as error:
        raise ClusterError(error.status, f"{error}.") from None
    return await asyncio.to_thread(_comparison, policy, target, reply)


def _comparison(policy: Policy, target: str, reply: Reply) -> Comparison:
    if reply.status != 200:
        cause = quoted_cause(reply.data)
        raise ClusterError(reply.status, f"The cluster answered {reply.status}{cause}")
    if reply.outcome is None:
        covered = ", ".join(policy.indices)
        message = f"The policy {policy.name} covers {covered}, and not {target}."
        raise NotReorderedError("skipped", "not_covered", message)
    if error := reply.outcome.left_plain:
        raise NotReorderedError(error.outcome, error.reason, error.message)
    job, decision = reply.outcome.job, reply.outcome.decision
    if job is None or decision is None:
        raise NotReorderedError("skipped", "retrieval_depth", "It retrieves no candidates.")

    response = codec.value_of(reply.data)
    order = decision.page[: decision.candidates.count]  # a retriever may shorten the window
    served = dict(zip(order, response["hits"]["hits"], strict=False))
    context = Context(policy.weights, policy.k, policy.k, job.seed, job.matches)
    return Comparison(
        policy=policy,
        target=target,
        hits=[_hit(served[position], job.sorted_by_score) for position in range(len(order))],
        order=order,
        annotation=response[ANNOTATION_KEY] | {"revision": policy.revision},
        minimums=policy.rescorer.minimums(context),
        total=response["hits"].get("total", {}).get("value"),
        candidates=decision.candidates,
        context=context,
    )


def _hit(hit: Mapping[str, Any], is_scored: bool) -> Hit:
    score = hit.get("_score") if is_scored else None
    source, explanation = hit.get("_source", {}), hit.get("_explanation")
    return Hit(hit.get("_id", ""), hit["_index"], score, source, explanation)
