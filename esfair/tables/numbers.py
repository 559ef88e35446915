"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5 or 1 234,5. One way per column."""

import re
from collections.abc import Callable, Sequence
from itertools import filterfalse

import numpy as np
from numpy.typing import NDArray

from esfair.tables.errors import TableError

SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}'"
THOUSANDS_MARKS = {".": "," + SPACES, ",": "." + SPACES}
_SHAPE = str.maketrans("23456789", "11111111")


def _pattern(decimal: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{THOUSANDS_MARKS[decimal]}]\d{{3}})+"
    digits = rf"(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[-+\N{{MINUS SIGN}}]?(?:{digits})(?:[eE][-+]?\d+)?|")


NUMBER_OR_EMPTY = {decimal: _pattern(decimal) for decimal in THOUSANDS_MARKS}
ANY_NUMBER = re.compile("|".join(pattern.pattern for pattern in NUMBER_OR_EMPTY.values()))

Place = Callable[[int], str]  # from a row's index to where a person finds it, such as "line 7"


def data_row(row: int) -> str:
    return f"data row {row + 1}"


def parse_numbers(
    cells: Sequence[str], *, stated: str | None, implied: str | None, place: Place = data_row
) -> NDArray[np.float64]:
    """Read cells with the `stated` decimal mark, or else the only one that fits them all."""
    if stated and stated not in THOUSANDS_MARKS:
        raise TableError(f"the decimal mark must be '.' or ',', not {stated!r}.")
    marks = [stated] if stated else list(THOUSANDS_MARKS)
    # Patterns try one cell of each shape, such as 11.1, and a million cells have few shapes.
    text = "\0".join(cells)
    shapes = text.translate(_SHAPE).split("\0")
    if len(shapes) > len(cells):
        shapes = list(cells)
    distinct = dict.fromkeys(shapes)
    misfits = {
        mark: next(filterfalse(NUMBER_OR_EMPTY[mark].fullmatch, distinct), None) for mark in marks
    }
    fitting = [mark for mark in marks if misfits[mark] is None]
    if not fitting:
        # The mark that reads furthest is the column's; blame the cell where it stops.
        row = max(shapes.index(str(shape)) for shape in misfits.values())
        raise TableError(
            f"{place(row)}: {cells[row]!r} is not a number written like the rest. Correct it."
        )
    unsure = (shape for shape in distinct if "," in shape or ("." in shape and implied != "."))
    if len(fitting) > 1 and (shape := next(unsure, None)):
        row = shapes.index(shape)
        raise TableError(
            f"{place(row)}: the mark in {cells[row]!r} may set off decimals or thousands. "
            "Name the decimal mark with --decimal . or --decimal ,"
        )
    decimal = fitting[0]
    plain = str.maketrans(decimal + "\N{MINUS SIGN}", ".-", THOUSANDS_MARKS[decimal])
    # One translation of the whole column is several times quicker than one per cell.
    numbers = (float(cell or "nan") for cell in text.translate(plain).split("\0"))
    return np.fromiter(numbers, np.float64, len(cells))
