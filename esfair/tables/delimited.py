"""CSV and its relatives: find the separator and the header, then read every row strictly."""

import csv
import re
import sys
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice

import duckdb

from esfair.tables.engine import staged, tidy_columns
from esfair.tables.errors import TableError
from esfair.tables.layout import LEFT_OUT, SAMPLE_ROWS, Row, find_header, refuse_totals
from esfair.tables.numbers import data_row
from esfair.tables.table import Table, named_columns

SEPARATORS = ",;\t|"
SAMPLE_CHARACTERS = 100_000

csv.field_size_limit(sys.maxsize)  # its default would refuse cells that DuckDB has read


def read_delimited(source: str, text: str) -> Table:
    # DuckDB can guess the layout too, but takes a file with one ragged row for a single column.
    samples = {
        separator: list(islice(_rows(text[:SAMPLE_CHARACTERS], separator), SAMPLE_ROWS))
        for separator in SEPARATORS
    }
    separator = max(samples, key=lambda separator: _regularity(samples[separator]))
    header, above = find_header(samples[separator])
    columns = _read_below(header, text, separator)
    refuse_totals(columns)
    notes = tuple(f"{source}: line {row.last_line} {LEFT_OUT}" for row in above)
    # Semicolons are the habit of places where a point may set off thousands.
    decimal = None if separator == ";" else "."
    place = partial(_line_of, text, separator, len(above) + 1)
    return Table(source, named_columns(header.cells, columns), notes, decimal, place)


def _rows(text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(text.split("\n"), delimiter=separator, skipinitialspace=True)
    rows = (Row([cell.strip() for cell in cells], reader.line_num) for cells in reader)
    return (row for row in rows if row.filled)


def _line_of(text: str, separator: str, rows_above: int, row: int) -> str:
    """Found only for a message: empty rows and line breaks in cells put rows and lines apart."""
    found = next(islice(_rows(text, separator), rows_above + row, None), None)
    return f"line {found.last_line}" if found else data_row(row)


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
