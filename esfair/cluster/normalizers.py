"""Which keywords may store a listed value as another, such as `Féminin` as `feminin`.

`_field_caps` does not mention normalizers, so this takes a look at the mapping.
"""

import unicodedata
from collections.abc import Mapping
from typing import Any

import msgspec

from esfair.cluster.caller import Caller
from esfair.policy.groups import ValueGroup
from esfair.search import codec
from esfair.search.address import escape
from esfair.search.coverage import Coverage

_NORMALIZABLE_TYPES = frozenset({"keyword", "wildcard"})
_UNCASED_LETTER = "Lo"


async def with_normalizers(
    caller: Caller, target: str, options: Mapping[str, str], coverage: Coverage
) -> Coverage:
    """Where the cluster will not show a mapping, a normalizer is assumed: slower, but right."""
    policy, caps, covered = coverage.policy, coverage.caps, coverage.covered
    if caps is None:
        return coverage
    at_risk = {
        name: indices
        for group in policy.groups.values()
        if isinstance(group, ValueGroup) and any(map(_can_be_folded, group.values))
        for name in (group.field, f"{group.field}.keyword")
        if (indices := _normalizable(caps.types(name, covered)))
    }
    if not at_risk:
        return coverage
    answer = await caller.ask(target, f"_mapping/field/{escape(','.join(at_risk))}", options)
    told = codec.value_of(answer.data) if answer.status == 200 else {}
    normalized = frozenset(
        name
        for name, indices in at_risk.items()
        if not all(_keeps_spelling(told.get(index, {}), name) for index in indices)
    )
    return Coverage(policy, msgspec.structs.replace(caps, normalized=normalized), covered)


def _can_be_folded(value: str) -> bool:
    """Folding leaves ASCII alone, and the letters of scripts such as Chinese."""
    return any(not c.isascii() and unicodedata.category(c) != _UNCASED_LETTER for c in value)


def _normalizable(types: Mapping[str, frozenset[str]]) -> frozenset[str]:
    return frozenset[str]().union(*(types[kind] for kind in types.keys() & _NORMALIZABLE_TYPES))


def _keeps_spelling(index: Mapping[str, Any], name: str) -> bool:
    """Even `lowercase` does not: an index may redefine it, and it drops the dot of `İ`."""
    mappings = index.get("mappings", {}).get(name, {}).get("mapping", {}).values()
    return any(mapping.get("normalizer", "default") == "default" for mapping in mappings)
