"""A table's rows in the order of a score column, or of a recipe of weighted columns."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from esfair.cluster.inspection.findings import counted
from esfair.measures.columns import Floats, Indexes
from esfair.tables import Table, TableError


@dataclass(frozen=True)
class RankedTable:
    """Arrays are in rank order, best first. Ties keep the file's order."""

    table: Table
    rows: Indexes  # the table's row at each position
    scores: Floats
    score_column: str | None
    weights: Mapping[str, float]
    ingredients: Mapping[str, Floats]  # the columns of `weights`
    name_column: str
    decimal: str | None
    notes: tuple[str, ...]

    def name(self, position: int) -> str:
        row = self.rows[position]
        return self.table.columns[self.name_column][row] or f"row {row + 1}"

    def positions_named(self, name: str) -> list[int]:
        cells, wanted = self.table.columns[self.name_column], name.strip().casefold()
        is_named = np.array([cell.casefold() == wanted for cell in cells])
        return [int(position) for position in np.flatnonzero(is_named[self.rows])]


def rank_table(
    table: Table,
    *,
    score: str | None = None,
    weights: Mapping[str, float] = {},
    name: str | None = None,
    decimal: str | None = None,
) -> RankedTable:
    """Rank by the column `score` or else by `weights`, highest first. Raises TableError.

    Rows that lack a number are left out. `name` is the column that names rows, or else the first.
    """
    recipe = {table.find(column): weight for column, weight in weights.items()}
    terms = {table.find(score): 1.0} if score else recipe
    columns = {column: table.numbers(column, decimal=decimal) for column in terms}
    with np.errstate(over="ignore", invalid="ignore"):
        scores = np.sum([weight * columns[column] for column, weight in terms.items()], axis=0)
    usable = np.flatnonzero(np.isfinite(scores))
    needed = ", ".join(terms)
    if not len(usable):
        raise TableError(f"No row of {table.source} has a usable number in {needed}.")
    notes = table.notes
    if missing := len(table) - len(usable):
        notes += (f"Left out {counted(missing, 'row')} without a usable number in {needed}.",)
    rows = usable[np.argsort(-scores[usable], kind="stable")]
    return RankedTable(
        table=table,
        rows=rows,
        scores=scores[rows],
        score_column=table.find(score) if score else None,
        weights={} if score else recipe,
        ingredients={} if score else {column: columns[column][rows] for column in recipe},
        name_column=table.find(name) if name else next(iter(table.columns)),
        decimal=decimal,
        notes=notes,
    )
