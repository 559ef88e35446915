"""Fairness of exposure (Singh and Joachims, KDD 2018): bounds on a group's expected attention."""

import math
from typing import ClassVar, Literal

from pydantic import ValidationInfo, field_validator

from esfair.rescorers.base import Candidates, Context, Placement, Rescorer
from esfair.rescorers.settings import as_number


class Exposure(Rescorer):
    """Draw from the most relevant mixture of rankings that keeps each exposure ratio in bounds.

    A ratio compares a group with all other candidates whose attribute is known. `groups` names
    the groups to constrain, by default all.
    """

    name: ClassVar[str] = "exposure"
    is_random: ClassVar[bool] = True

    constraint: Literal["demographic_parity", "disparate_treatment", "disparate_impact"]
    min_ratio: float = 1.0
    max_ratio: float | None = None
    groups: tuple[str, ...] | None = None

    @field_validator("min_ratio", mode="before")
    @classmethod
    def _lower_bound(cls, value: object) -> float:
        ratio = as_number(value)
        if not 0 <= ratio < math.inf:
            raise ValueError(f"got {value}, expected a number, 0 or more (1 is parity)")
        return ratio

    @field_validator("max_ratio", mode="before")
    @classmethod
    def _upper_bound(cls, value: object, info: ValidationInfo) -> float | None:
        if value is None:
            return None
        ratio = as_number(value)
        if not 0 < ratio < math.inf:
            raise ValueError(f"got {value}, expected a number above 0, or leave max_ratio out")
        if ratio < (lower := info.data.get("min_ratio", 0)):
            raise ValueError(f"{value} is below min_ratio ({lower:g}): raise it or lower min_ratio")
        return ratio

    @field_validator("groups", mode="before")
    @classmethod
    def _group_names(cls, names: object) -> object:
        if isinstance(names, str):
            return (names,)
        if isinstance(names, list | tuple) and not names:
            raise ValueError("name at least one group, or leave groups out to constrain all")
        return names

    def rank(self, candidates: Candidates, context: Context) -> Placement | None:
        raise NotImplementedError

    def named_groups(self) -> tuple[str, ...]:
        return self.groups or ()
