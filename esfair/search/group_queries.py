"""A policy's groups as queries, so that the cluster can count their members."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from esfair.policy.groups import AllGroup, Group, RangeGroup, ValueGroup
from esfair.search.fields import NUMERIC_TYPES, Column, FieldAccess
from esfair.search.reasons import FailedError, Reason

Query = dict[str, Any]

_LARGEST_HALF_FLOAT = 65504


def group_query(
    name: str, groups: Mapping[str, Group], accesses: Mapping[str, FieldAccess]
) -> Query:
    """Matches the documents that the group's own test would accept, in covered indices only."""
    group = groups[name]
    if isinstance(group, AllGroup):
        return all_of([group_query(part, groups, accesses) for part in group.all])
    access = accesses[group.field]
    if not access.columns:
        raise _uncountable(group.field, "has no keyword form")
    return any_of(
        [
            all_of([in_indices(column.indices), within(access, _column_query(group, column))])
            for column in access.columns
        ]
    )


def all_of(queries: list[Any]) -> Query:
    return {"bool": {"filter": queries}}


def any_of(queries: list[Query]) -> Query:
    return {"bool": {"should": queries}} if queries else {"match_none": {}}


def in_indices(indices: frozenset[str]) -> Query:
    return {"terms": {"_index": sorted(indices)}}


def within(access: FieldAccess, query: Query) -> Query:
    if access.nested_path is None:
        return query
    return {"nested": {"path": access.nested_path, "query": query, "ignore_unmapped": True}}


def _column_query(group: ValueGroup | RangeGroup, column: Column) -> Query:
    if isinstance(group, RangeGroup):
        if column.type not in NUMERIC_TYPES:
            raise _uncountable(group.field, "holds its numbers as text")
        limits = group.model_dump(include={"lt", "lte", "gt", "gte"}, exclude_none=True)
        if column.type == "half_float":  # the cluster rounds 0.3 in a document, and not in a range
            limits = {side: _as_half_float(limit) for side, limit in limits.items()}
        return {"range": {column.name: limits}}
    if column.type == "boolean":
        return {"terms": {column.name: [flag for flag in (True, False) if group.matches(flag)]}}
    if column.type in NUMERIC_TYPES:
        return {"terms": {column.name: [value for value in group.values if _is_number(value)]}}
    if column.type == "ip":
        return {"terms": {column.name: group.values}}
    # A term is normalized as the documents were, while the regexp for these may not be.
    accented = [value for value in group.values if column.is_normalized and not value.isascii()]
    as_stored = [{"term": {column.name: value}} for value in accented]
    return any_of([*(_text_query(column.name, value) for value in group.values), *as_stored])


def _text_query(field: str, value: str) -> Query:
    if value.lower() == value.upper():
        return {"term": {field: value}}
    if value.isascii():
        return {"term": {field: {"value": value, "case_insensitive": True}}}
    # `case_insensitive` knows only ASCII letters.
    return {"regexp": {field: "".join(map(_in_either_case, value))}}


def _in_either_case(character: str) -> str:
    spellings = sorted({character, character.lower(), character.upper()})
    return '\\"' if character == '"' else "(" + "|".join(f'"{s}"' for s in spellings) + ")"


def _as_half_float(number: float) -> float:
    return float(np.float16(number)) if abs(number) <= _LARGEST_HALF_FLOAT else number


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False


def _uncountable(field: str, problem: str) -> FailedError:
    return FailedError(
        Reason.UNUSABLE_FIELD,
        f"The cluster cannot count a group's share, because the field `{field}` {problem}.",
    )
