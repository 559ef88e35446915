"""What became of one covered search, and how much of that its caller is told."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from esfair.policy.policy import Policy
from esfair.rescorers.base import Figures
from esfair.search.codec import Members
from esfair.search.decision import STANDARD_DEPTH, Decision
from esfair.search.job import Job
from esfair.search.measuring import measure
from esfair.search.plugin import PLUGIN_POLICY
from esfair.search.reasons import ABOUT_MAPPINGS, LeftPlainError

# Counts over fewer hits than this could single out a person.
_SMALLEST_CROWD = 10
# These follow from the policy and the matches, whatever hits are shown.
_SETTINGS = ("target", "required")
_NOT_MEASURED = {"satisfied": None, "satisfied_before": None, "depth": None, "ndcg": None}


@dataclass(slots=True)
class Outcome:
    policy: Policy
    is_enforced: bool
    job: Job | None = None
    decision: Decision | None = None  # None for a page past the window, and if left plain
    left_plain: LeftPlainError | None = None
    plan: str | None = None
    hits: Sequence[Members] = ()  # of the fair order's page

    @property
    def name(self) -> str:
        if self.left_plain:
            return self.left_plain.outcome
        if not self.is_enforced:
            return "shadowed"
        return "reordered" if self.moves_hits else "unchanged"

    @property
    def moves_hits(self) -> bool:
        return self.decision is not None and self.decision.moves_hits

    @property
    def suggests_stale_mapping(self) -> bool:
        """Whether this is what a moved alias or a rebuilt index would look like."""
        if self.decision is None:
            return self.left_plain is not None and self.left_plain.reason in ABOUT_MAPPINGS
        columns = self.decision.candidates.groups.values()
        return any(0 < members.count(None) == len(members) for members in columns)

    def annotation(self) -> dict[str, Any] | None:
        """The response's `fairness` member. Responses reach end users: it singles nobody out."""
        policy = self.policy
        if policy.diagnostics == "none":
            return None
        annotation: dict[str, Any] = {
            "policy": policy.name,
            "revision": policy.revision,
            "rescorer": policy.rescorer.name,
            "outcome": self.name,
        }
        if self.left_plain:
            return annotation | {"reason": self.left_plain.reason, "message": str(self.left_plain)}
        if not self.is_enforced:
            annotation["would_reorder"] = self.moves_hits
        if self.job is None or self.decision is None:
            return annotation | _NOT_MEASURED | {"groups": {}}
        return annotation | _measurements(self.job, self.decision)


def _measurements(job: Job, decision: Decision) -> dict[str, Any]:
    placement = decision.placement
    measured: dict[str, Any] = {
        "satisfied": placement.satisfied,
        "satisfied_before": placement.satisfied_before,
        "depth": decision.depth,
        "ndcg": _rounded(decision.ndcg),
        "groups": {name: _group_figures(job, decision, name) for name in job.policy.groups},
    }
    if (
        job.policy.diagnostics != "full"
        and decision.candidates.count < _SMALLEST_CROWD <= decision.depth
    ):
        measured |= {"satisfied_before": None, "ndcg": None}
    if job.window < job.policy.window:
        measured["window"] = job.window
    if job.search.requested and not job.requested:
        measured["ignored"] = PLUGIN_POLICY
    if job.order_id:
        measured["order_id"] = job.order_id
    if job.policy.diagnostics == "full":
        measured["plain_positions"] = [position + 1 for position in decision.page]
    if job.policy.measures:
        measured["measures"] = measure(job, decision)
    return measured


def _group_figures(job: Job, decision: Decision, name: str) -> Figures:
    policy, placement, depth = job.policy, decision.placement, decision.depth
    members = decision.candidates.groups[name]
    shown = [members[position] for position in placement.top[:depth]]
    counts: Figures = {
        "before": members[:depth].count(True),
        "after": shown.count(True),
        "unknown": shown.count(None),
    }
    figures = {key: _rounded(value) for key, value in placement.figures.get(name, {}).items()}
    if policy.diagnostics == "full":
        return figures | counts | placement.details.get(name, {})

    may_count = depth in (policy.k, STANDARD_DEPTH) and len(shown) >= _SMALLEST_CROWD
    may_measure = len(members) >= _SMALLEST_CROWD if policy.rescorer.needs_window else may_count
    may_state_target = name not in job.matches.members or job.matches.total >= _SMALLEST_CROWD
    if not may_measure:
        figures.pop("shortfall", None)
    for key in figures:
        if not (may_state_target if key in _SETTINGS else may_measure):
            figures[key] = None
    return figures | (counts if may_count else dict.fromkeys(counts))


def _rounded(figure: float | None) -> float | None:
    return None if figure is None else round(figure, 4)
