"""The HTML report's charts, and the plain sentences under them."""

from datetime import datetime

from markupsafe import Markup

from esfair.evidence import charts
from esfair.evidence.report import clusters, groups
from esfair.evidence.report.model import Group, Interval, Policy

FOUR_FIFTHS = 0.8
LIMITS = {
    "small_share": groups.SMALL_SHARE,
    "small_count": groups.SMALL_COUNT,
    "few_queries": groups.FEW_QUERIES,
    "confidence": clusters.CONFIDENCE,
    "worst": clusters.WORST_PER_SIDE,
}

_REFERENCES = (FOUR_FIFTHS, 1)
_MOST_TICKS = 4
_MOST_MARKERS = 32
_TICK_FORMATS = {"hour": "%d %b %Hh", "day": "%d %b", "week": "%d %b %y", "month": "%b %Y"}
# One boundless interval would otherwise squeeze every other mark into a corner.
_LONGEST_DRAWN = 3


def after_label(policy: Policy) -> str:
    if not policy.shadowed:
        return "After"
    return "After (not all shown)" if policy.enforced else "After (never shown)"


def impact_chart(policy: Policy) -> Markup:
    marks = []
    for name, group in policy.groups.items():
        ratio = group.impact_ratio
        marks += [
            _mark(name, ratio.before, ratio.before_interval, "before", "Before"),
            _mark(name, ratio.after, ratio.after_interval, "after", after_label(policy)),
        ]
    return charts.intervals(
        marks,
        title="Each group's impact ratio, before and after. The next table has the figures.",
        x_label="Impact ratio (1 is the same rate as everyone else)",
        references=_REFERENCES,
    )


def trend_chart(name: str, policy: Policy, period: str) -> Markup:
    trend = policy.groups[name].trend
    before = [(point.start.timestamp(), point.impact_ratio.before) for point in trend]
    after = [(point.start.timestamp(), point.impact_ratio.after) for point in trend]
    markers = len(trend) <= _MOST_MARKERS
    ticked = trend[:: -(-len(trend) // _MOST_TICKS)]
    return charts.lines(
        [
            charts.Series("Before", before, "before", dashed=True, markers=markers),
            charts.Series(after_label(policy), after, "after", markers=markers),
        ],
        title=f"The impact ratio of {name} by {period}. The next table has the figures.",
        x_label=f"{period.capitalize()} (UTC)",
        y_label="Impact ratio",
        x_ticks={p.start.timestamp(): p.start.strftime(_TICK_FORMATS[period]) for p in ticked},
        references=_REFERENCES,
    )


def impact_sentence(name: str, group: Group, policy: Policy) -> str:
    ratio = group.impact_ratio
    if not group.searches:
        return f"The matches of {name} could not be counted, so there is no ratio."
    if ratio.before is None and ratio.after is None:
        return f"No search that matched {name} showed anyone else, so there is no ratio."
    before = _times(ratio.before, ratio.before_interval)
    after = _times(ratio.after, ratio.after_interval)
    verb = "would have been" if policy.shadowed else "was"
    return (
        f"In the plain order, a match in the group {name} was shown {before}. "
        f"In the policy's order, it {verb} shown {after}."
    )


def trend_sentence(group: Group, period: str) -> str:
    ratios = [p.impact_ratio.after for p in group.trend if p.impact_ratio.after is not None]
    if not ratios:
        return f"No {period} has a ratio for the policy's order."
    fewest = min(point.searches for point in group.trend)
    return (
        f"From {period} to {period}, the ratio in the policy's order lay between "
        f"{min(ratios):.2f} and {max(ratios):.2f}. Points have no intervals, and the thinnest "
        f"rests on {counted(fewest, 'search', 'searches')}."
    )


def counted(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def moment(time: datetime) -> str:
    return f"{time.day} {time:%b %Y, %H:%M}"


def _mark(
    row: str, value: float | None, span: Interval | None, tone: str, label: str
) -> charts.Mark:
    if value is None or span is None:
        return charts.Mark(row, value, tone, label)
    return charts.Mark(
        row, value, tone, label, span[0], min(span[1], max(_LONGEST_DRAWN, 2 * value))
    )


def _times(ratio: float | None, interval: Interval | None) -> str:
    if ratio is None:
        return "while no other match was"
    if interval is None:
        where = "with no interval"
    elif interval[1] < FOUR_FIFTHS:
        where = f"with the whole interval below {FOUR_FIFTHS}"
    elif interval[0] > 1 / FOUR_FIFTHS:
        where = (
            f"with the whole interval above {1 / FOUR_FIFTHS}, "
            f"which puts everyone else below {FOUR_FIFTHS} of the group's rate"
        )
    elif interval[0] > FOUR_FIFTHS:
        where = f"with the whole interval above {FOUR_FIFTHS}"
    else:
        where = f"with an interval that includes {FOUR_FIFTHS}"
    return f"{ratio:.2f} times as often as another match of the same search, {where}"
