"""CSV and its relatives: find the separator and the header, then read every row strictly."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

import duckdb

from esfair.tables.engine import staged, tidy_columns
from esfair.tables.errors import TableError
from esfair.tables.table import Table, named_columns

SEPARATORS = ",;\t|"
SAMPLE_ROWS = 200
SAMPLE_CHARACTERS = 100_000  # under the csv module's limit for one field
TOTALS_LABEL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    cells: list[str]
    last_line: int

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def read_delimited(source: str, text: str) -> Table:
    # DuckDB can guess the layout too, but takes a file with one ragged row for a single column.
    samples = {separator: _first_rows(text, separator) for separator in SEPARATORS}
    separator = max(samples, key=lambda separator: _regularity(samples[separator]))
    rows = samples[separator]
    fullest = max((row.filled for row in rows), default=0)
    header = next((row for row in rows if row.filled > fullest / 2), None)
    if header is None:
        raise TableError("it has no rows.")
    columns = _read_below(header, text, separator)
    _refuse_totals(columns)
    notes = tuple(
        f"{source}: line {row.last_line} is above the header and was left out."
        for row in rows[: rows.index(header)]
    )
    # Semicolons are the habit of places where a point may set off thousands.
    decimal = None if separator == ";" else "."
    return Table(source, named_columns(header.cells, columns), notes, decimal)


def _first_rows(text: str, separator: str) -> list[Row]:
    lines = text[:SAMPLE_CHARACTERS].split("\n")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = (Row([cell.strip() for cell in cells], reader.line_num) for cells in reader)
    return list(islice((row for row in rows if row.filled), SAMPLE_ROWS))


def _regularity(rows: list[Row]) -> tuple[int, int]:
    """How many rows a separator splits into the same number of cells, and that number."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _read_below(header: Row, text: str, separator: str) -> list[list[str]]:
    # Lines are blanked rather than cut, so that DuckDB's line numbers are the file's.
    body = "".join(text.split("\n", header.last_line)[header.last_line :])
    body = re.sub(r"\n[ \t]+(?=\n|\Z)", "\n", "\n" * header.last_line + body)
    with staged(body) as (connection, path):
        try:
            rows = connection.read_csv(
                path,
                auto_detect=False,
                header=False,
                sep=separator,
                quotechar='"',
                escapechar='"',
                columns={f"c{number}": "VARCHAR" for number in range(len(header.cells))},
            )
            return tidy_columns(rows)
        except duckdb.Error as error:
            raise TableError(_explain(str(error))) from None


def _explain(message: str) -> str:
    """Keep the place and the cause. The rest quotes data and suggests DuckDB's own options."""
    line = re.search(r"Error on Line: (\d+)", message)
    if line is None:
        return message.partition("\n")[0]
    if counts := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", message):
        side = "more" if int(counts[2]) > int(counts[1]) else "fewer"
        return (
            f"line {line[1]} has {side} cells than the header's {counts[1]}. "
            "Give each row one cell per column, and quote cells that hold the separator."
        )
    cause = message.partition("\nPossible")[0].strip().rpartition("\n")[2]
    return f"line {line[1]}: {cause}"


def _refuse_totals(columns: list[list[str]]) -> None:
    last = [column[-1] for column in columns if column]
    label = next(filter(None, last), "")
    if TOTALS_LABEL.fullmatch(label):
        raise TableError(f"its last row, {label!r}, looks like a row of totals. Remove it.")
