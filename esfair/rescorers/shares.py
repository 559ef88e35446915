"""A group's target share: a number, or its share of everything that matched."""

from typing import Annotated, Final, Literal

from pydantic import BeforeValidator

from esfair.rescorers.settings import as_number

MATCHING: Final = "matching"


def _parse_share(value: object) -> float | str:
    if value == MATCHING:
        return MATCHING
    share = as_number(value)
    if not 0 < share < 1:
        raise ValueError(
            f"got {value}, expected a share above 0 and below 1 (0.4 means 40%), or {MATCHING}"
        )
    return share


Share = Annotated[float | Literal["matching"], BeforeValidator(_parse_share)]
