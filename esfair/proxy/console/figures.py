"""A policy's live figures, from the counters that /metrics shows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from esfair.policy.policy import Policy
from esfair.proxy.metrics import Sample

OUTCOMES = ("reordered", "unchanged", "shadowed", "skipped", "failed")


@dataclass(frozen=True)
class Figures:
    """Sums over all workers since the proxy started. A mean of nothing is None."""

    outcomes: dict[str, int]
    reasons: list[tuple[tuple[str, str], int]]  # by outcome and reason, the commonest first
    unmet: int
    mean_ndcg: float | None
    mean_added_milliseconds: float | None
    attention: dict[str, tuple[float | None, float | None]]  # each group's share, before and after

    @property
    def searches(self) -> int:
        return sum(self.outcomes.values())


def figures_of(policy: Policy, samples: Sequence[Sample]) -> Figures:
    own = [sample for sample in samples if sample[1].get("policy") == policy.name]

    def total(series: str, **wanted: str) -> float:
        return sum(
            value
            for name, labels, value in own
            if name == f"esfair_{series}" and wanted.items() <= labels.items()
        )

    def share(group: str, order: str) -> float | None:
        paid = total("group_attention_total", group=group, order=order)
        return _quotient(paid, total("attention_total"))

    reasons: Counter[tuple[str, str]] = Counter()
    for name, labels, value in own:
        if name == "esfair_searches_total" and labels["reason"]:
            reasons[labels["outcome"], labels["reason"]] += int(value)
    return Figures(
        outcomes={name: int(total("searches_total", outcome=name)) for name in OUTCOMES},
        reasons=reasons.most_common(),
        unmet=int(total("unmet_constraints_total")),
        mean_ndcg=_quotient(total("ndcg_sum"), total("ndcg_count")),
        mean_added_milliseconds=_quotient(
            1000 * total("added_latency_seconds_sum"), total("added_latency_seconds_count")
        ),
        attention={name: (share(name, "before"), share(name, "after")) for name in policy.groups},
    )


def _quotient(part: float, whole: float) -> float | None:
    return part / whole if whole else None
