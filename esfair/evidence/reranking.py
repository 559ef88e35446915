"""A policy applied to a table: its rows in the order that the proxy would give such hits."""

import json
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from esfair.evidence.tabular import Distinct, field_cells, read_groups
from esfair.measures.columns import UNKNOWN, Floats, Indexes
from esfair.policy.policy import Policy
from esfair.rescorers.base import Figures, UnusableFeaturesError, UnusableScoresError
from esfair.rescorers.deltr import Deltr
from esfair.rescorers.ranking import rerank
from esfair.tables import Table, TableError


@dataclass(frozen=True)
class Options:
    score: str | None = None
    by: str | None = None
    ascending: bool = False
    seed: int = 0
    decimal: str | None = None


@dataclass(frozen=True)
class RankedList:
    """One query's rows, or all the table's."""

    query: str
    rows: Indexes  # the table's rows, first place first
    plain_places: Indexes  # where each of them stood by score alone, from 0
    satisfied: bool
    satisfied_before: bool
    ndcg: float | None
    groups: dict[str, Figures]


@dataclass(frozen=True)
class Reranked:
    lists: list[RankedList]
    warnings: list[str]


def rerank_table(table: Table, policy: Policy, options: Options) -> Reranked:
    """Raises TableError, naming the row or the query that is at fault."""
    if policy.rescorer.keeps_ledger:
        raise TableError(
            f"Policy {policy.name} is {policy.rescorer.name}, which ranks by the attention that "
            "earlier searches gave, and a file has none. Choose another rescorer."
        )
    scores = _scores(table, options)
    groups = read_groups(table, policy, decimal=options.decimal)
    # Floats, with NaN for unknown, are the form of column that `rerank` reads fastest.
    members = {name: np.where(c == UNKNOWN, np.nan, c) for name, c in groups.codes.items()}
    features = {f: _feature(table, f, policy, options) for f in policy.rescorer.feature_fields()}

    def rank(query: str, rows: Indexes) -> RankedList:
        plain = rows[(scores[rows] * (1 if options.ascending else -1)).argsort(kind="stable")]
        merit = scores[plain]
        unread = [None] * (len(plain) - policy.window)
        try:
            ranking = rerank(
                # Mirrored, not negated: exposure and NDCG need scores of the same sign.
                merit[0] + (merit[-1] - merit) if options.ascending else merit,
                {name: column[plain] for name, column in members.items()},
                policy.rescorer,
                k=policy.k,
                window=policy.window,
                # One seed for all queries would draw alike for each, and chance would not even out.
                seed=zlib.crc32(f"{options.seed} {query.casefold()}".encode())
                if options.by
                else options.seed,
                attention=policy.attention,
                features={
                    field: [_decoded(column[row]) for row in plain[: policy.window]] + unread
                    for field, column in features.items()
                },
            )
        except (UnusableScoresError, UnusableFeaturesError) as error:
            where = f", {options.by} {query!r}" if options.by else ""
            raise TableError(f"Cannot rank {table.source}{where}: {error}") from None
        places = np.array(ranking.order, np.intp)
        return RankedList(
            query,
            plain[places],
            places,
            ranking.satisfied,
            ranking.satisfied_before,
            ranking.ndcg,
            ranking.groups,
        )

    lists = [rank(query, rows) for query, rows in _queries(table, options.by)]
    return Reranked(lists, groups.warnings)


def _scores(table: Table, options: Options) -> Floats:
    name = options.score or table.score
    if name is None:
        columns = ", ".join(map(repr, table.columns))
        raise TableError(f"Name the column to rank by with --score. {table.source} has {columns}.")
    scores = table.numbers(name, decimal=options.decimal)
    if len(unusable := np.flatnonzero(~np.isfinite(scores))):
        row = int(unusable[0])
        cell = table.columns[table.find(name)][row]
        problem = f"{cell!r} is too large" if cell else "the score is empty"
        others = f" Rows without a score: {len(unusable):,}." if len(unusable) > 1 else ""
        fix = "Give the row a score, remove it, or rank by another column with --score."
        raise table.cell_error(name, row, f"{problem}.{others} {fix}")
    return scores


def _queries(table: Table, by: str | None) -> list[tuple[str, Indexes]]:
    """Each query with its rows, in order of first appearance. Letter case makes no new query."""
    if by is None:
        return [("", np.arange(len(table)))]
    cells = table.columns[table.find(by)]
    spellings = Distinct.of(cells)
    if "" in spellings.cells:
        raise table.cell_error(by, spellings.first_row(""), "the query is empty. Fill it in.")
    queries = Distinct.of([cell.casefold() for cell in spellings.cells]).rows[spellings.rows]
    ends = np.bincount(queries).cumsum()[:-1]
    return [(cells[rows[0]], rows) for rows in np.split(queries.argsort(kind="stable"), ends)]


def _feature(table: Table, field: str, policy: Policy, options: Options) -> Sequence[object]:
    """A column of numbers if it is one, as a model's must be; else its text."""
    cells = field_cells(table, field)
    if not any(cells):
        raise TableError(
            f"{table.source}: the rescorer reads {field!r}, which is empty throughout."
        )
    try:
        numbers: list[float] = table.numbers(field, decimal=options.decimal).tolist()
    except TableError:
        if isinstance(policy.rescorer, Deltr):
            raise
        return cells
    return numbers


def _decoded(cell: object) -> object:
    """A JSON array is a vector or several texts, and an empty cell is no value."""
    if isinstance(cell, str) and cell.startswith("["):
        with suppress(ValueError, RecursionError):
            return [value for value in json.loads(cell) if value is not None]
    return None if cell == "" else cell
