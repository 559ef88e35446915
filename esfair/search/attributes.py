"""From a hit's doc values or `_source` to the groups that it is in."""

import struct
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from msgspec import Raw

from esfair.policy.groups import AllGroup
from esfair.policy.policy import Policy
from esfair.search import codec
from esfair.search.fields import NUMERIC_TYPES, Column, FieldAccess
from esfair.search.group_queries import Query, all_of, any_of, group_query, in_indices, within
from esfair.search.reasons import FailedError

Row = tuple[bool | None, ...]  # one hit's membership of each group, in the policy's order

T = TypeVar("T")

_MOST_MEMOS = 2048
_LONGEST_MEMO = 96
_NARROW_FLOATS = {"float": "f", "half_float": "e"}
_COUNTABLE_TYPES = NUMERIC_TYPES | {"boolean", "keyword", "constant_keyword", "wildcard"}


class _Memo(dict[bytes, T]):
    """Results for short keys. Long ones hold the client's own fields, and seldom recur."""

    def __init__(self, compute: Callable[[bytes], T]) -> None:
        self._compute = compute

    def __missing__(self, key: bytes) -> T:
        result = self._compute(key)
        if len(self) >= _MOST_MEMOS:
            self.clear()
        if len(key) <= _LONGEST_MEMO:
            self[key] = result
        return result


class AttributeReader:
    """Reads one policy's fields as one set of indices maps them."""

    def __init__(self, policy: Policy, accesses: tuple[FieldAccess, ...]) -> None:
        self._policy = policy
        self.accesses = {access.field: access for access in accesses}
        self.from_source = [access for access in accesses if access.source_path]
        self._columns = [
            (access.field, column)
            for access in accesses
            if access.has_doc_values
            for column in access.columns
        ]
        self.doc_value_fields = sorted({column.name for _, column in self._columns})
        self.unknown: Row = (None,) * len(policy.groups)
        # Attributes take few values, so most hits are a look-up of their `fields` bytes.
        self.row_from_fields = _Memo(self._row_from_fields).__getitem__
        self.other_fields = _Memo(self._other_fields).__getitem__

    def row(self, fields: Mapping[str, Any], source: Mapping[str, Any]) -> Row:
        return self._policy.memberships(self.values(fields, source))

    def values(self, fields: Mapping[str, Any], source: Mapping[str, Any]) -> dict[str, list[Any]]:
        values: dict[str, list[Any]] = {field: [] for field in self.accesses}
        for field, column in self._columns:
            values[field] += [as_written(v, column.type) for v in fields.get(column.name, ())]
        for access in self.from_source:
            values[access.field] += values_at(source, str(access.source_path))
        return values

    def group_query(self, name: str) -> Query:
        return group_query(name, self._policy.groups, self.accesses)

    @cached_property
    def needed_counts(self) -> list[Query]:
        """For the groups whose counts the policy cannot do without."""
        names = self._policy.counted_groups
        return [self.group_query(name) for name in names]

    @cached_property
    def sides(self) -> dict[str, tuple[Query, Query]]:
        """For the log: the members and the known others of each group that can be counted."""
        sides = {}
        for name in self._policy.groups if self._policy.is_logged else ():
            with suppress(FailedError):
                if others := self._others_query(name):
                    sides[name] = (self.group_query(name), others)
        return sides

    @cached_property
    def matching_counts(self) -> Raw:
        return _sub_aggregations(groups=self.needed_counts)

    @cached_property
    def logged_counts(self) -> Raw:
        return _sub_aggregations(groups=self.needed_counts, sides=list(chain(*self.sides.values())))

    def _others_query(self, name: str) -> Query | None:
        """Documents known not to be in the group. None if the cluster might refuse to search."""
        group = self._policy.groups[name]
        if isinstance(group, AllGroup):
            parts = [query for part in group.all if (query := self._others_query(part))]
            return any_of(parts) if len(parts) == len(group.all) else None
        access = self.accesses[group.field]
        may_be_unindexed = not (access.has_doc_values or access.nested_path)
        if may_be_unindexed or any(c.type not in _COUNTABLE_TYPES for c in access.columns):
            return None
        known = [
            all_of([in_indices(c.indices), within(access, _filled(c))]) for c in access.columns
        ]
        return {"bool": {"filter": any_of(known), "must_not": self.group_query(name)}}

    def _row_from_fields(self, fields: bytes) -> Row:
        return self.row(codec.value_of(fields or b"{}"), {})

    def _other_fields(self, fields: bytes) -> Raw | None:
        members = codec.decode(fields, codec.MEMBERS)
        others = {name: members[name] for name in members if name not in self.doc_value_fields}
        return codec.raw(others) if others else None


_READERS: WeakValueDictionary[Hashable, AttributeReader] = WeakValueDictionary()


def reader_for(policy: Policy, accesses: tuple[FieldAccess, ...]) -> AttributeReader:
    """One reader serves all who see the same mappings, or its memos would multiply by callers."""
    reader = AttributeReader(policy, accesses)
    return _READERS.setdefault((id(policy), accesses), reader)  # a reader keeps its policy alive


def _sub_aggregations(**counted: list[Query]) -> Raw:
    return codec.raw({key: {"filters": {"filters": of}} for key, of in counted.items() if of})


def _filled(column: Column) -> Query:
    """A blank exists for the cluster, but leaves a hit's group unknown."""
    blanks = [{"terms": {column.name: ["", " "]}}] if column.type == "keyword" else []
    return {"bool": {"filter": {"exists": {"field": column.name}}, "must_not": blanks}}


def as_written(value: Any, field_type: str) -> Any:
    """Doc values widen the float 0.1 to 0.10000000149, which `lte: 0.1` would not accept."""
    if field_type == "scaled_float":  # kept as a whole number, and divided on the way out
        return float(f"{value:.15g}")
    if field_type not in _NARROW_FLOATS or not isinstance(value, float):
        return value
    layout = struct.Struct(_NARROW_FLOATS[field_type])
    for digits in range(1, 10):
        shorter = float(f"{value:.{digits}g}")
        try:
            if layout.pack(shorter) == layout.pack(value):
                return shorter
        except OverflowError:
            continue
    return value


def values_at(node: Any, path: str) -> Iterator[Any]:
    """`a.b` may be written as nested objects, as one dotted key, or as lists of either."""
    if isinstance(node, list):
        for entry in node:
            yield from values_at(entry, path)
    elif isinstance(node, dict):
        for key, child in node.items():
            if path == key or path.startswith(f"{key}."):
                yield from values_at(child, path[len(key) + 1 :])
    elif not path:
        yield node
