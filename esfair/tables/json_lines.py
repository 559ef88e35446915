"""NDJSON: one object a line. Nested keys become dotted column names."""

import json
from collections.abc import Iterator, Mapping

import duckdb

from esfair.tables.engine import staged, tidy_columns
from esfair.tables.errors import TableError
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
    return Table(source, named_columns([".".join(key).strip() for key in keys], columns))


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
