"""Lists, arrays and data-frame columns as NumPy arrays. Rows are matched by position."""

import struct
from collections.abc import Hashable, Sequence
from itertools import repeat
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Indexes = NDArray[np.intp]
Column = Any  # data-frame libraries are never imported, so their types cannot be named

OUTSIDE, INSIDE, UNKNOWN, _OTHER = range(4)
_CODES: dict[object, int] = {False: OUTSIDE, True: INSIDE, None: UNKNOWN}
_SEQUENCES = (list, tuple)


def number_column(values: Column, label: str) -> Floats:
    """The column as floats, with NaN for missing values."""
    if type(values) in _SEQUENCES:
        try:  # three times as fast as NumPy's own conversion
            return np.frombuffer(struct.pack(f"{len(values)}d", *values))
        except struct.error:
            pass
    array = _array(values, label)
    if array.dtype.kind in "biuf":
        return array.astype(np.float64, copy=False)
    return np.array([_number(value, label, row) for row, value in enumerate(array.tolist())])


def finite_column(values: Column, label: str) -> Floats:
    """The column as floats, none of which may be missing or infinite."""
    numbers = number_column(values, label)
    if len(rows := (~np.isfinite(numbers)).nonzero()[0]):
        raise ValueError(
            f"{label} has {numbers[rows[0]]} in row {rows[0]}, expected a finite number"
        )
    return numbers


def member_flags(values: Column, label: str) -> Flags:
    """Whether each item is known to be in the group."""
    flags: Flags = membership_column(values, label) == INSIDE
    return flags


def membership_column(values: Column, label: str) -> Codes:
    """The column as INSIDE, OUTSIDE and, for None, NaN and NA, UNKNOWN."""
    if type(values) in _SEQUENCES:
        return _codes_of_list(values, label)
    array = _array(values, label)
    if array.dtype.kind == "b":
        return array.astype(np.uint8)
    if array.dtype.kind in "iuf":
        inside, unknown = array == 1, np.isnan(array)
        if (inside | unknown | (array == 0)).all():
            return np.where(unknown, UNKNOWN, inside).astype(np.uint8)
    return _codes_of_list(array.tolist(), label)


def label_column(values: Column, label: str, known: Sequence[Hashable]) -> Indexes:
    """Each value's place in `known`, or -1."""
    places = {value: place for place, value in enumerate(known)}
    try:
        return np.fromiter(map(places.get, _array(values, label).tolist(), repeat(-1)), np.intp)
    except TypeError:
        raise ValueError(f"{label} must hold one label in each row") from None


def index_column(values: Column, label: str, count: int) -> Indexes:
    """The column as distinct row numbers below `count`."""
    numbers = finite_column(values, label)
    is_bad = (numbers < 0) | (numbers >= count) | (np.floor(numbers) != numbers)
    if len(rows := is_bad.nonzero()[0]):
        raise ValueError(
            f"{label} has {numbers[rows[0]]:g} in row {rows[0]}, "
            f"expected the number of one of the {count} items, counted from 0"
        )
    indexes = numbers.astype(np.intp)
    if len(repeated := (np.bincount(indexes) > 1).nonzero()[0]):
        raise ValueError(f"{label} has item {repeated[0]} more than once")
    return indexes


def check_whole(name: str, value: object, least: int) -> None:
    if not isinstance(value, (int, Integral)) or int(value) < least:
        raise ValueError(f"got {name}={value!r}, expected a whole number, {least} or more")


def check_length(column: NDArray[Any], label: str, count: int) -> None:
    if len(column) != count:
        raise ValueError(f"{label} has {len(column)} rows, expected {count}: one for each item")


def _array(values: Column, label: str) -> NDArray[Any]:
    if isinstance(values, np.ndarray) and type(values) is not np.ndarray:
        values = values.tolist()  # `asarray` would uncover a masked array's hidden values
    array = np.asarray(values, dtype=object if isinstance(values, _SEQUENCES) else None)
    if array.ndim != 1:
        raise ValueError(f"{label} must be one column: a list, an array or a data-frame column")
    return array


def _codes_of_list(values: Sequence[Any], label: str) -> Codes:
    try:
        packed = bytearray(values)
        if not packed.translate(None, b"\0\1"):
            return np.frombuffer(packed, np.uint8)
    except (TypeError, ValueError):
        pass  # not all are True or False
    try:
        packed = bytearray(map(_CODES.get, values, repeat(_OTHER)))
    except TypeError:
        raise ValueError(f"{label} must hold one True, False or None in each row") from None
    row = -1
    while (row := packed.find(_OTHER, row + 1)) >= 0:
        if not is_missing(values[row]):
            raise ValueError(
                f"{label} has {values[row]!r} in row {row}, expected True, False or None: "
                "compare the column with the group's value first"
            )
        packed[row] = UNKNOWN
    return np.frombuffer(packed, np.uint8)


def _number(value: Any, label: str, row: int) -> float:
    if is_missing(value):
        return np.nan
    if isinstance(value, str | bytes) or not hasattr(value, "__float__"):
        raise ValueError(f"{label} has {value!r} in row {row}, expected a number")
    return float(value)


def is_missing(value: object) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas' NA is neither equal nor unequal to itself
        return True
