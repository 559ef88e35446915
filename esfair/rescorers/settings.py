"""Reading a rescorer's settings, which are text when they come from a policy file."""

import math
import re
from datetime import timedelta
from typing import SupportsFloat

_SECONDS_PER_UNIT = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DURATION = re.compile(r"((?:[0-9]{1,9}(?:\.[0-9]+)?|\.[0-9]+)(?:e-?[0-9])?) ?(ms|[smhdw])?")


def as_number(value: object) -> float:
    """The value as a float, or NaN, which fails every range check and so gets its message."""
    if isinstance(value, bool) or not isinstance(value, str | SupportsFloat):
        return math.nan
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan


def as_proportion(value: object, example: float) -> float:
    """The value as a number from 0 to 1, or a ValueError that shows `example`."""
    number = as_number(value)
    if not 0 <= number <= 1:
        raise ValueError(f"got {value}, expected a number from 0 to 1, such as {example}")
    return number


def as_seconds(duration: object) -> float | None:
    """From `5`, `500ms`, `7d` and the like. None unless it is such a length, above zero."""
    text = str(duration.total_seconds() if isinstance(duration, timedelta) else duration)
    match = _DURATION.fullmatch(text.lower())
    return (match and float(match[1]) * _SECONDS_PER_UNIT[match[2] or "s"]) or None
