import json
import re

import numpy as np
import pytest
from scipy.stats import mannwhitneyu
from typer.testing import CliRunner

from esfair.cli import app
from esfair.evidence.label.groups import fairness
from esfair.evidence.label.scoring import ingredients, stability
from esfair.measures.columns import membership_column
from esfair.tables import read_table

PEOPLE = "name,merit,years,sex\n" + "".join(
    f"p{i},{40 - i},{i % 7},{'' if i == 3 else 'F' if i == 39 else 'f' if i > 24 else 'm'}\n"
    for i in range(40)
)
POLICY = """
upstream: http://cluster.invalid
policies:
  people:
    groups:
      women: {field: sex, values: [f]}
      new: {field: YEARS, lt: 2}
      new_women: {all: [women, new]}
    rescorer: {type: fair, shares: {women: 0.4}}
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "policy.yml").write_text(POLICY)

    def run(options, table=PEOPLE):
        (tmp_path / "t.csv").write_text(table)
        return CliRunner().invoke(app, ["label", *options.split()], catch_exceptions=False)

    return run


def label_of(run, options, table=PEOPLE):
    return json.loads(run(f"{options} --format json", table).stdout)


def test_the_worked_slope():
    result = stability(np.array([9.5, 9, 8.8, 8, 7.9, 7.5, 7, 6.2, 6, 5.1]))
    assert (result.top_slope, result.is_top_stable) == (pytest.approx(-0.46666666666666645), True)
    assert not stability(-0.25 * np.arange(9.0)).is_overall_stable


def test_units_do_not_decide_the_ingredients():
    a, b, c, d = np.random.default_rng(0).normal(size=(4, 5000))
    result = ingredients(a - 4 * b + 2 * c, {"a": a / 1e6, "b": b * 1e200, "c": c, "d": d})
    weights = {one.name: one.weight for one in result.attributes}
    assert list(weights) == ["b", "c", "a"]
    assert weights == pytest.approx({"b": -1, "c": 0.5, "a": 0.25}, abs=0.02)
    assert result.explained == pytest.approx(1)


@pytest.mark.parametrize(("count", "k"), [(7, 4), (200, 100), (201, 100), (5000, 100)])
def test_the_depth_of_the_tests(count, k):
    assert fairness("g", membership_column(np.arange(count) % 2 == 1, "g")).tests.k == k


def test_small_departments_are_low_in_csrankings(run, shared_data):
    path = shared_data / "csrankings.csv"
    options = "--score average_count --attribute department_size --attribute region"
    label = label_of(run, f"t.csv {options}", path.read_text())
    [order] = label["orders"]
    flagged = [one for one in order["fairness"] if one["rejected_by"]]
    assert [(one["group"], len(one["rejected_by"])) for one in flagged] == [
        ("Small (department_size)", 3)
    ]
    table = read_table(path)
    scores = table.numbers("average_count")
    small = (
        np.array(table.columns["department_size"])[np.argsort(-scores, kind="stable")] == "Small"
    )
    places = np.arange(51)
    expected = mannwhitneyu(-places[small], -places[~small], alternative="less", method="exact")
    assert flagged[0]["tests"]["pairwise_p_value"] == pytest.approx(expected.pvalue)
    slope = np.polyfit(places, np.sort(scores)[::-1], 1)[0]
    assert order["stability"]["overall_slope"] == pytest.approx(slope)
    assert order["diversity"][0]["shares"][1]["top"] == 0
    assert label["ingredients"]["attributes"][0]["name"] == "faculty"


def test_a_policy_and_an_attribute_give_the_same_group(run):
    [order] = label_of(run, "t.csv --score MERIT --attribute Sex -c policy.yml")["orders"]
    tests = {one["group"]: one["tests"] for one in order["fairness"]}
    assert tests["women"] == tests["f (sex)"]
    assert (tests["women"]["members"], tests["women"]["count"]) == (15, 39)
    assert tests["new_women"]["members"] == sum(i % 7 < 2 for i in range(25, 40))


def test_a_recipe_ranks_and_leaves_out_incomplete_rows(run):
    table = "name;a;b\nx;1,5;9\ny;2,5;1\nz;;0\nw;3,5;4\n"
    label = label_of(run, "t.csv --weight a=2 --weight b=-1", table)
    assert label["orders"][0]["leaders"] == ["y", "w", "x"]
    assert label["recipe"]["attributes"][0]["overall"] == {"low": 1.5, "median": 2.5, "high": 3.5}
    assert "Left out 1 row " in label["notes"][0]


@pytest.mark.parametrize("rows", ["a,1,x", "a,1,x\nb,1,x", "a,0,x\nb,0,y", "a,1e300,x\nb,-1e300,y"])
def test_degenerate_tables_get_a_label(run, tmp_path, rows):
    assert run("t.csv --score s --attribute g", f"n,s,g\n{rows}\n").exit_code == 0
    assert not re.search(r"\b(nan|inf)\b", (tmp_path / "label.html").read_text())


def test_the_page_stands_alone_and_shows_text_as_text(run, tmp_path):
    table = PEOPLE.replace("p0", "<script>x</script>").replace(",m\n", ",<img src=x>\n")
    run("t.csv --score merit --attribute sex", table.replace("years", "<b>years"))
    page = (tmp_path / "label.html").read_text()
    assert not re.search(r"<script|<img|<b>|https?://|\b(un)?fair\b", page)
    assert "&lt;script&gt;" in page
    assert page.count("<figure>") == 5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("t.csv", "either --score"),
        ("t.csv --score merit --weight years=1", "either --score"),
        ("t.csv --score height", "no column 'height'"),
        ("t.csv --score sex", "not a number"),
        ("t.csv --weight merit=nan", "COLUMN=NUMBER"),
        ("t.csv --weight merit=1 --weight Merit=2", "twice"),
        ("t.csv --score merit --attribute age", "no column 'age'"),
        ("t.csv --score merit --query x", "--query does not apply"),
        ("t.csv --score merit -o t.csv", "would overwrite"),
        ("t.csv --score merit -o absent/label.html", "Cannot write"),
        ("absent.csv --score merit", "Cannot read"),
        ("--query x", "--config"),
        ("-c policy.yml", "either --query"),
        ("-c policy.yml --policy other --query x", "--policy: people"),
        ("-c policy.yml --body {", "not JSON"),
        ("-c policy.yml --body []", "JSON object"),
    ],
)
def test_mistakes_are_named(run, options, cause):
    result = run(options)
    assert result.exit_code == 2
    assert cause in result.stderr
