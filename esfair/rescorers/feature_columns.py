"""A caller's column of numbers, texts or vectors, in the form that a search's hits give."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

import numpy as np

from esfair.measures.columns import is_missing
from esfair.rescorers.base import UnusableFeaturesError


def feature_values(
    features: Mapping[str, Any], name: str, count: int, indexes: Iterable[int]
) -> list[Sequence[Any]]:
    """For each index, the values there; none for None, NaN or NA."""
    if name not in features:
        raise UnusableFeaturesError(f"the rescorer reads {name!r}: pass it in `features`")
    column = features[name]
    if isinstance(column, str | Mapping) or not isinstance(column, Iterable):
        raise UnusableFeaturesError(f"{name!r} must be a column, with one entry for each score")
    cells = list(column)
    if len(cells) != count:
        raise UnusableFeaturesError(f"{name!r} has {len(cells)} entries for {count} scores")
    return [_values(cells[index]) for index in indexes]


def _values(cell: Any) -> Sequence[Any]:
    if isinstance(cell, np.ndarray) and cell.ndim == 1 and cell.dtype.kind in "iuf":
        return cast(
            "Sequence[float]", cell
        )  # a list of a vector's numbers would cost more than MMR
    if isinstance(cell, np.ndarray | np.generic):
        cell = cell.tolist()
    if isinstance(cell, str):
        return [cell]
    if isinstance(cell, Iterable):
        return list(cell)
    return [] if is_missing(cell) else [cell]
