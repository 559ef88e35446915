"""Models on disk, and the rules for what `esfair train` writes."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from pydantic import ValidationInfo

from esfair.rescorers import deltr
from esfair.rescorers.deltr_model import MAX_SIZE
from esfair.training.errors import TrainingError


class Deltr(deltr.Deltr):
    """Order items by a model from `esfair train`. `model` is the file's path, or its JSON data."""

    @classmethod
    def _read(cls, path: Path, info: ValidationInfo) -> bytes:
        return read_file(path, MAX_SIZE)


def read_file(path: Path, limit: int) -> bytes:
    """One byte past `limit` is enough to refuse a data file that was named by mistake."""
    with path.open("rb") as file:
        return file.read(limit + 1)


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Refuse, before any time is spent on training, what could not or should not be written."""
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise TrainingError("--output and --export name the same file. Change one.")
    for path in outputs:
        if not path.parent.is_dir():
            raise TrainingError(f"Cannot write {path}: there is no folder {path.parent}.")
        if path.exists() and not path.is_file():
            raise TrainingError(f"Cannot write {path}: it is not a regular file.")
        if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
            raise TrainingError(f"Cannot write {path}: it is an input. Choose another name.")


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
        raise TrainingError(f"Cannot write {path}: {error.strerror}.") from None
