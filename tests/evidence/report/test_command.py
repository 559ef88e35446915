import csv
import io
import json
import re
from datetime import timedelta

import pytest
from typer.testing import CliRunner

from esfair.cli import app
from esfair.evidence.report import render
from tests.evidence.report.logs import NOON, lines, search, unmeasured


def run(*arguments):
    return CliRunner().invoke(app, ["report", *map(str, arguments)])


def test_json_goes_to_standard_output_and_warnings_beside_it(log):
    late, next_day = NOON + timedelta(hours=11, minutes=59), NOON + timedelta(hours=12)
    log.write_bytes(lines([search(), search(time=late, query="r"), search(time=next_day)]) + b"{")
    result = run(log, "--format", "JSON", "--until", "4 March 2026")
    report = json.loads(result.stdout)
    ratio = report["policies"]["jobs"]["groups"]["women"]["impact_ratio"]
    assert (result.exit_code, report["searches"]) == (0, 2)
    assert (ratio["before"], ratio["after"]) == pytest.approx((1 / 3, 1))
    assert len(ratio["after_interval"]) == 2
    assert "1 line of the log is torn" in result.stderr


def test_the_output_file_names_the_format_and_is_never_the_log(log):
    log.write_bytes(lines([search()]))
    assert run(log, "--output", log.with_name("out.csv")).stdout == ""
    assert log.with_name("out.csv").read_text().startswith("policy,group,impact_ratio_before,")
    refused = run(log, "--output", log)
    assert (refused.exit_code, log.read_bytes()) == (2, lines([search()]))
    assert "it is an input" in refused.stderr
    key = log.with_name(f"{log.name}.key")
    key.write_text("the key")
    assert (run(log, "--format", "csv", "--output", key).exit_code, key.read_text()) == (
        2,
        "the key",
    )


def test_csv_keeps_names_as_text_and_has_a_row_for_every_policy(report_on):
    skipped = unmeasured(policy="other", outcome="skipped", reason="scroll")
    report = report_on([search(name="=1+1"), skipped])
    measured, other = csv.DictReader(io.StringIO(render(report, "csv")))
    assert (measured["group"], measured["impact_ratio_after"]) == ("'=1+1", "1")
    assert (other["group"], other["policy_skipped_reasons"]) == ("", "scroll: 1")


def test_html_tells_long_queries_apart(report_on):
    texts = ["same start " * 30 + word for word in ("nurse", "pilot")]
    page = render(report_on(search(query=text[-5:], query_text=text) for text in texts), "html")
    assert all(text in page for text in texts)


@pytest.mark.parametrize(("after", "is_said"), [("mmmo", True), ("omom", False)])
def test_html_says_when_everyone_else_falls_below_four_fifths(report_on, after, is_said):
    page = render(report_on(search(after=after, query=f"q{n}") for n in range(20)), "html")
    assert ("puts everyone else below 0.8" in page) == is_said


def test_html_shows_text_as_text_and_gives_no_verdict(report_on):
    text = '<img src="x">'
    odd = {"policy": text, "name": text, "query_text": text, "rescorer": "bounds"}
    page = render(report_on(search(time=NOON + timedelta(n), **odd) for n in range(4)), "html")
    assert "<img" not in page
    assert "&lt;img" in page
    assert not re.search(r"\b(un)?fair\b|complian|https?:|<script", page, re.IGNORECASE)


@pytest.mark.parametrize(
    ("records", "said"),
    [
        ([], "holds no searches"),
        ([search(enforced=False)], "After (never shown)"),
        ([search(enforced=False), search()], "As served"),
        ([search(total=None)], "could not be counted"),
        ([search("oooo", "oo", "oo")], "there is no ratio"),
        ([search("", "", "")], "there is no ratio"),
        ([search(before="oo", after="mm", time=NOON + timedelta(n)) for n in (0, 5)], "No day has"),
        ([unmeasured(outcome="failed", reason="out_of_time")], "out_of_time"),
    ],
)
def test_html_explains_what_is_missing(report_on, records, said):
    page = render(report_on(records), "html")
    assert said in page
    assert not re.search(r"\b(None|nan|inf)\b", page)
