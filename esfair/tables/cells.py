"""Cells written for spreadsheets, which would run some text as a formula."""

import re
from collections.abc import Iterable, Sequence

from esfair.tables.numbers import ANY_NUMBER

_SIGNS, _CONTROLS = "-+=@", "\t\r"
_QUOTED = ',;"\t\r\n'  # some spreadsheets also split at semicolons and tabs

_FORMULA_START = re.compile(rf"[{_CONTROLS}]|\s*[{_SIGNS}]")
_NEEDS_QUOTES = re.compile(f"[{_QUOTED}]")


def as_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run. Numbers such as -1.5 stay."""
    return f"'{text}" if _FORMULA_START.match(text) and not ANY_NUMBER.fullmatch(text) else text


def csv_lines(columns: Iterable[Sequence[str]], *, verbatim: bool = False) -> list[str]:
    """One line of CSV for each row. Unless `verbatim`, cells pass through `as_cell`."""
    written = [_written(cells, verbatim) for cells in columns]
    return list(map(",".join, zip(*written, strict=True)))


def _written(cells: Sequence[str], verbatim: bool) -> Sequence[str]:
    # Most columns need no change, and a look at a whole column shows it.
    whole = "".join(cells)
    if not verbatim and any(mark in whole for mark in _SIGNS + _CONTROLS):
        starts = map(_FORMULA_START.match, cells)
        cells = [
            as_cell(cell) if start else cell for cell, start in zip(cells, starts, strict=True)
        ]
    return list(map(_quoted, cells)) if any(mark in whole for mark in _QUOTED) else cells


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell
