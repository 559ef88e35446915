"""The measures that a policy asks for, of the plain order and of the fair one.

Every fetch plan must give the same figures. So a measure reads the first `depth` places and the
hits that they pass over, and the rest of the window only if the catalog says that it needs it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from esfair import measures
from esfair.measures.columns import Floats
from esfair.measures.ranked_fairness import DEFAULT_ALPHA, cached_table, first_unmet
from esfair.measures.relevance import ndcg_of_sorted
from esfair.rescorers.base import Candidates, Membership
from esfair.rescorers.fair import Fair
from esfair.rescorers.order import full_order
from esfair.search.decision import Decision
from esfair.search.job import Job

Figure = float | int | bool | None

_STEP = 2  # the paper's cut-offs of 10 would leave a page with one


@dataclass
class _Order:
    """One order's first `depth` places, as plain positions."""

    job: Job
    candidates: Candidates
    top: list[int]

    @cached_property
    def exposure(self) -> Floats:
        exposure = np.zeros(self.candidates.count)
        exposure[self.top] = self.job.policy.weights[: len(self.top)]
        return exposure

    @cached_property
    def merit(self) -> Sequence[float]:
        """Down to the deepest hit that is placed. Under a field sort, earlier is better."""
        reach, scores = max(self.top, default=-1) + 1, self.candidates.scores
        return list(range(reach, 0, -1)) if scores is None else scores[:reach]

    @cached_property
    def relevance(self) -> Sequence[float] | None:
        """The window's scores, if attention can be shared out in proportion to them."""
        scores = self.candidates.scores
        return scores if scores and min(scores) >= 0 else None


@dataclass
class _Group:
    order: _Order
    name: str

    @property
    def members(self) -> Membership:
        return self.order.candidates.groups[self.name]

    @cached_property
    def shown(self) -> Membership:
        return [self.members[position] for position in self.order.top]

    @cached_property
    def ranked(self) -> Membership:
        members = self.members
        return [members[position] for position in full_order(self.order.top, len(members))]

    @property
    def target(self) -> float:
        job = self.order.job
        fixed = job.policy.fixed_shares.get(self.name)
        return fixed or job.matches.members[self.name] / max(job.matches.total, 1)

    @property
    def tested_share(self) -> float | None:
        """The target as FA*IR rounds it, if the test is defined for that."""
        job = self.order.job
        share = job.policy.fixed_shares.get(self.name) or job.matches.share(self.name)
        return share if 0 < share < 1 else None

    @property
    def significance(self) -> tuple[float, bool]:
        rescorer = self.order.job.policy.rescorer
        return (
            (rescorer.alpha, rescorer.adjust)
            if isinstance(rescorer, Fair)
            else (DEFAULT_ALPHA, True)
        )


def measure(job: Job, decision: Decision) -> dict[str, Any]:
    """Each measure's `before` and `after`, under each group's name if it is about a group."""
    top = decision.placement.top[: decision.depth]
    plain = list(range(len(top)))
    # A top that did not move is measured once.
    orders = [
        _Order(job, decision.candidates, one) for one in ([top] if top == plain else [plain, top])
    ]
    groups = {name: [_Group(order, name) for order in orders] for name in job.policy.groups}
    return {
        name: _figures(_OF_ORDER[name], orders)
        if name in _OF_ORDER
        else {group: _figures(_OF_GROUP[name], each) for group, each in groups.items()}
        for name in job.policy.measures
    }


def _figures(compute: Callable[[Any], Figure], subjects: Sequence[Any]) -> dict[str, Figure]:
    figures = [_rounded(compute(subject)) for subject in subjects]
    return {"before": figures[0], "after": figures[-1]}


def _rounded(figure: Figure) -> Figure:
    # Significant digits, because a p-value can be tiny.
    return float(f"{figure:.5g}") if isinstance(figure, float) else figure


def _merit_ratio(ratio: Callable[..., Figure], group: _Group) -> Figure:
    relevance = group.order.relevance
    return None if relevance is None else ratio(group.order.exposure, group.members, relevance)


def _fair_test(group: _Group) -> Figure:
    if (share := group.tested_share) is None:
        return None
    table = cached_table(group.order.job.policy.k, share, *group.significance)
    return first_unmet(group.shown, table) is None


def _fair_p_value(group: _Group) -> Figure:
    share = group.tested_share
    return share and measures.fair_p_value(group.shown, share, group.order.job.policy.k)


def _largest_alpha(group: _Group) -> Figure:
    share = group.tested_share
    return share and measures.largest_alpha(group.shown, share)


def _impact_ratio(group: _Group) -> Figure:
    shown, matches = group.shown, group.order.job.matches
    return measures.impact_ratio_of_counts(
        shown.count(True), len(shown), matches.members[group.name], matches.total
    )


def _order_violations(group: _Group) -> Figure:
    merit = group.order.merit
    return measures.order_violations(merit, group.order.top, group.members[: len(merit)])


def _amortized_unfairness(order: _Order) -> Figure:
    relevance = order.relevance
    if relevance is None or not (total := sum(relevance)):
        return None
    attention = order.exposure / order.exposure.sum()
    return measures.amortized_unfairness(attention, np.divide(relevance, total))


def _ndcg(order: _Order) -> Figure:
    scores = order.candidates.scores
    return None if scores is None else ndcg_of_sorted(scores, order.top, len(order.top))


def _kendall_tau(order: _Order) -> Figure:
    displaced = sorted(set(range(len(order.top))).difference(order.top))
    return measures.kendall_tau(order.top + displaced)


def _worst_utility_loss(order: _Order) -> Figure:
    has_scores = order.candidates.scores is not None
    return measures.worst_utility_loss(order.merit, order.top) if has_scores else None


_OF_ORDER: dict[str, Callable[[_Order], Figure]] = {
    "amortized_unfairness": _amortized_unfairness,
    "ndcg": _ndcg,
    "kendall_tau": _kendall_tau,
    "worst_utility_loss": _worst_utility_loss,
    "worst_rank_drop": lambda order: measures.worst_rank_drop(order.merit, order.top),
}
_OF_GROUP: dict[str, Callable[[_Group], Figure]] = {
    "group_exposure": lambda group: measures.group_exposure(group.order.exposure, group.members),
    "demographic_parity_ratio": lambda group: measures.demographic_parity_ratio(
        group.order.exposure, group.members
    ),
    "disparate_treatment_ratio": partial(_merit_ratio, measures.disparate_treatment_ratio),
    "disparate_impact_ratio": partial(_merit_ratio, measures.disparate_impact_ratio),
    "fair_test": _fair_test,
    "fair_p_value": _fair_p_value,
    "largest_alpha": _largest_alpha,
    "largest_p": lambda group: measures.largest_p(group.shown, group.significance[0]),
    "rnd": lambda group: measures.rnd(group.ranked, _STEP, len(group.shown)),
    "rkl": lambda group: measures.rkl(group.ranked, _STEP, len(group.shown)),
    "rrd": lambda group: measures.rrd(group.ranked, _STEP, len(group.shown)),
    "skew": lambda group: measures.skew(group.shown, group.target),
    "ndkl": lambda group: measures.ndkl(group.shown, {True: group.target}),
    "infeasible_index": lambda group: measures.infeasible_index(group.shown, {True: group.target}),
    "impact_ratio": _impact_ratio,
    "order_violations": _order_violations,
}
