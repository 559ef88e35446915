"""How a policy's fields can be read and queried, worked out from `_field_caps`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import msgspec

from esfair.policy.groups import RangeGroup
from esfair.policy.policy import Policy
from esfair.search.reasons import FailedError, Reason

NUMERIC_TYPES = frozenset(
    {"byte", "short", "integer", "long", "unsigned_long"}
    | {"half_float", "float", "double", "scaled_float"}
)
# With fielddata on, these have doc values, but of words and not of what was written.
_ANALYSED_TYPES = frozenset({"text", "match_only_text", "search_as_you_type", "annotated_text"})
# OpenSearch answers with the index's name for the value. Elasticsearch lists the type as `keyword`.
_MISLEADING_DOC_VALUES = _ANALYSED_TYPES | {"constant_keyword"}
_FLAT_TYPES = frozenset({"flat_object", "flattened"})
_TEXTUAL_TYPES = _ANALYSED_TYPES | _FLAT_TYPES | {"keyword", "constant_keyword", "wildcard"}
_READABLE_TYPES = NUMERIC_TYPES | _TEXTUAL_TYPES | {"boolean", "ip"}
_LEAF_TYPES = _READABLE_TYPES - _FLAT_TYPES


class Capability(msgspec.Struct):
    aggregatable: bool = False
    indices: list[str] | None = None  # None when it is the same in every index


class FieldCaps(msgspec.Struct):
    """The cluster's answer: the concrete indices, and each field's types among them."""

    indices: list[str]
    fields: dict[str, dict[str, Capability]] = {}
    failed_indices: int = 0  # Elasticsearch leaves these out of the rest
    normalized: frozenset[str] = frozenset()  # may not store the listed values; from the mapping

    def types(self, field: str, among: frozenset[str]) -> dict[str, frozenset[str]]:
        """Each type that the field has in those indices, with the indices where it has it."""
        found = {
            kind: among.intersection(capability.indices or self.indices)
            for kind, capability in self.fields.get(field, {}).items()
            if kind != "unmapped"
        }
        types = {kind: indices for kind, indices in found.items() if indices}
        if types or "." not in field:
            return types
        # Elasticsearch lists a `flattened` field, but none of the keys in it.
        above = self.types(field.rpartition(".")[0], among)
        return above if above.keys() == {"flattened"} else {}

    def merged(self, other: "FieldCaps") -> "FieldCaps":
        failed = self.failed_indices + other.failed_indices
        whole = FieldCaps(sorted({*self.indices, *other.indices}), {}, failed)
        for part in (self, other):
            for field, kinds in part.fields.items():
                for kind, capability in kinds.items():
                    known = whole.fields.setdefault(field, {}).get(kind) or Capability(True, [])
                    whole.fields[field][kind] = Capability(
                        known.aggregatable and capability.aggregatable,
                        [*(known.indices or ()), *(capability.indices or part.indices)],
                    )
        return whole

    def has_doc_values(self, field: str) -> bool:
        """Asking for doc values fails every searched index that maps the field without them."""
        return field in self.fields and all(
            kind == "unmapped" or (capability.aggregatable and kind not in _MISLEADING_DOC_VALUES)
            for kind, capability in self.fields[field].items()
        )


@dataclass(frozen=True, slots=True)
class Column:
    """Where some indices keep a field's whole values."""

    name: str
    type: str
    indices: frozenset[str]
    is_normalized: bool = False


@dataclass(frozen=True, slots=True)
class FieldAccess:
    field: str
    columns: tuple[Column, ...]  # empty if an index has the field only as analysed text
    nested_path: str | None
    source_path: str | None  # set when the values must be read from `_source`
    has_doc_values: bool  # with a source path as well, both are read


def names_to_ask_about(fields: Iterable[str]) -> list[str]:
    return sorted(
        {name for field in fields for name in (field, f"{field}.keyword", *_parents(field))}
    )


def field_accesses(
    policy: Policy, caps: FieldCaps, covered: frozenset[str]
) -> tuple[FieldAccess, ...]:
    """Raises FailedError if a field is missing from, or of no use in, the covered indices."""
    return tuple(field_access(policy, field, caps, covered) for field in policy.fields)


def field_access(
    policy: Policy, field: str, caps: FieldCaps, covered: frozenset[str]
) -> FieldAccess:
    ranged = any(isinstance(g, RangeGroup) and g.field == field for g in policy.groups.values())
    types = caps.types(field, covered)
    if not types:
        raise FailedError(
            Reason.MISSING_FIELD,
            f"The field `{field}` is not mapped in the searched indices, is an object, or is "
            "hidden from this caller.",
        )
    usable = NUMERIC_TYPES | _TEXTUAL_TYPES if ranged else _READABLE_TYPES
    if unusable := sorted(types.keys() - usable):
        needed = "numbers" if ranged else "text, numbers or booleans"
        raise FailedError(
            Reason.UNUSABLE_FIELD,
            f"The field `{field}` is of type {unusable[0]}, and its group needs {needed}.",
        )
    columns = _columns(field, types, caps)
    parents = _parents(field)
    nested_path = next((p for p in parents if "nested" in caps.types(p, covered)), None)
    has_doc_values = (
        bool(columns) and not nested_path and all(caps.has_doc_values(c.name) for c in columns)
    )
    if has_doc_values and not any(column.is_normalized for column in columns):
        return FieldAccess(field, columns, None, None, has_doc_values=True)
    # A multi-field such as `gender.keyword` is written under its parent's name.
    mapped = frozenset[str]().union(*types.values())
    leaves = (parent for parent in parents if caps.types(parent, mapped).keys() & _LEAF_TYPES)
    return FieldAccess(field, columns, nested_path, next(leaves, field), has_doc_values)


def _columns(
    field: str, types: Mapping[str, frozenset[str]], caps: FieldCaps
) -> tuple[Column, ...]:
    columns = []
    for kind, indices in types.items():
        if kind not in _ANALYSED_TYPES:
            columns.append(Column(field, kind, indices, field in caps.normalized))
        elif caps.types(whole := f"{field}.keyword", indices).get("keyword") == indices:
            columns.append(Column(whole, "keyword", indices, whole in caps.normalized))
        else:
            return ()
    return tuple(columns)


def _parents(field: str) -> list[str]:
    """`a.b.c` has `a.b` and `a`, nearest first."""
    parts = field.split(".")
    return [".".join(parts[:length]) for length in range(len(parts) - 1, 0, -1)]
