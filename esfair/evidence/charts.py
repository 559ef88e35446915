"""Small charts as inline SVG, coloured by style.css, with no script.

Each function returns markup for a template to put in a <figure>, with all text escaped. `title`
is what a screen reader says, so give the figures in a table or caption too. A `tone` is "before",
"after", "muted", or "1" to "6" (see `group_tone`). Values that are None or not finite are left out.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from markupsafe import Markup

from esfair.evidence.chart_parts import Axis, frame, is_drawable, legend, tag, x_axis, y_axis

_GROUP_TONES = 6
_LINES_HEIGHT = 190
_LABEL_HEIGHT = 21
_MARK_HEIGHT = 16


@dataclass(frozen=True)
class Series:
    """A line through (x, y) points, broken where y is None. `steps` holds y until the next x."""

    label: str
    points: Sequence[tuple[float, float | None]]
    tone: str = "after"
    steps: bool = False
    dashed: bool = False
    markers: bool = False


@dataclass(frozen=True)
class Mark:
    """A bar, or a point with an interval, on the row named `row`. `label` goes in the legend."""

    row: str
    value: float | None
    tone: str = "after"
    label: str = ""
    low: float | None = None
    high: float | None = None


def group_tone(index: int) -> str:
    """The tone of the group at this place in a list, counted from 0."""
    return str(index % _GROUP_TONES + 1)


def lines(
    series: Sequence[Series],
    *,
    title: str,
    x_label: str = "",
    y_label: str = "",
    x_format: str = "g",
    y_format: str = "g",
    x_ticks: Mapping[float, str] | None = None,
    references: Sequence[float] = (),
    from_zero: bool = True,
) -> Markup:
    """Lines or steps on two axes, with a dashed rule at each y in `references`.

    Formats are Python's, such as ".0%". `x_ticks` replaces the x axis's numbers, as for dates.
    """
    points = [point for one in series for point in one.points]
    xs, ys = [x for x, _ in points], [y for _, y in points]
    across = Axis.labelled(xs, x_ticks) if x_ticks else Axis.covering(xs, x_format)
    up = Axis.covering([*ys, *references, 0 if from_zero else None], y_format)
    body = [x_axis(across, x_label, grid=False), y_axis(up, y_label)]
    for level in references:
        y = f"{100 - up.place(level):.2f}%"
        body.append(tag("line", class_="reference", x1=0, x2="100%", y1=y, y2=y))
    body += [_line(one, across, up) for one in series]
    key = legend((one.label, one.tone, one.dashed) for one in series)
    return key + frame(body, title, _LINES_HEIGHT, with_y_axis=True)


def intervals(
    marks: Sequence[Mark],
    *,
    title: str,
    x_label: str = "",
    x_format: str = "g",
    references: Sequence[float] = (),
) -> Markup:
    """Points with their intervals, row by row, with a dashed rule at each x in `references`."""
    ends = [end for mark in marks for end in (mark.value, mark.low, mark.high)]
    axis = Axis.covering([0, *ends, *references], x_format)
    labels, placed, height = _rows(marks)
    body = [x_axis(axis, x_label, grid=True), *_rules(references, axis), *labels]
    for mark, value, y in placed:
        parts = [tag("title", f"{mark.row} {mark.label}: {value:.3g}")]
        if is_drawable(mark.low) and is_drawable(mark.high):
            low, high = axis.percent(mark.low), axis.percent(mark.high)
            parts.append(tag("line", class_="stroke", x1=low, x2=high, y1=y, y2=y))
        parts.append(tag("circle", class_="point", cx=axis.percent(value), cy=y, r=4))
        body.append(tag("g", *parts, class_=f"tone-{mark.tone}"))
    return _key(marks) + frame(body, title, height)


def bars(
    marks: Sequence[Mark],
    *,
    title: str,
    x_label: str = "",
    x_format: str = "g",
    references: Sequence[float] = (),
) -> Markup:
    """Horizontal bars from zero, row by row, each with its value. Values may be negative."""
    values = [mark.value for mark in marks if is_drawable(mark.value)]
    room_for_text = 1.12 * max(values, default=0)
    axis = Axis.covering([0, room_for_text, *values, *references], x_format)
    labels, placed, height = _rows(marks)
    body = [x_axis(axis, x_label, grid=True), *_rules(references, axis), *labels]
    for mark, value, y in placed:
        start, end = axis.place(min(value, 0)), axis.place(max(value, 0))
        box = {"x": f"{start:.2f}%", "width": f"{end - start:.2f}%", "y": y - 6, "height": 12}
        body.append(tag("rect", class_=f"bar tone-{mark.tone}", rx=2, **box))
        text = format(value, ",.4g" if x_format == "g" and abs(value) < 1000 else x_format)
        body.append(tag("text", text, x=f"{end:.2f}%", dx=5, y=y + 4))
    return _key(marks) + frame(body, title, height)


def _line(series: Series, across: Axis, up: Axis) -> Markup:
    paths, markers = [], []
    for _, run in groupby(series.points, key=lambda point: is_drawable(point[1])):
        spots = [(across.place(x), 100 - up.place(y)) for x, y in run if is_drawable(y)]
        if not spots:
            continue
        move = "H{:.2f}V{:.2f}" if series.steps else "L{:.2f} {:.2f}"
        paths.append("M{:.2f} {:.2f}".format(*spots[0]))
        paths += [move.format(*spot) for _, spot in pairwise(spots)]
        if series.markers or len(spots) == 1:
            markers += [
                tag("circle", class_="point", cx=f"{x:.2f}%", cy=f"{y:.2f}%", r=3) for x, y in spots
            ]
    path = tag("path", class_="stroke dashed" if series.dashed else "stroke", d="".join(paths))
    stretched = tag("svg", path, viewBox="0 0 100 100", preserveAspectRatio="none")
    return tag("g", stretched, *markers, class_=f"tone-{series.tone}")


def _rows(marks: Sequence[Mark]) -> tuple[list[Markup], list[tuple[Mark, float, int]], int]:
    """The rows' labels and rules, each drawable mark with its value and y, and the height."""
    labels, placed, y = [], [], 0
    for row in dict.fromkeys(mark.row for mark in marks):
        if y:
            y += _MARK_HEIGHT // 2
            labels.append(tag("line", class_="gridline", x1=0, x2="100%", y1=y, y2=y))
        y += _LABEL_HEIGHT
        labels.append(tag("text", row, class_="label", x=4, y=y - 5))
        for mark in marks:
            if mark.row == row and is_drawable(mark.value):
                placed.append((mark, mark.value, y + _MARK_HEIGHT // 2))
                y += _MARK_HEIGHT
    return labels, placed, y + _MARK_HEIGHT // 2


def _rules(levels: Iterable[float], axis: Axis) -> list[Markup]:
    places = map(axis.percent, levels)
    return [tag("line", class_="reference", x1=x, x2=x, y1=0, y2="100%") for x in places]


def _key(marks: Sequence[Mark]) -> Markup:
    return legend((mark.label, mark.tone, False) for mark in marks)
