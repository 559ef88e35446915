"""NDJSON: one object a line. Nested keys become dotted column names."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

import duckdb

from esfair.tables.engine import staged, tidy_columns
from esfair.tables.errors import TableError
from esfair.tables.numbers import data_row
from esfair.tables.table import Table, named_columns

# Merging is slow, so it is given only the first record of each distinct structure.
MERGED_STRUCTURE = """
    SELECT json_group_structure(json) FROM (
        SELECT arg_min(json, rowid) AS json FROM records
        GROUP BY json_structure(json) ORDER BY min(rowid)
    )
"""


def read_json_lines(source: str, text: str) -> Table:
    with staged(text) as (connection, path):
        try:
            connection.execute("CREATE TABLE records AS FROM read_ndjson_objects(?)", [path])
            [(structure,)] = connection.sql(MERGED_STRUCTURE).fetchall()
        except duckdb.Error as error:
            raise TableError(_first_bad_line(text) or str(error)) from None
        shape = json.loads(structure or "null")
        if not isinstance(shape, dict):
            raise TableError(_first_bad_line(text) or "it has no rows.")
        keys = list(_leaves(shape))
        # Extract text: left to infer types, DuckDB would turn some strings into dates.
        pointers = duckdb.ConstantExpression([_pointer(key) for key in keys])
        cells = duckdb.FunctionExpression(
            "json_extract_string", duckdb.ColumnExpression("json"), pointers
        )
        split = ", ".join(f"cells[{number + 1}] AS c{number}" for number in range(len(keys)))
        rows = connection.table("records").project(cells.alias("cells")).project(split)
        columns = tidy_columns(rows)
    names = [".".join(key).strip() for key in keys]
    return Table(source, _merged(names, columns), place=partial(_line_of, text))


def _merged(names: Sequence[str], columns: Sequence[list[str]]) -> dict[str, list[str]]:
    """Records may spell one key in another letter case, or nested here and dotted there."""
    merged: dict[str, tuple[str, list[str]]] = {}
    for name, cells in zip(names, columns, strict=True):
        first, earlier = merged.setdefault(name.casefold(), (name, cells))
        if earlier is not cells:
            if any(a and b and a != b for a, b in zip(earlier, cells, strict=True)):
                raise TableError(f"a record has both {first!r} and {name!r}. Rename one.")
            earlier[:] = [a or b for a, b in zip(earlier, cells, strict=True)]
    return named_columns([name for name, _ in merged.values()], [c for _, c in merged.values()])


def _line_of(text: str, row: int) -> str:
    lines = enumerate(text.split("\n"), 1)
    filled = (
        number for number, line in lines if line.strip() and _holds_something(json.loads(line))
    )
    number = next(islice(filled, row, None), None)
    return f"line {number}" if number else data_row(row)


def _holds_something(node: object) -> bool:
    if isinstance(node, dict):
        return any(map(_holds_something, node.values()))
    return bool(node.strip(" ")) if isinstance(node, str) else node is not None


def _leaves(shape: Mapping[str, object]) -> Iterator[tuple[str, ...]]:
    for key, inner in shape.items():
        if isinstance(inner, dict):
            yield from ((key, *rest) for rest in _leaves(inner))
        else:
            yield (key,)


def _pointer(key: tuple[str, ...]) -> str:
    """The JSON pointer of RFC 6901."""
    return "".join("/" + part.replace("~", "~0").replace("/", "~1") for part in key)


def _first_bad_line(text: str) -> str | None:
    """Look again in Python, because DuckDB's line numbers for JSON are not the file's."""
    fix = "Put one whole JSON object on each line."
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip() and not isinstance(json.loads(line), dict):
                return f"line {number} is not a JSON object. {fix}"
        except json.JSONDecodeError as error:
            return f"line {number}, character {error.colno}: {error.msg}. {fix}"
    return None
