"""How to get at a hit's attribute and leave the hit exactly as its client asked for it."""

from enum import Enum, auto
from typing import Any

from esfair.search import wildcards
from esfair.search.attributes import AttributeReader
from esfair.search.reasons import Reason, SkippedError
from esfair.search.request import Search

SOURCE_PARAMS = ("_source", "_source_includes", "_source_excludes")
_FIELD_OPTIONS = frozenset({"fields", "docvalue_fields", "stored_fields", "script_fields"})
_DEFINITIONS = ("runtime_mappings", "derived")
_RELEVANT = _FIELD_OPTIONS | {
    *_DEFINITIONS,
    "collapse",
    "suggest",
    "search_pipeline",
    "verbose_pipeline",
}


class Route(Enum):
    # Add the doc values to the search, and take them out of its hits again.
    ADD = auto()
    # The client asks for the same doc values itself.
    PRESENT = auto()
    # Ask for the hits' attributes by id. Added values would mix with those that the client asked
    # for, and taking them out again could drop its own or leave some that it may not see.
    LOOK_UP = auto()


def attribute_route(search: Search, reader: AttributeReader) -> Route:
    if not reader.from_source and not search.mentions(_RELEVANT):
        return Route.ADD
    needed = reader.doc_value_fields
    defined = [name for key in _DEFINITIONS for name in _keys(search.member(key))]
    if {*needed, *reader.accesses}.intersection(defined):
        raise SkippedError(
            Reason.ATTRIBUTE_HIDDEN, "The request redefines a field that the policy reads."
        )
    route = _route(search, reader)
    if route is Route.LOOK_UP and not search.returns_ids():
        raise SkippedError(
            Reason.ATTRIBUTE_HIDDEN,
            "With `stored_fields: _none_` the hits have no ids by which to read their attribute.",
        )
    return route


def _route(search: Search, reader: AttributeReader) -> Route:
    if reader.from_source and not returns_whole_source(search):
        return Route.LOOK_UP
    # Completions are given the added doc values too, and a pipeline can copy them anywhere.
    if search.names_pipeline() or search.suggests_completions():
        return Route.LOOK_UP
    needed = set(reader.doc_value_fields)
    doc_values = search.listed("docvalue_fields")
    others = [
        *(entry for entry in doc_values if isinstance(entry, dict) and "format" in entry),
        *search.listed("fields"),
        *search.listed("stored_fields"),
        *_keys(search.member("script_fields")),
    ]
    if _picked(needed, others):
        return Route.LOOK_UP
    present = _picked(needed, [*doc_values, search.member("collapse")])
    if present == needed:
        return Route.PRESENT
    return Route.LOOK_UP if present else Route.ADD


def returns_whole_source(search: Search) -> bool:
    hiding = frozenset({*SOURCE_PARAMS, "stored_fields", "script_fields"})
    return not search.mentions(hiding)


def _picked(names: set[str], entries: list[Any]) -> set[str]:
    patterns = [str(entry.get("field") if isinstance(entry, dict) else entry) for entry in entries]
    return {name for name in names if any(wildcards.matches(p, name) for p in patterns)}


def _keys(mapping: Any) -> list[str]:
    return list(mapping) if isinstance(mapping, dict) else []
