"""Cells written for spreadsheets, which would run some text as a formula."""

import re
from collections.abc import Iterable, Sequence

from esfair.tables.numbers import ANY_NUMBER

_FORMULA_START = re.compile(r"[\t\r]|\s*[-+=@]")
_LATER_FORMULA_START = re.compile(rf"\0(?:{_FORMULA_START.pattern})")
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')  # some spreadsheets also split at ; and tabs


def as_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run. Numbers such as -1.5 stay."""
    return f"'{text}" if _FORMULA_START.match(text) and not ANY_NUMBER.fullmatch(text) else text


def csv_lines(columns: Iterable[Sequence[str]], *, verbatim: bool = False) -> list[str]:
    """One line of CSV for each row. Unless `verbatim`, cells pass through `as_cell`."""
    written = [_written(cells, verbatim) for cells in columns]
    return list(map(",".join, zip(*written, strict=True)))


def _written(cells: Sequence[str], verbatim: bool) -> Sequence[str]:
    # Most columns need no change, and one search of a whole column shows it.
    whole = "\0" + "\0".join(cells)
    if not verbatim and _LATER_FORMULA_START.search(whole):
        cells = list(map(as_cell, cells))
    return list(map(_quoted, cells)) if _NEEDS_QUOTES.search(whole) else cells


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell
