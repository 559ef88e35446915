"""Lengths of time, as seconds."""

import re
from typing import Annotated

from pydantic import BeforeValidator

from esfair.policy.validation import expected

_SECONDS_PER_UNIT = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_DURATION = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?|\.[0-9]+) ?(ms|s|m|h)?")


def _parse_duration(duration: object) -> float:
    match = _DURATION.fullmatch(str(duration).lower())
    if not match or float(match[1]) == 0:
        raise expected("a duration above zero, such as 5, 5s, 500ms or 2m")
    return float(match[1]) * _SECONDS_PER_UNIT[match[2] or "s"]


Duration = Annotated[float, BeforeValidator(_parse_duration)]
