"""Lengths of time, as seconds."""

from typing import Annotated

from pydantic import BeforeValidator

from esfair.policy.validation import expected
from esfair.rescorers.settings import as_seconds


def _parse_duration(duration: object) -> float:
    if (seconds := as_seconds(duration)) is None:
        raise expected("a duration above zero, such as 5, 5s, 500ms or 2m")
    return seconds


Duration = Annotated[float, BeforeValidator(_parse_duration)]
