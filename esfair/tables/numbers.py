"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5 or 1 234,5. One way per column."""

import re
from collections.abc import Sequence
from itertools import filterfalse

import numpy as np
from numpy.typing import NDArray

from esfair.tables.errors import TableError

SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}'"
THOUSANDS_MARKS = {".": "," + SPACES, ",": "." + SPACES}


def _pattern(decimal: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{THOUSANDS_MARKS[decimal]}]\d{{3}})+"
    digits = rf"(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[-+\N{{MINUS SIGN}}]?(?:{digits})(?:[eE][-+]?\d+)?|")


NUMBER_OR_EMPTY = {decimal: _pattern(decimal) for decimal in THOUSANDS_MARKS}


def parse_numbers(
    cells: Sequence[str], *, stated: str | None, implied: str | None
) -> NDArray[np.float64]:
    """Read cells with the `stated` decimal mark, or else the only one that fits them all."""
    if stated and stated not in THOUSANDS_MARKS:
        raise TableError(f"the decimal mark must be '.' or ',', not {stated!r}.")
    marks = [stated] if stated else list(THOUSANDS_MARKS)
    misfits = {
        mark: next(filterfalse(NUMBER_OR_EMPTY[mark].fullmatch, cells), None) for mark in marks
    }
    fitting = [mark for mark in marks if misfits[mark] is None]
    if not fitting:
        # The mark that reads furthest is the column's; blame the cell where it stops.
        row = max(cells.index(cell) for cell in misfits.values())
        raise TableError(
            f"data row {row + 1}: {cells[row]!r} is not a number written like the rest. "
            "Correct it, or empty the cell."
        )
    if len(fitting) > 1:
        _refuse_ambiguity(cells, implied)
    decimal = fitting[0]
    plain = str.maketrans(decimal + "\N{MINUS SIGN}", ".-", THOUSANDS_MARKS[decimal])
    # One translation of the whole column is several times quicker than one per cell.
    texts = "\n".join(cells).translate(plain).split("\n")
    return np.array([float(text or "nan") for text in texts])


def _refuse_ambiguity(cells: Sequence[str], implied: str | None) -> None:
    for row, cell in enumerate(cells, 1):
        if "," in cell or ("." in cell and implied != "."):
            raise TableError(
                f"data row {row}: the mark in {cell!r} may set off decimals or thousands. "
                "Name the decimal mark with --decimal . or --decimal ,"
            )
