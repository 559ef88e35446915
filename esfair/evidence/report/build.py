"""From a log's files to a `Report`."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

from esfair.evidence.report.files import find_files
from esfair.evidence.report.model import FORMAT_VERSION, Log, Report
from esfair.evidence.report.policies import measure_policies
from esfair.evidence.report.reading import instant, open_log, rows

_RANGE = "SELECT count(*) AS searches, min(moment) AS first, max(moment) AS last FROM searches"
_LONGEST_SPANS = {"hour": timedelta(days=2), "day": timedelta(days=92), "week": timedelta(days=731)}


def build_report(
    paths: Iterable[Path],
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    source: str | None = None,
) -> Report:
    """Measure the searches from `since` up to, but not including, `until`. Raises ReportError.

    A path is a log, which brings its rotated siblings, or a folder of logs. The limits need a time
    zone. `source` says where the searches came from, in place of the files' names.
    """
    with open_log(find_files(paths), since, until) as (database, log):
        [found] = rows(database, _RANGE)
        first = last = None
        period = "day"
        if found["searches"]:
            first, last = instant(found["first"]), instant(found["last"])
            period = next(
                (p for p, span in _LONGEST_SPANS.items() if last - first <= span), "month"
            )
        return Report(
            version=FORMAT_VERSION,
            source=source,
            since=since,
            until=until,
            first=first,
            last=last,
            searches=found["searches"],
            trend_period=period,
            warnings=list(_warnings(log, found["searches"])),
            log=log,
            policies=measure_policies(database, period),
        )


def _warnings(log: Log, searches: int) -> Iterator[str]:
    if not log.records:
        yield "The log holds no searches."
    elif not searches:
        yield (
            "No searches fall in this range. The log runs from "
            f"{log.first:%Y-%m-%d %H:%M} to {log.last:%Y-%m-%d %H:%M} UTC."
        )
    if count := log.unreadable_lines:
        lines = "1 line of the log is" if count == 1 else f"{count:,} lines of the log are"
        yield f"{lines} torn or corrupt, and left out of every figure."
    for name in log.damaged_files:
        yield f"{name} is a damaged archive. Only the records before the damage were read."
