"""JSON as the cluster reads and writes it, with members kept as the bytes they arrived in.

Untouched members are never decoded, which is quick and cannot change a number's digits.
"""

import re
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

T = TypeVar("T")
Members = dict[str, Raw]

# msgspec refuses half a surrogate pair, which the cluster accepts and which a client that cuts
# an emoji in two really sends. Such escapes travel in this disguise and are restored on writing.
_SURROGATE_ESCAPE = re.compile(rb"\\u(?=[dD][89a-fA-F])")
_DISGUISE = "\\b\uffff".encode()
# An unclosed string or comment runs to the end, so that no byte is scanned twice.
_STRING_OR_COMMENT = re.compile(
    rb'("(?:[^"\\]++|\\.)*+"?)|//[^\r\n]*+|/\*.*?\*/|(/\*.*)', re.DOTALL
)

MEMBERS = msgspec.json.Decoder(Members)
_ANY = msgspec.json.Decoder()
_ENCODER = msgspec.json.Encoder()


def decode(data: bytes | Raw, decoder: msgspec.json.Decoder[T]) -> T:
    """Decode JSON in the cluster's dialect, which has comments. Raises ValueError."""
    try:
        try:
            return decoder.decode(data)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            return decoder.decode(_standardised(bytes(data)))
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def value_of(raw: bytes | Raw | None) -> Any:
    return None if raw is None else decode(raw, _ANY)


def raw(value: object) -> Raw:
    return Raw(_ENCODER.encode(value))


def encode(value: object) -> bytes:
    return _undisguised(_ENCODER.encode(value))


def indented(data: bytes | Raw) -> bytes:
    standard = _ENCODER.encode(decode(data, MEMBERS))
    return _undisguised(msgspec.json.format(standard, indent=2)) + b"\n"


def with_member(data: bytes | Raw, name: str, value: object) -> bytes:
    """Add a last member to a JSON object, leaving every byte before it as it is."""
    opening = bytes(data).rstrip()[:-1]
    separator = b"" if opening.rstrip().endswith(b"{") else b","
    return opening + separator + _ENCODER.encode({name: value})[1:]


def _standardised(data: bytes) -> bytes:
    without_comments = _STRING_OR_COMMENT.sub(lambda found: found[1] or found[2] or b" ", data)
    return _SURROGATE_ESCAPE.sub(lambda _: _DISGUISE, without_comments)


def _undisguised(data: bytes) -> bytes:
    # Looking for one byte is many times quicker than looking for the whole disguise.
    return data.replace(_DISGUISE, b"\\u") if _DISGUISE[-3] in data else data
