"""A request's bytes as the members of a search body, in each syntax that the cluster accepts."""

import json
import zlib
from functools import lru_cache

import msgspec
from msgspec import Raw

from esfair.search import codec
from esfair.search.codec import Members
from esfair.search.limits import MAX_BODY_BYTES, check_size, check_structure
from esfair.search.reasons import Reason, SkippedError
from esfair.search.yaml_body import yaml_as_json

_WINDOW_BITS = {"gzip": 31, "x-gzip": 31, "deflate": 15, "x-deflate": 15}


class _Key:
    """Hashed by identity, so that a repeated key survives decoding and can be noticed."""

    __slots__ = ("name",)

    def __init__(self, _: type, name: str) -> None:
        self.name = name


_KEYED_MEMBERS = msgspec.json.Decoder(dict[_Key, Raw], dec_hook=_Key)


@lru_cache(maxsize=64)
def syntax_of(media_type: str) -> str:
    """`json`, `yaml`, `cbor` and so on, also from Elastic's `application/vnd.…+json`."""
    subtype = media_type.partition(";")[0].strip().lower().rpartition("/")[2].rpartition("+")[2]
    return "json" if subtype == "x-ndjson" else subtype


def inflate(data: bytes, content_encoding: str) -> bytes:
    encoding = content_encoding.strip().lower()
    if not data or encoding in ("", "identity"):
        return data
    if encoding not in _WINDOW_BITS:
        raise unreadable("its Content-Encoding is neither gzip nor deflate")
    inflater = zlib.decompressobj(_WINDOW_BITS[encoding])
    try:
        inflated = inflater.decompress(data, MAX_BODY_BYTES + 1)
    except zlib.error as error:
        raise unreadable(f"it is not valid {encoding}") from error
    check_size(len(inflated))
    if not inflater.eof or inflater.unused_data:
        raise unreadable(f"it is not one whole {encoding} stream")
    return inflated


def read_body(data: bytes, media_type: str) -> Members:
    if not data:
        return {}
    syntax = syntax_of(media_type)
    if syntax not in ("json", "yaml"):
        raise SkippedError(Reason.BINARY_FORMAT, "esfair reads only JSON and YAML bodies.")
    try:
        text = data.decode(json.detect_encoding(data))
        standard = (yaml_as_json(text) if syntax == "yaml" else text).encode()
        check_structure(standard)
        keyed = codec.decode(standard, _KEYED_MEMBERS)
    except ValueError as error:
        raise unreadable(f"it is not a {syntax.upper()} object with one clear meaning") from error
    members = {key.name: value for key, value in keyed.items()}
    if len(members) < len(keyed):
        raise unreadable("it repeats a key")
    return members


def unreadable(cause: str) -> SkippedError:
    return SkippedError(Reason.UNREADABLE_REQUEST, f"esfair cannot read the request: {cause}.")
