"""Open a file and hand it to the reader for its format."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from esfair.tables.delimited import read_delimited
from esfair.tables.errors import TableError
from esfair.tables.json_documents import read_json
from esfair.tables.parquet import read_parquet
from esfair.tables.table import Table
from esfair.tables.workbook import read_workbook

DELIMITED = (".csv", ".tsv", ".txt")
JSON = (".ndjson", ".jsonl", ".json")
WORKBOOK = (".xlsx", ".xlsm")
ENDINGS = (*DELIMITED, *JSON, *WORKBOOK, ".parquet")


def read_table(path: Path, *, sheet: str | None = None) -> Table:
    """Read every row of a CSV, TSV, JSON, Excel or Parquet file, gzipped or not."""
    with naming(path):
        table = _read(path, sheet)
        if not len(table):
            raise TableError("it has a header but no rows.")
    return table


def read_text(path: Path) -> str:
    """A UTF-8 file, gzipped or not, for a format that the caller parses. Raises TableError."""
    with naming(path):
        return _text_of(path)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before the cause of a TableError."""
    try:
        yield
    except TableError as error:
        raise TableError(f"Cannot read {path}: {error}") from None


def _read(path: Path, sheet: str | None) -> Table:
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    if ending not in ENDINGS:
        raise TableError(f"its name must end in one of {', '.join(ENDINGS)}, or that and .gz.")
    if ending in WORKBOOK:
        return read_workbook(path.name, _bytes_of(path), sheet)
    if sheet is not None:
        raise TableError("only an Excel file has sheets. Leave out --sheet.")
    if ending in DELIMITED:
        return read_delimited(path.name, _text_of(path))
    if ending in JSON:
        return read_json(path.name, _text_of(path))
    return read_parquet(path.name, _bytes_of(path))


def _text_of(path: Path) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(_bytes_of(path)), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise TableError("it is not UTF-8 text. Save it again as UTF-8.") from None


def _bytes_of(path: Path) -> bytes:
    try:
        content = path.read_bytes()
        return gzip.decompress(content) if path.suffix.lower() == ".gz" else content
    except (OSError, EOFError, zlib.error) as error:
        raise TableError(f"{getattr(error, 'strerror', None) or error}.") from None
