"""Parquet: typed columns as text. Structs become dotted names, and lists JSON arrays."""

from collections.abc import Iterator
from typing import Any

import duckdb

from esfair.tables.engine import staged, tidy_columns
from esfair.tables.errors import TableError
from esfair.tables.table import Table, named_columns


def read_parquet(source: str, content: bytes) -> Table:
    with staged(content) as (connection, path):
        try:
            connection.execute("SET TimeZone = 'UTC'")  # the same text on every machine
            rows = connection.read_parquet(path)
            leaves = [
                leaf
                for name, kind in zip(rows.columns, rows.types, strict=True)
                for leaf in _leaves(name, _identifier(name), kind)
            ]
            cells = ", ".join(f"{sql} AS c{number}" for number, (_, sql) in enumerate(leaves))
            columns = tidy_columns(rows.project(cells))
        except duckdb.Error as error:
            cause = str(error).replace(path, source).partition("\n")[0]
            raise TableError(f"it is not a whole Parquet file ({cause}).") from None
    return Table(source, named_columns([name.strip() for name, _ in leaves], columns))


def _leaves(name: str, sql: str, kind: Any) -> Iterator[tuple[str, str]]:
    """Each column's name, and the SQL that gives its text."""
    if kind.id == "struct":
        for key, inner in kind.children:
            yield from _leaves(f"{name}.{key}", f"({sql}).{_identifier(key)}", inner)
    elif kind.id in ("list", "array", "map"):
        yield name, f"to_json({sql})::VARCHAR"
    elif kind.id in ("float", "double"):
        yield name, f"CASE WHEN NOT isnan({sql}) THEN ({sql})::VARCHAR END"
    else:
        yield name, f"({sql})::VARCHAR"


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
