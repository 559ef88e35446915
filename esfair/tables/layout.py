"""What people put around a table, in a text file or a sheet: titles above it and totals below."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from esfair.tables.errors import TableError

SAMPLE_ROWS = 200
LEFT_OUT = "is above the header and was left out."
TOTALS_LABEL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    cells: list[str]
    last_line: int

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def find_header(rows: Sequence[Row]) -> tuple[Row, Sequence[Row]]:
    """Return the first row that is over half as full as the fullest, and the rows above it."""
    if not rows:
        raise TableError("it has no rows.")
    fullest = max(row.filled for row in rows)
    index = next(index for index, row in enumerate(rows) if row.filled > fullest / 2)
    return rows[index], rows[:index]


def refuse_totals(columns: Sequence[Sequence[str]]) -> None:
    last = [column[-1] for column in columns if column]
    label = next(filter(None, last), "")
    if TOTALS_LABEL.fullmatch(label):
        raise TableError(f"its last row, {label!r}, looks like a row of totals. Remove it.")
