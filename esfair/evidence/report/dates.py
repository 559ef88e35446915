"""Dates as people write them. What could mean two days is refused, never guessed."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

from esfair.evidence.report.errors import ReportError

_DAYS = ("%Y %m %d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%Y %B %d", "%Y %b %d")
_DAYS_IN_EITHER_ORDER = ("%d %m %Y", "%m %d %Y")
_MONTHS = ("%Y %m", "%m %Y", "%B %Y", "%b %Y")
_DAYS_BACK = {"today": 0, "yesterday": 1}
_AGO = re.compile(r"(\d+) ?(h|hours?|d|days?|w|weeks?)(?: ago)?")
_HOURS_IN = {"h": 1, "d": 24, "w": 168}
_CLOCK = re.compile(
    r"(?P<day>.+?)[t ,]+(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:\.\d+)?)?)"
    r" ?(?:z|utc|gmt)? ?(?P<offset>[+-]\d\d(?::?\d\d)?)?"
)


def parse_range(
    since: str | None, until: str | None, now: datetime
) -> tuple[datetime | None, datetime | None]:
    """The first instant of a range and the first one past it. Times are UTC unless they say.

    A day or month is included whole, at either end.
    """
    start = None if since is None else _span("--since", since, now)[0]
    end = None if until is None else _span("--until", until, now)[1]
    if start and end and start >= end:
        raise ReportError(f"--since {since} is not before --until {until}. Swap or change them.")
    return start, end


def _span(option: str, text: str, now: datetime) -> tuple[datetime, datetime]:
    words = " ".join(text.lower().split())
    try:
        if ago := _AGO.fullmatch(words):
            instant = now - timedelta(hours=int(ago[1]) * _HOURS_IN[ago[2][0]])
            return instant, instant
        if clock := _CLOCK.fullmatch(words):
            day = _day(option, clock["day"], now)
            hours = f"{clock['hour']:0>2}{clock['rest']}{clock['offset'] or 'Z'}"
            instant = datetime.combine(day, time.fromisoformat(hours)).astimezone(UTC)
            return instant, instant
        if months := _readings(words, _MONTHS):
            start = _midnight(months[0])
            return start, (start + timedelta(days=31)).replace(day=1)
        start = _midnight(_day(option, words, now))
        return start, start + timedelta(days=1)
    except (ValueError, OverflowError):
        raise ReportError(
            f"{option}: cannot read {text!r} as a date. Write it with a four-digit year, like "
            "2026-03-04, 4 March 2026, 2026-03 or 2026-03-04T14:30+01:00; or yesterday, or 7d."
        ) from None


def _day(option: str, words: str, now: datetime) -> date:
    if words in _DAYS_BACK:
        return now.date() - timedelta(days=_DAYS_BACK[words])
    if re.fullmatch(r"\d{8}", words):
        return date.fromisoformat(words)
    days = _readings(words, _DAYS + _DAYS_IN_EITHER_ORDER)
    if not days:
        raise ValueError(words)
    if len(days) > 1:
        meanings = " or ".join(f"{day.day} {day:%B %Y}" for day in days)
        spellings = " or ".join(map(str, days))
        raise ReportError(f"{option}: {words} is ambiguous: {meanings}. Write {spellings}.")
    return days[0]


def _readings(words: str, patterns: tuple[str, ...]) -> list[date]:
    plain = re.sub(r"(?<=\d)(st|nd|rd|th)\b|\bof\b|(?<=\bsep)t\b", "", words)
    plain = " ".join(re.split(r"[-/., ]+", plain)).strip()
    found = set()
    for pattern in patterns:
        with suppress(ValueError):
            found.add(datetime.strptime(plain, pattern).date())
    return sorted(found)


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)
