"""Run one of DuckDB's readers over a file's content, and tidy the cells it finds."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import numpy as np

# Extensions that are not built in would be fetched from the network.
OFFLINE: dict[str, str | bool | int | float | list[str]] = {"autoinstall_known_extensions": False}


@contextmanager
def staged(content: str | bytes) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
    """Yield a connection and a private file that holds the content.

    DuckDB would take the user's own path for a pattern or a URL, and rejects mixed line ends.
    """
    with tempfile.TemporaryDirectory(prefix="esfair-") as folder:
        path = Path(folder, "table")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with duckdb.connect(config={**OFFLINE, "temp_directory": folder}) as connection:
            connection.execute("SET enable_progress_bar = false")
            yield connection, str(path)


def tidy_columns(rows: duckdb.DuckDBPyRelation) -> list[list[str]]:
    """Return the columns, trimmed and with accents composed, without rows that hold nothing."""
    cells = ", ".join(
        f"coalesce(nfc_normalize(trim({name})), '') AS {name}" for name in rows.columns
    )
    columns = list(rows.project(cells).fetchnumpy().values())
    # A filter in DuckDB would compute every cell twice.
    empty = np.arange(len(columns[0]))
    for column in columns:
        empty = empty[column[empty] == ""]
    return [(np.delete(column, empty) if len(empty) else column).tolist() for column in columns]
