"""A demo of the user's own file. Mistakes in the options show here, before a server starts."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from math import isnan

from esfair.demo.errors import OptionError
from esfair.demo.scenario import Scenario, multiplied_by
from esfair.tables import Table
from esfair.tables.protected import listing, protected_values

LABEL_COLUMNS = ("name", "title", "label")


def table_scenario(
    table: Table,
    *,
    field: str,
    protected: Sequence[str],
    query: str | None = None,
    search_field: str | None = None,
    score: str | None = None,
    decimal: str | None = None,
    share: float | None = None,
) -> Scenario:
    names = _field_names(table.columns)
    field = table.find(field)
    attribute = table.values(field)
    cells: dict[str, Sequence[object]] = {**table.columns, field: attribute}
    types = dict.fromkeys(table.columns, "text") | {field: "keyword"}
    counts = Counter(value.casefold() for row in attribute for value in row)
    values = protected_values(protected, counts, str.casefold, field)

    search: dict[str, object] = {"match_all": {}}
    ranking = "Every row, in the file's order. --query and --score rank them."
    if query:
        searched = table.find(search_field) if search_field else _most_matching(table, query)
        search = {"match": {names[searched]: query}}
        ranking = f'A search for "{query}" in {searched}, ranked by text score.'
    if score:
        score = table.find(score)
        if score == field:
            raise OptionError("--score and --field must name different columns.")
        cells[score], types[score] = _scores(table, score, decimal), "double"
        search = multiplied_by(search, field=names[score], missing=0)
        ranking = f"{ranking[:-1]} times {score}." if query else f"Every row, ranked by {score}."
        if missing := cells[score].count(None):
            ranking += f" Rows without a {score} come last ({missing:,})."

    label = _label_column(table, taken=(field, score))
    return Scenario(
        story=[
            *table.notes,
            f"{len(table):,} rows of {table.source}. Values of {field}: {listing(counts)}.",
            ranking,
        ],
        documents=_documents({names[column]: cells[column] for column in cells}),
        field_types={names[column]: kind for column, kind in types.items()},
        query=search,
        words=query or "",
        label_field=names[label] if label else None,
        group="protected",
        group_field=names[field],
        group_values=values,
        share=share,
    )


def _field_names(columns: Iterable[str]) -> dict[str, str]:
    """Dots, stars and a leading underscore have meanings in a cluster, so names lose them."""
    names: dict[str, str] = {}
    for column in columns:
        name = re.sub(r"\W+", "_", column.casefold()).strip("_") or "column"
        while name in names.values():
            name += "_"
        names[column] = name
    return names


def _most_matching(table: Table, query: str) -> str:
    """The column where most rows hold a word of the query: "singer" is a job before a surname."""
    words = "|".join(re.findall(r"\w+", query)) or re.escape(query)
    # Only ASCII marks a word's edge, because some scripts put no spaces between words.
    pattern = re.compile(rf"(?<![a-z0-9])(?:{words})(?![a-z0-9])", re.IGNORECASE)
    matches = {
        column: sum(1 for cell in cells if pattern.search(cell))
        for column, cells in table.columns.items()
    }
    if not any(matches.values()):
        raise OptionError(
            f"No row of {table.source} holds a word of {query!r}. Try another --query."
        )
    return max(matches, key=lambda column: matches[column])


def _scores(table: Table, column: str, decimal: str | None) -> list[float | None]:
    scores = table.numbers(column, decimal=decimal)
    if (negative := scores < 0).any():
        row = int(negative.argmax())
        problem = "is negative, and a cluster's scores cannot be. Add a constant to the column."
        raise table.cell_error(column, row, f"{scores[row]:g} {problem}")
    return [None if isnan(score) else score for score in scores.tolist()]


def _label_column(table: Table, taken: Sequence[str | None]) -> str | None:
    named = (column for column in table.columns if column.casefold() in LABEL_COLUMNS)
    unique = (
        column
        for column, cells in table.columns.items()
        if column not in taken and len(set(cells)) == len(cells)
    )
    return next(chain(named, unique), None)


def _documents(fields: Mapping[str, Sequence[object]]) -> list[dict[str, object]]:
    return [
        {name: cell for name, cell in zip(fields, row, strict=True) if cell not in ("", (), None)}
        for row in zip(*fields.values(), strict=True)
    ]
