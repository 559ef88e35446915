"""Which files make up a log, and how DuckDB is given them."""

import gzip
import re
import zlib
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from esfair.evidence.report.errors import ReportError

# esfair puts a time stamp before the suffix; logrotate puts a number or a date after it.
_STAMP = r"-\d{8}T\d{12}Z"
_ROTATION = r"(?:\.\d+|-\d{4}[\d-]{4,})?"
_ZIPPED = r"(?:\.gz)?"
_ANY_LOG = re.compile(rf"[^.].*\.(?:ndjson|jsonl|log){_ROTATION}{_ZIPPED}", re.IGNORECASE)
_GZIP_MAGIC = b"\x1f\x8b"


def find_files(paths: Iterable[Path]) -> list[Path]:
    """Each file with its rotated siblings, and each folder's logs. None is listed twice."""
    found: dict[Path, Path] = {}
    for path in paths:
        try:
            for file in _folder_logs(path) if path.is_dir() else _with_siblings(path):
                found.setdefault(file.resolve(), file)
        except OSError as error:
            raise ReportError(f"Cannot read {path}: {error.strerror}.") from None
    # While a file is being zipped, or after `gzip --keep`, the same records are there twice.
    files = [
        file
        for real, file in found.items()
        if not (real.suffix == ".gz" and real.with_suffix("") in found)
    ]
    # Archives go last, so that the live file is opened before any time is spent on unzipping.
    return sorted(files, key=lambda file: file.suffix == ".gz")


def stage(file: Path, staged: Path, held: ExitStack) -> bool:
    """Make the file's text appear at `staged`, and say whether all of it could be had.

    DuckDB would take the user's own path for a pattern or a URL, and stop at a damaged archive.
    """
    try:
        with file.open("rb") as raw:
            is_zipped = raw.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
        if not is_zipped:
            staged.symlink_to(_steady_path(file, held))
            return True
        with gzip.open(file) as archive, staged.open("wb") as text:
            # Unlike read, read1 hands over what came before the damage.
            while block := archive.read1(1 << 20):
                text.write(block)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        return False
    except OSError as error:
        raise ReportError(f"Cannot read {file}: {error.strerror}.") from None
    return True


def _steady_path(file: Path, held: ExitStack) -> Path:
    """A path that still leads to this file if the proxy rotates it while the others are read."""
    if re.search(_STAMP, file.name):
        return file.resolve()
    return Path("/dev/fd", str(held.enter_context(file.open("rb")).fileno()))


def _folder_logs(folder: Path) -> list[Path]:
    if files := _matching(folder, _ANY_LOG):
        return files
    raise ReportError(f"{folder} holds no .ndjson, .jsonl or .log file. Name the log itself.")


def _with_siblings(path: Path) -> list[Path]:
    if path.exists() and not path.is_file():
        raise ReportError(f"Cannot read {path}: it is not a regular file. Save it as one first.")
    stem, suffix = re.escape(path.stem), re.escape(path.suffix)
    family = re.compile(f"{stem}(?:{suffix}{_ROTATION}|{_STAMP}{suffix}){_ZIPPED}")
    if files := _matching(path.parent, family):
        return files
    raise ReportError(f"Cannot read {path}: there is no such file.")


def _matching(folder: Path, name: re.Pattern[str]) -> list[Path]:
    return sorted(file for file in folder.iterdir() if name.fullmatch(file.name) and file.is_file())
