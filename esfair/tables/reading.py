"""Open a file and hand it to the reader for its format."""

import gzip
import zlib
from pathlib import Path

from esfair.tables.delimited import read_delimited
from esfair.tables.errors import TableError
from esfair.tables.json_lines import read_json_lines
from esfair.tables.table import Table

READERS = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".txt": read_delimited,
    ".ndjson": read_json_lines,
    ".jsonl": read_json_lines,
    ".json": read_json_lines,
}


def read_table(path: Path) -> Table:
    """Read every row of a UTF-8 CSV, TSV or NDJSON file, gzipped or not."""
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    try:
        if ending not in READERS:
            raise TableError(f"its name must end in one of {', '.join(READERS)}, or that and .gz.")
        table = READERS[ending](path.name, _text_of(path))
        if not len(table):
            raise TableError("it has a header but no rows.")
    except TableError as error:
        raise TableError(f"Cannot read {path}: {error}") from None
    return table


def _text_of(path: Path) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            return file.read()
    except UnicodeDecodeError:
        raise TableError("it is not UTF-8 text. Save it again as UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise TableError(f"{getattr(error, 'strerror', None) or error}.") from None
