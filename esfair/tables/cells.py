"""Cells written for spreadsheets, which would run some text as a formula."""

import re

from esfair.tables.numbers import NUMBER_OR_EMPTY

# Both patterns are also run by DuckDB, so they keep to the syntax that it shares with Python.
FORMULA_START = r"[\t\r]|\s*[-+=@]"
NUMBER = "|".join(pattern.pattern for pattern in NUMBER_OR_EMPTY.values())

_FORMULA_START, _NUMBER = re.compile(FORMULA_START), re.compile(NUMBER)


def as_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run. Numbers such as -1.5 stay."""
    return f"'{text}" if _FORMULA_START.match(text) and not _NUMBER.fullmatch(text) else text
