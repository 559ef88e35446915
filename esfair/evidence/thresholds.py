"""Limits on an audit's figures. A figure that is undefined meets none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from esfair.evidence.report.model import Policy as Figures


@dataclass(frozen=True)
class Thresholds:
    """The ratios are those of `groups`, in the plain order if `plain` and else in the policy's."""

    groups: Sequence[str]
    min_impact_ratio: float | None = None
    max_impact_ratio: float | None = None
    min_ndcg: float | None = None
    plain: bool = False

    def misses(self, figures: Figures) -> Iterator[str]:
        for name in self.groups:
            ratio = impact_ratio(figures, name, plain=self.plain)
            what = f"The impact ratio of {name} {'before' if self.plain else 'after'} reordering"
            yield from _misses(what, ratio, self.min_impact_ratio, self.max_impact_ratio)
        yield from _misses("The mean NDCG", figures.relevance.mean_ndcg, self.min_ndcg, None)


def impact_ratio(figures: Figures, group: str, *, plain: bool = False) -> float | None:
    if group not in figures.groups:
        return None
    ratio = figures.groups[group].impact_ratio
    return ratio.before if plain else ratio.after


def _misses(what: str, value: float | None, low: float | None, high: float | None) -> Iterator[str]:
    if value is None:
        if low is not None or high is not None:
            yield f"{what} is undefined, so it cannot meet its threshold."
    elif low is not None and not value >= low:
        yield f"{what} is {value:.4f}, below {low:g}."
    elif high is not None and not value <= high:
        yield f"{what} is {value:.4f}, above {high:g}."
