"""Which of a table's columns play which part, and the judgements that they hold."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from esfair.measures.columns import INSIDE, OUTSIDE, UNKNOWN, Codes, Floats, Indexes
from esfair.rescorers.deltr_model import MAX_FEATURES
from esfair.rescorers.settings import as_number
from esfair.tables import Table
from esfair.tables.protected import listing, protected_values
from esfair.training import letor
from esfair.training.errors import TrainingError
from esfair.training.judgements import Judgements

LARGEST_VALUE = 1e100  # squares must not overflow


@dataclass(frozen=True)
class Columns:
    label: str
    query: str | None
    attribute: str
    protected: Sequence[str]  # the attribute's values, as typed
    features: Mapping[str, str]  # each column, and the field that holds it at search time
    decimal: str | None = None
    is_letor: bool = False

    def read(self, table: Table, seed: int = 0) -> Judgements:
        labels = self._numbers(table, self.label)
        _refuse_rows(table, self.label, np.isnan(labels), "the judgement is empty")
        values = [self._numbers(table, column) for column in self.features]
        return Judgements(
            fields=tuple(self.features.values()),
            values=np.column_stack(values),
            labels=labels,
            membership=self._membership(table),
            queries=self._queries(table),
            rows=np.arange(len(table)),
            missing=0.0 if self.is_letor else None,
        ).grouped(seed)

    def describe_sides(self, table: Table, data: Judgements) -> str:
        """The attribute's values on each side, so that a stray spelling shows."""
        values = table.values(self.attribute)
        inside, outside = (
            listing(Counter(_comparable(v) for row in rows.tolist() for v in values[row]))
            for rows in (data.rows[data.membership == side] for side in (INSIDE, OUTSIDE))
        )
        return f"In the group: {inside}. Outside it: {outside}."

    def _numbers(self, table: Table, column: str) -> Floats:
        if self.is_letor and column not in table.columns:  # a sparse file to test on
            return np.zeros(len(table))
        numbers = table.numbers(column, decimal=self.decimal)
        _refuse_rows(table, column, np.abs(numbers) > LARGEST_VALUE, "the number is too large")
        if np.isnan(numbers).all():
            raise TrainingError(f"{table.source}: column {column!r} is empty. Leave it out.")
        return numbers

    def _queries(self, table: Table) -> Indexes:
        cells = table.columns[table.find(self.query)] if self.query else [""] * len(table)
        if self.query and any(cells):
            _refuse_rows(table, self.query, np.array([not c for c in cells]), "the query is empty")
        numbers: dict[str, int] = {}
        return np.array([numbers.setdefault(cell.casefold(), len(numbers)) for cell in cells])

    def _membership(self, table: Table) -> Codes:
        rows = [set(map(_comparable, row)) for row in table.values(self.attribute)]
        counts = Counter(value for row in rows for value in row)
        where = f"{self.attribute} of {table.source}"
        wanted = set(map(_comparable, protected_values(self.protected, counts, _comparable, where)))
        codes = [INSIDE if row & wanted else OUTSIDE if row else UNKNOWN for row in rows]
        if OUTSIDE not in codes:
            raise TrainingError(f"No row of {table.source} is outside the group to compare with.")
        return np.array(codes, dtype=np.uint8)


def choose_features(table: Table, options: Sequence[str], taken: Sequence[str]) -> dict[str, str]:
    """Read `--feature COLUMN[=FIELD]`. `taken` are the columns that have another part."""
    parts = [table.find(column) for column in taken]
    if len(set(parts)) < len(parts):
        raise TrainingError("--label, --query, --field and --folds must name different columns.")
    features: dict[str, str] = {}
    for option in (part for typed in options for part in typed.split(",")):
        name, _, field = option.partition("=")
        column = table.find(name)
        if column in parts or column in features:
            raise TrainingError(f"--feature {column}: that column is already in use. Leave it out.")
        features[column] = field.strip() or column
    if not 1 <= len(features) <= MAX_FEATURES:
        free = ", ".join(column for column in table.columns if column not in parts)
        raise TrainingError(
            f"Name 1 to {MAX_FEATURES:,} columns of numbers with --feature. Unused columns: {free}."
        )
    if len(set(features.values())) < len(features):
        raise TrainingError("Two features have the same field. Give each its own.")
    return features


def numbered_features(table: Table, attribute: str) -> list[str]:
    """A LETOR file's features, but for the one that holds the protected attribute."""
    others = (letor.LABEL, letor.QUERY, letor.COMMENT, table.find(attribute))
    return [column for column in table.columns if column not in others]


def _comparable(value: str) -> str:
    """Letter case aside, and with 1.000000 as 1: LETOR files write even a flag with decimals."""
    text = unicodedata.normalize("NFC", value).strip().casefold()
    return f"{as_number(text):.0f}" if re.fullmatch(r"-?[0-9]{1,15}\.0+", text) else text


def _refuse_rows(table: Table, column: str, wrong: np.ndarray, problem: str) -> None:
    if wrong.any():
        advice = "Correct it, or remove the row."
        raise table.cell_error(column, int(wrong.argmax()), f"{problem}. {advice}")
