"""Reading a file of bounded size, and the rules for every file that a command writes."""

import tempfile
from collections.abc import Iterable
from pathlib import Path


class OutputError(Exception):
    """A result cannot be written. The message names the cause."""


def read_file(path: Path, limit: int) -> bytes:
    """One byte past `limit` is enough to refuse a data file that was named by mistake."""
    with path.open("rb") as file:
        return file.read(limit + 1)


def check_output(path: Path | None, inputs: Iterable[Path | None]) -> None:
    """Refuse, before any time is spent, what could not or should not be written."""
    if path is None:
        return
    if not path.parent.is_dir():
        raise OutputError(f"Cannot write {path}: there is no folder {path.parent}.")
    if not path.exists():
        return
    if not path.is_file():
        raise OutputError(f"Cannot write {path}: it is not a regular file.")
    if any(source and source.exists() and path.samefile(source) for source in inputs):
        raise OutputError(
            f"Cannot write {path}: it is an input, which that would overwrite. Choose another name."
        )


def write_atomically(path: Path, lines: Iterable[str]) -> None:
    """A reader sees the old file or the new one, never a part of either."""
    target = path.resolve()
    try:
        # A temporary file would be readable by its owner alone; one in a folder follows the umask.
        with tempfile.TemporaryDirectory(prefix=".esfair-", dir=target.parent) as folder:
            draft = Path(folder, "draft")
            with draft.open("w", encoding="utf-8") as file:
                file.writelines(f"{line}\n" for line in lines)
            draft.replace(target)
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror}.") from None
