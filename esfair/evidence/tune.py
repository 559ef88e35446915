"""Fairness against NDCG, over the values of one setting."""

from collections.abc import Sequence
from dataclasses import dataclass

from esfair.evidence import charts
from esfair.evidence.pages import render_page
from esfair.evidence.report.model import Policy as Figures
from esfair.evidence.thresholds import impact_ratio


@dataclass(frozen=True)
class Point:
    value: str
    figures: Figures
    policy_file: str

    @property
    def ndcg(self) -> float | None:
        return self.figures.relevance.mean_ndcg

    def ratio(self, group: str) -> float | None:
        return impact_ratio(self.figures, group)

    def parity(self, groups: Sequence[str], *, plain: bool = False) -> float | None:
        """From 0 to 1, for the group that is furthest from equal selection rates, either way."""
        found = [impact_ratio(self.figures, group, plain=plain) for group in groups]
        ratios = [ratio for ratio in found if ratio is not None]
        if len(ratios) < len(groups):
            return None
        return min(ratio if ratio <= 1 else 1 / ratio for ratio in ratios)

    def beats_plain_order(self, groups: Sequence[str]) -> bool:
        return (self.parity(groups) or 0) > (self.parity(groups, plain=True) or 0)


def nearest_parity(points: Sequence[Point], groups: Sequence[str], floor: float) -> Point | None:
    """Among the points with a mean NDCG of at least `floor`. The higher NDCG settles a tie."""
    ranked = [
        (parity, point.ndcg, -place)
        for place, point in enumerate(points)
        if (parity := point.parity(groups)) is not None
        and point.ndcg is not None
        and point.ndcg >= floor
    ]
    return points[-max(ranked)[2]] if ranked else None


def render_sweep(
    policy: str, setting: str, points: Sequence[Point], groups: Sequence[str], chosen: Point | None
) -> str:
    series = []
    for place, name in enumerate(groups):
        plain = (1.0, impact_ratio(points[0].figures, name, plain=True))
        spots = [(point.ndcg, point.ratio(name)) for point in points if point.ndcg is not None]
        series.append(charts.Series(name, [plain, *spots], charts.group_tone(place), markers=True))
    return render_page(
        "tune.html",
        policy=policy,
        setting=setting,
        points=points,
        groups=groups,
        chosen=chosen,
        series=series,
    )
