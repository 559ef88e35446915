"""JSON by its content: an array of records, a saved search response, or a record on each line."""

import json
import re
from dataclasses import replace
from typing import Any

import msgspec

from esfair.search.attributes import values_at
from esfair.tables.errors import TableError
from esfair.tables.json_lines import read_json_lines
from esfair.tables.table import Table

HIT_KEYS = ("_id", "_index", "_score")

_RECORD_AND_MORE = re.compile(r".*\}[ \t]*\n\s*\S")


def read_json(source: str, text: str) -> Table:
    start = text.lstrip()
    try:
        if start.startswith("["):
            return _read_array(source, msgspec.json.decode(start, type=list[msgspec.Raw]))
        if not start or _RECORD_AND_MORE.match(start):
            return read_json_lines(source, text)
        return _read_object(source, text)
    except (msgspec.DecodeError, json.JSONDecodeError) as error:
        raise TableError(_syntax_error(text) or f"{error}.") from None
    except RecursionError:
        raise TableError("its JSON is nested too deeply.") from None


def _read_array(source: str, records: list[msgspec.Raw]) -> Table:
    for number, record in enumerate(records, 1):
        if memoryview(record)[0] != ord("{"):
            raise TableError(f"item {number} of its array is not a JSON object.")
    # Neither a NUL nor a line break can stand in a JSON string.
    lines = b"\0".join(records).translate(bytes.maketrans(b"\n\0", b" \n")).decode()
    table = read_json_lines(source, lines)
    return replace(table, place=lambda row: table.place(row).replace("line", "item"))


def _read_object(source: str, text: str) -> Table:
    document = json.loads(text)
    match document:
        case {"hits": {"hits": [*hits]}}:
            return _read_hits(source, hits, document)
        case {"error": _, "status": int(status)}:
            raise TableError(f"it is a cluster's error, with status {status}. Search again.")
        case {"responses": [*_]}:
            raise TableError("it holds several search responses. Save one of them by itself.")
    return read_json_lines(source, text.replace("\n", " "))


def _read_hits(source: str, hits: list[Any], response: dict[str, Any]) -> Table:
    if not hits:
        raise TableError("the search response has no hits.")
    records = (_record(hit, number) for number, hit in enumerate(hits, 1))
    table = read_json_lines(source, "\n".join(map(json.dumps, records)))
    notes = []
    total = next(values_at(response, "hits.total.value"), response["hits"].get("total"))
    if isinstance(total, int) and total > len(hits):
        notes.append(f"{source}: only {len(hits):,} of the search's {total:,} matches are in it.")
    if "reordered" in values_at(response, "fairness.outcome"):
        notes.append(f"{source}: esfair had already reordered these hits.")
    return replace(table, notes=tuple(notes), place=lambda row: f"hit {row + 1}", score="_score")


def _record(hit: Any, number: int) -> dict[str, Any]:
    """A hit's own keys and its `_source`, with whatever only `fields` has."""
    try:
        source, fields = dict(hit.get("_source") or {}), dict(hit.get("fields") or {})
    except (AttributeError, TypeError, ValueError):
        raise TableError(f"hit {number} is not shaped like a search's hit.") from None
    added = {
        name: values[0] if isinstance(values, list) and len(values) == 1 else values
        for name, values in fields.items()
        if not list(values_at(source, name))
    }
    return {key: hit.get(key) for key in HIT_KEYS} | added | source


def _syntax_error(text: str) -> str | None:
    """Look again with the standard parser, which knows the line."""
    constants: list[str] = []
    try:
        json.loads(text, parse_constant=constants.append)
    except json.JSONDecodeError as error:
        return f"line {error.lineno}, character {error.colno}: {error.msg}. It is not valid JSON."
    return f"JSON has no {constants[0]}. Write null in its place." if constants else None
