"""A file of queries, as labelled search bodies."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from esfair.search.words import filled, placeholders, words_query
from esfair.tables import Table, TableError, read_table, read_text

DEFAULT_COLUMN = "query"
_JSON_LINES = (".ndjson", ".jsonl", ".json")
_MARKS_OF_A_SEARCH = ("query", "knn", "retriever")

Body = dict[str, Any]


class QueriesError(Exception):
    """The queries cannot be read. The message names the cause and the fix."""


@dataclass(frozen=True, slots=True)
class Query:
    label: str
    body: Body


@dataclass(frozen=True, slots=True)
class QueryFile:
    """`fields` or `template` turn text into a search. A table's text is in `column`."""

    path: Path
    fields: Sequence[str] = ()
    template: Path | None = None
    column: str | None = None
    sheet: str | None = None

    def read(self, tell: Callable[[str], None]) -> list[Query]:
        """In the file's order, with its repeats. `tell` hears what was left out."""
        try:
            queries = self._bodies() or self._from_table(self._table(), tell)
        except TableError as error:
            raise QueriesError(str(error)) from None
        if not queries:
            raise QueriesError(f"{self.path} holds no queries.")
        return queries

    def _bodies(self) -> list[Query]:
        """Empty if the file is not one of search bodies, and so may be a table."""
        if self.path.suffix.lower() not in _JSON_LINES or read_text(self.path).lstrip()[:1] == "[":
            return []
        lines = [(n, _json_object(line, f"{self.path}, line {n}")) for n, line in _lines(self.path)]
        if not any(_is_search(body) for _, body in lines):
            return []
        if self.fields or self.template or self.column or self.sheet:
            raise QueriesError(
                f"{self.path} holds whole searches, so leave out "
                "--search-field, --template, --column and --sheet."
            )
        for number, body in lines:
            if not _is_search(body):
                raise QueriesError(f"{self.path}, line {number}: the search has no `query` object.")
        return [_labelled(body) for _, body in lines]

    def _table(self) -> Table:
        if self.path.suffix.lower() in ("", ".txt") and self.column is None and self.sheet is None:
            return Table(self.path.name, {DEFAULT_COLUMN: [line for _, line in _lines(self.path)]})
        return read_table(self.path, sheet=self.sheet)

    def _from_table(self, table: Table, tell: Callable[[str], None]) -> list[Query]:
        if bool(self.fields) == bool(self.template):
            raise QueriesError(
                f"Say how to search for the text in {self.path}: "
                "with --search-field or with --template."
            )
        template = self._template()
        text = table.columns[table.find(self.column or DEFAULT_COLUMN)]
        columns = {
            name: text if name == DEFAULT_COLUMN else table.columns[table.find(name)]
            for name in placeholders(template)
        }
        for note in table.notes:
            tell(note)
        if blank := list(text).count(""):
            tell(f"{table.source}: rows with no query were left out: {blank:,}.")
        rows = [{name: cells[n] for name, cells in columns.items()} for n in range(len(table))]
        return [
            Query(label, filled(template, row))
            for label, row in zip(text, rows, strict=True)
            if label
        ]

    def _template(self) -> Body:
        if self.template is None:
            return {"query": words_query("{{query}}", self.fields)}
        template = _json_object(read_text(self.template), str(self.template))
        if not placeholders(template):
            raise QueriesError(f'{self.template} has no "{{{{query}}}}" to put each query in.')
        return template


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            yield number, line.strip()


def _json_object(text: str, place: str) -> Body:
    try:
        value = json.loads(text)
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", error)
        raise QueriesError(f"{place}: expected one whole JSON object: {cause}.") from None
    if not isinstance(value, dict):
        raise QueriesError(f"{place}: expected a JSON object.")
    return value


def _is_search(body: Body) -> bool:
    return any(isinstance(body.get(key), dict | list) for key in _MARKS_OF_A_SEARCH)


def _labelled(body: Body) -> Query:
    label = body.pop("label", None) or body.get("query") or body
    return Query(label if isinstance(label, str) else json.dumps(label, ensure_ascii=False), body)
