"""Who is in a group. Membership is True, False, or None where the hit does not say."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, model_validator
from pydantic_core import PydanticCustomError

from esfair.policy.validation import (
    Section,
    as_list,
    did_you_mean,
    either,
    expected,
    not_empty,
    objections_below,
    problem,
    split_commas,
)

_WHOLE_NUMBER = re.compile(r"[+-]?[0-9]{1,20}")
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")


def _as_number(value: object) -> float | None:
    if isinstance(value, str):
        text = value.strip()
        if _WHOLE_NUMBER.fullmatch(text):
            return int(text)  # a float would round the longer values of a `long` field
        return float(text) if _NUMBER.fullmatch(text) else None
    if isinstance(value, int | float) and not isinstance(value, bool) and value == value:
        return value  # NaN, a table's empty cell, is the one number unequal to itself
    return None


def _is_blank(value: object) -> bool:
    return not value.strip() if isinstance(value, str) else value is None or value != value


def _as_text(value: object) -> object:
    if _is_blank(value):
        raise problem("is blank, and a hit with a blank value counts as unknown; give a value")
    return str(value).lower() if isinstance(value, int | float) else value


def _check_field(field: str) -> str:
    if not field or field != field.strip() or not field.isprintable() or set(field) & set("*,"):
        raise expected("the full name of one field, with no wildcard or comma")
    return field


FieldName = Annotated[str, AfterValidator(_check_field)]
Text = Annotated[str, BeforeValidator(_as_text)]


class ValueGroup(Section):
    """Hits whose field holds one of the values."""

    field: FieldName
    values: Annotated[tuple[Text, ...], BeforeValidator(as_list), AfterValidator(not_empty)]

    @cached_property
    def folded_values(self) -> frozenset[str]:
        return frozenset(value.casefold() for value in self.values)

    @cached_property
    def _numbers(self) -> frozenset[float]:
        return frozenset(n for n in map(_as_number, self.values) if n is not None)

    def matches(self, value: object) -> bool:
        """Compare text and booleans as text, ignoring letter case, and numbers as numbers."""
        if isinstance(value, str | bool):
            return str(value).casefold() in self.folded_values
        if isinstance(value, list | tuple):
            return any(map(self.matches, value))
        return _as_number(value) in self._numbers

    def membership(self, values: Sequence[object]) -> bool | None:
        if any(map(self.matches, values)):
            return True
        return None if all(map(_is_blank, values)) else False


class RangeGroup(Section):
    """Hits whose field holds a number within the bounds."""

    field: FieldName
    lt: float | None = None
    lte: float | None = None
    gt: float | None = None
    gte: float | None = None

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        lower = [bound for bound in (self.gt, self.gte) if bound is not None]
        upper = [bound for bound in (self.lt, self.lte) if bound is not None]
        if not lower and not upper:
            raise problem("has no bound; give a number for lt, lte, gt or gte")
        if lower and upper and max(lower) >= min(upper) and not self.matches(max(lower)):
            raise problem("no number is in this range; put gt or gte below lt or lte")
        return self

    def matches(self, value: object) -> bool:
        """Whether the value is a number in the range, or text that spells one."""
        if isinstance(value, list | tuple):
            return any(map(self.matches, value))
        number = _as_number(value)
        return (
            number is not None
            and (self.lt is None or number < self.lt)
            and (self.lte is None or number <= self.lte)
            and (self.gt is None or number > self.gt)
            and (self.gte is None or number >= self.gte)
        )

    def membership(self, values: Sequence[object]) -> bool | None:
        if any(map(self.matches, values)):
            return True
        return None if all(_as_number(value) is None for value in values) else False


class AllGroup(Section):
    """Hits that are in every one of some other groups."""

    all: Annotated[tuple[str, ...], BeforeValidator(split_commas), AfterValidator(not_empty)]

    def membership(self, decided: Mapping[str, bool | None]) -> bool | None:
        parts = [decided[name] for name in self.all]
        if False in parts:
            return False
        return None if None in parts else True


Group = ValueGroup | RangeGroup | AllGroup


def group_kind(keys: Collection[object]) -> type[Group]:
    """The kind of group that a mapping with these keys describes."""
    if "all" in keys:
        return AllGroup
    if "values" not in keys and any(bound in keys for bound in ("lt", "lte", "gt", "gte")):
        return RangeGroup
    return ValueGroup


def parse_group(settings: object) -> Group:
    if isinstance(settings, Group):
        return settings
    if not isinstance(settings, Mapping):
        raise expected("a group such as {field: gender, values: [f]}")
    return group_kind(settings).model_validate(settings)


def undefined_group(name: str, defined: Collection[str]) -> PydanticCustomError:
    return expected(f"a group of this policy ({either(defined)}){did_you_mean(name, defined)}")


def parts_first(groups: Mapping[str, Group]) -> Iterable[str]:
    """The groups' names, with every `all` group after the groups that it is made of."""
    parts = {
        name: group.all if isinstance(group, AllGroup) else () for name, group in groups.items()
    }
    return tuple(TopologicalSorter(parts).static_order())


def check_parts(groups: dict[str, Group]) -> dict[str, Group]:
    """Refuse an `all` group that names an undefined group or, by any route, itself."""
    objections = [
        ((name, "all", position), part, undefined_group(part, groups))
        for name, group in groups.items()
        if isinstance(group, AllGroup)
        for position, part in enumerate(group.all)
        if part not in groups
    ]
    if objections:
        raise objections_below(objections)
    try:
        parts_first(groups)
    except CycleError as error:
        cycle = error.args[1][::-1]
        circular = problem(f"the group is part of itself ({' -> '.join(cycle)}); remove one link")
        raise objections_below([((cycle[0], "all"), cycle, circular)]) from None
    return groups
