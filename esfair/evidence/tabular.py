"""A policy's groups, read from a table's rows. The groups decide, once for each distinct cell."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from esfair.measures.columns import INSIDE, Codes, Indexes, membership_column
from esfair.policy.groups import AllGroup, RangeGroup, ValueGroup, parts_first
from esfair.policy.policy import Policy
from esfair.search.attributes import values_at
from esfair.tables import Table, TableError
from esfair.tables.numbers import ANY_NUMBER, parse_numbers
from esfair.tables.table import values_in

MOST_LISTED = 10

_MEMBERSHIPS = np.array([False, True, None])  # indexed by code
# Data frames write the code 1 as 1.0 once its column has a gap.
_PADDED_WHOLE_NUMBER = re.compile(r"(-?[0-9]{1,20})[.,]00?")


@dataclass(frozen=True)
class Distinct:
    """A column's distinct cells in order of appearance, and which of them each row has."""

    cells: list[str]
    rows: Indexes

    @classmethod
    def of(cls, column: Sequence[str]) -> "Distinct":
        numbers = {cell: number for number, cell in enumerate(dict.fromkeys(column))}
        return cls(list(numbers), np.fromiter(map(numbers.get, column), np.intp, len(column)))

    def first_row(self, cell: str) -> int:
        return int(np.argmax(self.rows == self.cells.index(cell)))


@dataclass(frozen=True)
class Groups:
    codes: dict[str, Codes]  # for each group, each row's INSIDE, OUTSIDE or UNKNOWN
    warnings: list[str]  # where the policy and the table seem not to fit


def memberships(
    table: Table, policy: Policy, *, decimal: str | None = None
) -> dict[str, NDArray[np.object_]]:
    """For each group, a column of True, False, and None where the row does not say."""
    codes = read_groups(table, policy, decimal=decimal).codes
    return {name: as_memberships(column) for name, column in codes.items()}


def as_memberships(codes: Codes) -> NDArray[np.object_]:
    return _MEMBERSHIPS.take(codes)


def read_groups(table: Table, policy: Policy, *, decimal: str | None = None) -> Groups:
    columns = {field: Distinct.of(field_cells(table, field)) for field in policy.fields}
    codes: dict[str, Codes] = {}
    warnings: list[str] = []
    for name in parts_first(policy.groups):
        group = policy.groups[name]
        if isinstance(group, AllGroup):
            codes[name] = _intersection(group, codes)
            continue
        column = columns[group.field]
        if isinstance(group, RangeGroup):
            values = _as_numbers(table, group.field, column, decimal)
        else:
            values = list(map(_as_labels, column.cells))
        decided = list(map(group.membership, values))
        codes[name] = membership_column(decided, name).take(column.rows)
        doubts = (
            _doubts_of_range(group, column, decided)
            if isinstance(group, RangeGroup)
            else _doubts_of_values(group, column, values)
        )
        warnings += [f"Group {name}: {doubt}" for doubt in doubts]
    return Groups({name: codes[name] for name in policy.groups}, warnings)


def field_cells(table: Table, field: str) -> Sequence[str]:
    """A policy's field may be a column, its `.keyword` twin, or a path into a column's arrays."""
    for name in (field, field.removesuffix(".keyword"), f"{field}.keyword"):
        if name in table:
            return table.columns[table.find(name)]
    for name, cells in table.columns.items():
        if field.casefold().startswith(f"{name.casefold()}."):
            path = field[len(name) + 1 :].removesuffix(".keyword")
            if any(inner := [_cell_at(cell, path) for cell in cells]):
                return inner
    return table.columns[table.find(field)]  # raises, with the columns that exist


def _cell_at(cell: str, path: str) -> str:
    with suppress(ValueError, RecursionError):
        if values := list(values_at(json.loads(cell), path)):
            return json.dumps(values)
    return ""


def _as_labels(cell: str) -> Sequence[object]:
    whole = _PADDED_WHOLE_NUMBER.fullmatch(cell)
    return (cell, int(whole[1])) if whole else values_in(cell)


def _as_numbers(
    table: Table, field: str, column: Distinct, decimal: str | None
) -> list[Sequence[object]]:
    """Numbers are read the table's way. Other text goes to the group as it is."""
    numeric = [cell if ANY_NUMBER.fullmatch(cell) else "" for cell in column.cells]

    def place(index: int) -> str:
        return table.place(column.first_row(numeric[index]))

    try:
        numbers = parse_numbers(numeric, stated=decimal, implied=table.decimal, place=place)
    except TableError as error:
        raise TableError(f"{table.source}: column {field!r}, {error}") from None
    readings = zip(column.cells, numeric, numbers.tolist(), strict=True)
    return [(number,) if is_number else values_in(cell) for cell, is_number, number in readings]


def _intersection(group: AllGroup, codes: dict[str, Codes]) -> Codes:
    """Joins the parts one at a time, by what the group says of each pair of memberships."""
    pair = AllGroup(all=("a", "b"))
    verdicts = [pair.membership({"a": a, "b": b}) for a in _MEMBERSHIPS for b in _MEMBERSHIPS]
    outcomes = membership_column(verdicts, "pairs").reshape(len(_MEMBERSHIPS), -1)
    joined = np.full_like(codes[group.all[0]], INSIDE)
    for part in group.all:
        joined = outcomes[joined, codes[part]]
    return joined


def _doubts_of_values(
    group: ValueGroup, column: Distinct, values: Sequence[Sequence[object]]
) -> Iterator[str]:
    present = [cell for cell in values if group.matches(cell)]
    absent = [
        value
        for value in group.values
        if not ValueGroup(field=group.field, values=(value,)).matches(present)
    ]
    if absent:
        yield f"no row has {' or '.join(map(repr, absent))} in {group.field!r}. {_census(column)}"


def _doubts_of_range(
    group: RangeGroup, column: Distinct, decided: Sequence[bool | None]
) -> Iterator[str]:
    pairs = zip(column.cells, decided, strict=True)
    if unread := [cell for cell, member in pairs if member is None and values_in(cell)]:
        yield f"text in {group.field!r} that is no number counts as unknown: {_listed(unread)}."
    if not any(decided):
        yield f"no row's {group.field!r} is in the range. {_census(column)}"


def _census(column: Distinct) -> str:
    counts: Counter[str] = Counter()
    for cell, count in zip(column.cells, np.bincount(column.rows).tolist(), strict=True):
        for value in values_in(cell):
            counts[value] += count
    common = [value for value, _ in counts.most_common()]
    return f"Its values are {_listed(common)}." if common else "It is empty in every row."


def _listed(values: Sequence[str]) -> str:
    more = f" and {len(values) - MOST_LISTED:,} more" if len(values) > MOST_LISTED else ""
    return ", ".join(repr(value[:60]) for value in values[:MOST_LISTED]) + more
