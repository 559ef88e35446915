"""`filter_path`, applied here because the cluster's would remove what a rescorer has to read."""

import re
from itertools import groupby
from typing import Any

import msgspec
from msgspec import Raw

from esfair.search import codec, wildcards

Path = tuple[str, ...]

_ELEMENTS = msgspec.json.Decoder(list[Raw])
_UNESCAPED_DOT = re.compile(r"(?<!\\)\.")
_GONE = object()


def filtered(data: bytes | Raw, filter_path: str, *, spares_empty: bool = False) -> bytes:
    """With `spares_empty`, as in Elasticsearch, an exclusion leaves what was empty already."""
    filters = [entry.strip() for entry in filter_path.split(",")]
    excludes = frozenset(_path(entry[1:]) for entry in filters if entry.startswith("-"))
    includes = frozenset(_path(entry) for entry in filters if entry and entry[0] != "-")
    for paths, keep in ((excludes, False), (includes, True)):
        if paths:
            result = _filter(Raw(data), paths, keep, spares_empty and not keep)
            data = b"{}" if result is _GONE else codec.encode(result)
    return bytes(data)


def _filter(node: Raw, paths: frozenset[Path], keep: bool, spares_empty: bool) -> Any:
    """Keep, or else drop, what the paths match. A container that is left empty goes too."""
    if spares_empty and len(node) == len(b"[]"):
        return node
    opening = bytes(memoryview(node)[:1])
    if opening == b"[":
        elements = (
            _filter(element, paths, keep, spares_empty) for element in codec.decode(node, _ELEMENTS)
        )
        return [element for element in elements if element is not _GONE] or _GONE
    if opening != b"{":
        return _GONE if keep else node
    members = {}
    for name, child in codec.decode(node, codec.MEMBERS).items():
        remaining = frozenset(rest for path in paths for rest in _after(path, name))
        if () in remaining or not remaining:
            result = child if bool(remaining) == keep else _GONE
        else:
            result = _filter(child, remaining, keep, spares_empty)
        if result is not _GONE:
            members[name] = result
    return members or _GONE


def _after(path: Path, name: str) -> list[Path]:
    """What is left to match below a member of this name."""
    if path[0] != "**":
        return [path[1:]] if wildcards.matches(path[0], name) else []
    if len(path) == 1:
        return [()]
    return [path, *_after(path[1:], name)]


def _path(text: str) -> Path:
    segments = [part.replace("\\.", ".") for part in _UNESCAPED_DOT.split(text.rstrip("."))]
    runs = groupby(segments, key=lambda segment: segment == "**")
    return tuple(segment for is_any, run in runs for segment in (["**"] if is_any else run))
