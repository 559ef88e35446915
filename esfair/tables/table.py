"""A file's rows, whatever format they came in."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from esfair.tables.errors import TableError
from esfair.tables.numbers import Place, data_row, parse_numbers


@dataclass(frozen=True)
class Table:
    """Columns of trimmed text in the file's order, with "" for an empty cell.

    `notes` say what was left out, for the caller to show. `decimal` is the decimal mark
    to assume where the numbers themselves do not tell, if the format implies one.
    `place` says where a row is in the file. `score` names the format's own column of scores.
    """

    source: str
    columns: Mapping[str, Sequence[str]]
    notes: tuple[str, ...] = ()
    decimal: str | None = "."
    place: Place = field(default=data_row, compare=False)
    score: str | None = None

    def __contains__(self, name: str) -> bool:
        return name.strip().casefold() in map(str.casefold, self.columns)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def find(self, name: str) -> str:
        """Return the file's own spelling of a column's name."""
        for column in self.columns:
            if column.casefold() == name.strip().casefold():
                return column
        names = ", ".join(map(repr, self.columns))
        raise TableError(f"{self.source} has no column {name!r}. Its columns are {names}.")

    def values(self, name: str) -> list[tuple[str, ...]]:
        """Return each row's values: none for an empty cell, several for a JSON array."""
        return [values_in(cell) for cell in self.columns[self.find(name)]]

    def numbers(self, name: str, *, decimal: str | None = None) -> NDArray[np.float64]:
        """Return a column as numbers, with NaN for an empty cell. `decimal` is "." or ","."""
        column = self.find(name)
        try:
            cells = self.columns[column]
            return parse_numbers(cells, stated=decimal, implied=self.decimal, place=self.place)
        except TableError as error:
            raise TableError(f"{self.source}: column {column!r}, {error}") from None

    def cell_error(self, name: str, row: int, problem: str) -> TableError:
        return TableError(
            f"{self.source}: column {self.find(name)!r}, {self.place(row)}: {problem}"
        )


def values_in(cell: str) -> tuple[str, ...]:
    if cell.startswith("["):
        with suppress(ValueError, RecursionError):
            items = (item for item in json.loads(cell) if item not in (None, ""))
            return tuple(v.strip() if isinstance(v, str) else json.dumps(v) for v in items)
    return (cell,) if cell else ()


def named_columns(names: Sequence[str], columns: Sequence[list[str]]) -> dict[str, list[str]]:
    """Pair a header with its columns. One without a name is numbered, or left out if empty."""
    named: dict[str, list[str]] = {}
    for number, (name, cells) in enumerate(zip(names, columns, strict=True), 1):
        if name.casefold() in map(str.casefold, named):
            raise TableError(f"two columns are called {name!r}, letter case aside. Rename one.")
        if name or any(cells):
            named[name or f"column {number}"] = cells
    return named
