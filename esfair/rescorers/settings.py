"""Reading a rescorer's settings, which are text when they come from a policy file."""

import math
from typing import SupportsFloat


def as_number(value: object) -> float:
    """The value as a float, or NaN, which fails every range check and so gets its message."""
    if isinstance(value, bool) or not isinstance(value, str | SupportsFloat):
        return math.nan
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan
