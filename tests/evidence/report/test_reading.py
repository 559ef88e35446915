import gzip
from contextlib import ExitStack
from datetime import timedelta, timezone

import pytest

from esfair.evidence.log.file import LogFile
from esfair.evidence.report import ReportError, build_report
from esfair.evidence.report.files import stage
from tests.evidence.report.logs import NOON, lines, search

LINE = lines([search()])


def test_a_log_brings_its_rotated_files_and_no_others(log):
    writer = LogFile(log, max_size=len(LINE))
    for _ in range(3):
        writer.append(LINE)
    for name in ("decisions.ndjson.1", "decisions-2.ndjson", "other.ndjson"):
        log.with_name(name).write_bytes(LINE)
    for name in ("decisions.ndjson.1.gz", "decisions.ndjson-20260301.gz"):
        log.with_name(name).write_bytes(gzip.compress(LINE))
    log.with_name("decisions.ndjson.key").write_text("not a record")
    assert build_report([log]).searches == 5
    whole = build_report([log, log.parent])
    assert (whole.searches, whole.warnings) == (7, [])


def test_a_file_that_is_rotated_meanwhile_is_still_the_one_read(log):
    log.write_bytes(LINE)
    with ExitStack() as held:
        stage(log, log.with_name("staged"), held)
        LogFile(log, max_size=1).append(b"newer\n")
        assert log.with_name("staged").read_bytes() == LINE


def test_a_name_is_never_a_pattern(tmp_path):
    for name in ("it's [a]*.ndjson", "it's a.ndjson"):
        (tmp_path / name).write_bytes(LINE)
    assert build_report([tmp_path / "it's [a]*.ndjson"]).searches == 1


@pytest.mark.parametrize(
    "bad",
    [
        LINE[:70],
        b"\x00\xff\xfe junk",
        b"[1, 2]",
        b"{}",
        LINE.replace(b"2026-03-04", b"2026-13-04"),
        LINE.replace(b'"before":1', b'"before":-1'),
        LINE.replace(b'"before":1', b'"before":"one"'),
        LINE.replace(b'"after":2', b'"after":2147483647'),
        LINE.replace(b'"attention_after":0.75', b'"attention_after":NaN'),
        LINE.replace(b'"groups":[', b'"groups":[null,'),
    ],
    ids=range(10),
)
def test_a_bad_line_is_counted_and_spoils_no_other(log, bad):
    log.write_bytes(LINE + bad.rstrip() + b"\n\n" + LINE + LINE[:-9])
    report = build_report([log])
    assert (report.searches, report.log.unreadable_lines) == (2, 2)
    assert "2 lines" in report.warnings[0]


def test_a_cut_archive_gives_what_it_has_and_says_so(tmp_path):
    archive = gzip.compress(lines(search(query=str(n)) for n in range(2000)))
    (tmp_path / "old.ndjson.gz").write_bytes(archive[: len(archive) // 2])
    report = build_report([tmp_path])
    assert 500 < report.searches < 2000
    assert "old.ndjson.gz is a damaged archive" in report.warnings[-1]


def test_a_newer_format_is_refused(log):
    log.write_bytes(LINE + b'{"version": 2, "groups": {"women": 1}}\n')
    with pytest.raises(ReportError, match=r"version 2.*Upgrade"):
        build_report([log])


def test_what_is_no_log_is_refused(log):
    with pytest.raises(ReportError, match="no such file"):
        build_report([log])
    with pytest.raises(ReportError, match="holds no"):
        build_report([log.parent])
    log.write_text("name,score\na,1\n")
    with pytest.raises(ReportError, match="No line of"):
        build_report([log])


def test_the_range_holds_its_start_and_not_its_end(report_on):
    elsewhere = NOON.astimezone(timezone(timedelta(hours=-9)))
    tick = timedelta(microseconds=1)
    records = [search(time=time) for time in (NOON - tick, NOON, elsewhere, NOON + tick)]
    assert report_on(records, since=NOON, until=NOON + tick).searches == 2


def test_an_empty_log_or_range_says_so(report_on):
    assert report_on([]).warnings == ["The log holds no searches."]
    report = report_on([search()], until=NOON)
    assert report.policies == {}
    assert "No searches fall in this range. The log runs from 2026-03-04" in report.warnings[0]
