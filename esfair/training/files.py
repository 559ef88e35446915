"""Models on disk, for the library."""

from pathlib import Path

from pydantic import ValidationInfo

from esfair.files import read_file
from esfair.rescorers import deltr
from esfair.rescorers.deltr_model import MAX_SIZE


class Deltr(deltr.Deltr):
    """Order items by a model from `esfair train`. `model` is the file's path, or its JSON data."""

    @classmethod
    def _read(cls, path: Path, info: ValidationInfo) -> bytes:
        return read_file(path, MAX_SIZE)
