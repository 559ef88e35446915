"""Parse a log once, into a columnar file that the other queries scan. Memory is bounded."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import duckdb

from esfair.evidence.record import FORMAT_VERSION
from esfair.evidence.report.errors import ReportError
from esfair.evidence.report.files import stage
from esfair.evidence.report.model import Log
from esfair.tables.engine import OFFLINE

Database = duckdb.DuckDBPyConnection
Row = dict[str, Any]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_MEMORY_LIMIT = "256MB"
_MOST_THREADS = 2  # each has its own parsing buffers
_GROUP = """STRUCT(
    name VARCHAR, matches BIGINT, unknown_matches BIGINT,
    before INTEGER, after INTEGER, unknown_before INTEGER, unknown_after INTEGER,
    attention_before DOUBLE, attention_after DOUBLE,
    unknown_attention_before DOUBLE, unknown_attention_after DOUBLE)"""
# The cast that minds time zones is slow, and the proxy only writes UTC.
_MICROSECONDS = """if(ends_with(time, 'Z'),
    epoch_us(try_cast(time AS TIMESTAMP)), epoch_us(try_cast(time AS TIMESTAMPTZ)))"""

# A line that is not JSON becomes a row of nulls, and a member of the wrong type a null.
_PARSE = f"""
COPY (
    SELECT * EXCLUDE (time), {_MICROSECONDS} AS moment, coalesce(
        version = {FORMAT_VERSION}
        AND moment BETWEEN 0 AND 1e17
        AND policy IS NOT NULL AND revision IS NOT NULL AND rescorer IS NOT NULL
        AND outcome IS NOT NULL AND enforced IS NOT NULL
        AND coalesce(ndcg, 0) BETWEEN -1e6 AND 1e6
        AND len(list_filter(groups, lambda g: (
            g.name IS NOT NULL
            AND g.before BETWEEN 0 AND shown
            AND g.unknown_before BETWEEN 0 AND shown - g.before::BIGINT
            AND g.after BETWEEN 0 AND shown
            AND g.unknown_after BETWEEN 0 AND shown - g.after::BIGINT
            AND abs(attention) + abs(g.attention_before) + abs(g.unknown_attention_before)
                + abs(g.attention_after) + abs(g.unknown_attention_after) < 1e15
        ))) = len(groups), false) AS readable
    FROM read_json($files, format = 'newline_delimited', compression = 'uncompressed',
        records = true, ignore_errors = true, hive_partitioning = false, columns = {{
        version: 'BIGINT', time: 'VARCHAR', policy: 'VARCHAR', revision: 'VARCHAR',
        rescorer: 'VARCHAR', outcome: 'VARCHAR', reason: 'VARCHAR', enforced: 'BOOLEAN',
        query: 'VARCHAR', query_text: 'VARCHAR', shown: 'INTEGER', total: 'BIGINT',
        ndcg: 'DOUBLE', satisfied_before: 'BOOLEAN', satisfied: 'BOOLEAN', attention: 'DOUBLE',
        groups: '{_GROUP}[]'}})
) TO $parsed (FORMAT parquet, ROW_GROUP_SIZE 30000)
"""
_OVERVIEW = """
SELECT max(version) AS newest,
    count(*) FILTER (readable) AS records, count(*) FILTER (NOT readable) AS unreadable,
    min(moment) FILTER (readable) AS first, max(moment) FILTER (readable) AS last
FROM lines
"""


@contextmanager
def open_log(
    files: Sequence[Path], since: datetime | None, until: datetime | None
) -> Iterator[tuple[Database, Log]]:
    """Yield a database whose view `searches` holds the readable records in the range."""
    with tempfile.TemporaryDirectory(prefix="esfair-") as folder, ExitStack() as held:
        staged = {file: Path(folder, f"{number}.ndjson") for number, file in enumerate(files)}
        damaged = [file.name for file in files if not stage(file, staged[file], held)]
        try:
            with _connect(folder) as database:
                parsed = str(Path(folder, "lines.parquet"))
                database.execute(_PARSE, {"files": [*map(str, staged.values())], "parsed": parsed})
                database.read_parquet(parsed, hive_partitioning=False).create_view("lines")
                database.execute(f"CREATE VIEW searches AS FROM lines WHERE {_kept(since, until)}")
                yield database, _overview(database, files, damaged)
        except (duckdb.OperationalError, duckdb.InvalidInputException) as error:
            cause = str(error).splitlines()[0]
            for file, alias in staged.items():
                cause = cause.replace(str(alias), str(file))
            raise ReportError(f"Cannot read the log: {cause}") from None


def rows(database: Database, query: str, *parameters: object) -> list[Row]:
    result = database.execute(query, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, values, strict=True)) for values in result.fetchall()]


def instant(microseconds: int) -> datetime:
    return _EPOCH + microseconds * _MICROSECOND


def _connect(folder: str) -> Database:
    database = duckdb.connect(
        config={
            **OFFLINE,
            "temp_directory": folder,
            "memory_limit": _MEMORY_LIMIT,
            "threads": min(os.cpu_count() or 1, _MOST_THREADS),
            "preserve_insertion_order": False,
        }
    )
    return database.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")


def _kept(since: datetime | None, until: datetime | None) -> str:
    conditions = ["readable"]
    for comparison, limit in ((">=", since), ("<", until)):
        if limit:
            conditions.append(f"moment {comparison} {(limit - _EPOCH) // _MICROSECOND}")
    return " AND ".join(conditions)


def _overview(database: Database, files: Sequence[Path], damaged: list[str]) -> Log:
    [found] = rows(database, _OVERVIEW)
    if (found["newest"] or 0) > FORMAT_VERSION:
        raise ReportError(
            f"The log has records of format version {found['newest']}, and this esfair reads "
            f"version {FORMAT_VERSION}. Upgrade esfair to report on it."
        )
    if found["unreadable"] and not found["records"]:
        raise ReportError(
            f"No line of {', '.join(map(str, files))} is a record of a decision log. "
            "Name the file that `decision_log` writes."
        )
    return Log(
        files=[file.name for file in files],
        damaged_files=damaged,
        records=found["records"],
        unreadable_lines=found["unreadable"],
        first=instant(found["first"]) if found["records"] else None,
        last=instant(found["last"]) if found["records"] else None,
    )
