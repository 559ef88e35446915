import math
from xml.etree import ElementTree

import jinja2
import pytest

from esfair.evidence.chart_parts import Axis
from esfair.evidence.charts import Mark, Series, bars, intervals, lines
from esfair.evidence.pages import render_page

ODD = '<b a="1">&'


def parsed(chart):
    return ElementTree.fromstring(f"<figure>{chart}</figure>")


@pytest.mark.parametrize(
    "chart",
    [
        lines([Series(ODD, [(0, 1)])], title=ODD, x_label=ODD, y_label=ODD, x_ticks={0: ODD}),
        intervals([Mark(ODD, 1, label=ODD)], title=ODD, x_label=ODD),
        bars([Mark(ODD, 1, label=ODD)], title=ODD, x_label=ODD),
    ],
    ids=["lines", "intervals", "bars"],
)
def test_labels_stay_text(chart):
    figure = parsed(chart)
    assert figure.find(".//b") is None
    assert figure.find(".//svg").get("aria-label") == ODD
    assert ODD in figure.itertext()


def test_marks_lie_where_the_axis_says():
    point = parsed(intervals([Mark("a", 0.5, low=0.25, high=1)], title="t")).find(".//g")
    line = point.find("line")
    places = (line.get("x1"), point.find("circle").get("cx"), line.get("x2"))
    assert places == ("25.00%", "50.00%", "100.00%")
    bar = parsed(bars([Mark("a", -1), Mark("b", -4)], title="t")).find(".//rect")
    assert (bar.get("x"), bar.get("width")) == ("75.00%", "25.00%")


def test_a_line_breaks_where_there_is_no_value():
    points = [(0, 0), (1, 2), (2, None), (3, math.nan), (4, 4)]
    path = parsed(lines([Series("a", points, steps=True)], title="t")).find(".//path")
    assert path.get("d") == "M0.00 100.00H25.00V50.00M100.00 0.00"


@pytest.mark.parametrize(
    "values", [[], [0], [-3], [7, 7], [0.991, 0.9987], [-1e9, 3e12], [1e-9, 0]]
)
def test_an_axis_covers_its_values_with_a_few_distinct_ticks(values):
    axis = Axis.covering(values, "g")
    assert all(-1e-6 <= axis.place(value) <= 100 + 1e-6 for value in values)
    assert 2 <= len(set(axis.ticks.values())) == len(axis.ticks) <= 7


def test_a_page_holds_its_style_and_may_load_nothing():
    page = render_page("base.html")
    assert "default-src 'none'" in page
    assert "prefers-color-scheme: dark" in page


def test_a_value_that_was_not_passed_is_an_error():
    with pytest.raises(jinja2.UndefinedError):
        render_page("report.html")
