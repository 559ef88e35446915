from datetime import UTC, datetime

import pytest

from esfair.evidence.report import ReportError, parse_range

NOW = datetime(2026, 3, 15, 9, 30, tzinfo=UTC)


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        *("2026-03-14", "2026/3/14", "20260314", "14.03.2026", "14/3/2026", "3/14/2026"),
        *("14 March 2026", "14th of march, 2026", "Mar 14, 2026", "14-MAR-2026", " Yesterday "),
    ],
)
def test_every_spelling_of_a_day_is_that_whole_day(text):
    assert parse_range(text, text, NOW) == (utc(2026, 3, 14), utc(2026, 3, 15))


@pytest.mark.parametrize("text", ["2026-02", "February 2026", "feb 2026", "02/2026"])
def test_a_month_is_included_whole(text):
    assert parse_range(text, text, NOW) == (utc(2026, 2, 1), utc(2026, 3, 1))


@pytest.mark.parametrize(
    "text",
    [
        *("2026-03-14T09:30", "2026-03-14T09:30:00.000Z", "2026-03-14 11:30+02:00"),
        *("14 March 2026, 9:30 UTC", "24h", "1 day ago"),
    ],
)
def test_a_time_is_utc_unless_it_says(text):
    assert parse_range(None, text, NOW) == (None, utc(2026, 3, 14, 9, 30))


@pytest.mark.parametrize("text", ["03/04/2026", "3.4.2026 10:00"])
def test_a_day_with_two_readings_is_refused(text):
    with pytest.raises(ReportError, match="ambiguous: 4 March 2026 or 3 April 2026"):
        parse_range(text, None, NOW)


@pytest.mark.parametrize(
    "text", ["", "soon", "3/4/26", "2026-02-30", "2026-03-14 25:00", "9999-12-31", "9" * 20 + "d"]
)
def test_what_is_no_date_is_refused(text):
    with pytest.raises(ReportError, match="--until: cannot read"):
        parse_range(None, text, NOW)


def test_a_backward_range_is_refused():
    with pytest.raises(ReportError, match="is not before"):
        parse_range("today", "yesterday", NOW)
