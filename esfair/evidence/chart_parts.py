"""What all charts are made of: escaped elements, axes, a legend and a frame."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeGuard

from markupsafe import Markup

_MOST_STEPS = 5


def is_drawable(value: float | None) -> TypeGuard[float]:
    return value is not None and math.isfinite(value)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Mapping[float, str]

    @classmethod
    def covering(cls, values: Iterable[float | None], number_format: str) -> "Axis":
        """An axis between round numbers. Whole values get whole ticks."""
        drawn = [float(value) for value in values if is_drawable(value)] or [0.0]
        low, high = min(drawn), max(drawn)
        if math.isclose(low, high):
            low, high = min(low, 0), max(high, 0) if high else 1
        least = (high - low) / _MOST_STEPS
        if all(value.is_integer() for value in drawn):
            least = max(least, 1)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least * 0.999)
        first, last = math.floor(round(low / step, 6)), math.ceil(round(high / step, 6))
        ticks = {n * step: format(n * step, number_format) for n in range(first, last + 1)}
        return cls(first * step, last * step, ticks)

    @classmethod
    def labelled(cls, values: Iterable[float], ticks: Mapping[float, str]) -> "Axis":
        """An axis with the caller's ticks."""
        spanned = [*values, *ticks]
        low, high = min(spanned), max(spanned)
        return cls(low, high, ticks) if low < high else cls(low - 1, high + 1, ticks)

    def place(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 100."""
        return 100 * (value - self.low) / (self.high - self.low)

    def percent(self, value: float) -> str:
        return f"{self.place(value):.2f}%"


def tag(name: str, *children: str, **attributes: object) -> Markup:
    """An element. Text and attributes are escaped; `class_` is class, `aria_label` aria-label."""
    written = Markup().join(
        Markup(' {}="{}"').format(key.rstrip("_").replace("_", "-"), value)
        for key, value in attributes.items()
    )
    return Markup("<{0}{1}>{2}</{0}>").format(name, written, Markup().join(children))


def x_axis(axis: Axis, label: str, *, grid: bool) -> Markup:
    parts = [tag("text", label, x="50%", y="100%", dy=37, text_anchor="middle")]
    for value, text in axis.ticks.items():
        x = axis.percent(value)
        parts.append(tag("text", text, x=x, y="100%", dy=18, text_anchor="middle"))
        if grid:
            parts.append(tag("line", class_="gridline", x1=x, x2=x, y1=0, y2="100%"))
    return Markup().join(parts)


def y_axis(axis: Axis, label: str) -> Markup:
    parts = [tag("text", label, x=-46, y=-15)]
    for value, text in axis.ticks.items():
        y = f"{100 - axis.place(value):.2f}%"
        parts.append(tag("text", text, x=-8, y=y, dy=4, text_anchor="end"))
        parts.append(tag("line", class_="gridline", x1=0, x2="100%", y1=y, y2=y))
    return Markup().join(parts)


def legend(entries: Iterable[tuple[str, str, bool]]) -> Markup:
    """A key with each distinct (label, tone, dashed) that has a label."""
    items = [
        tag("li", tag("span", class_=f"swatch tone-{tone}{' dashed' * dashed}"), label)
        for label, tone, dashed in dict.fromkeys(entries)
        if label
    ]
    return tag("ul", *items, class_="legend") if items else Markup()


def frame(body: Iterable[Markup], title: str, height: int, *, with_y_axis: bool = False) -> Markup:
    picture = tag("svg", *body, role="img", aria_label=title, width="100%", height=height)
    return tag("div", picture, class_="chart with-y-axis" if with_y_axis else "chart")
