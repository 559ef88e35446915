"""`_msearch`: its lines as separate searches, and their replies as one response."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import Raw

from esfair.search import codec
from esfair.search.address import Address
from esfair.search.bodies import read_body
from esfair.search.codec import Members
from esfair.search.exchange import OWN_REQUEST, Answer, Fetch
from esfair.search.limits import LimitError, check_structure
from esfair.search.request import Search

_JSON = "application/json"
# The header line may spell these either way.
_CAMEL_CASE = {
    "expandWildcards": "expand_wildcards",
    "ignoreUnavailable": "ignore_unavailable",
    "allowNoIndices": "allow_no_indices",
    "ignoreThrottled": "ignore_throttled",
}
_RESPONSES = msgspec.json.Decoder(list[Raw])


class _Status(msgspec.Struct):
    status: int = 200


_STATUS = msgspec.json.Decoder(_Status)


@dataclass(slots=True)
class Item:
    header_line: bytes
    body_line: bytes
    header: Members
    target: str
    params: dict[str, str]

    def lines(self, fetch: Fetch) -> bytes:
        if fetch is OWN_REQUEST:
            # A blank first line would be skipped, and this item may come first.
            return b"%b\n%b\n" % (self.header_line.strip() or b"{}", self.body_line)
        header: dict[str, Any] = dict(self.header)
        if "preference" in fetch.params:
            header["preference"] = fetch.params["preference"]
        return b"%b\n%b\n" % (codec.encode(header), codec.encode(fetch.body))


def read_items(data: bytes, address: Address, most: int) -> list[Item]:
    """Empty if the cluster will refuse the batch. Raises SkippedError for a bad header line."""
    if data.count(b"\n") > 2 * most + 1:
        message = f"A batch may hold {most:,} searches (`limits.batch_items`)."
        raise LimitError(400, "too_many_items", message)
    check_structure(data)
    *lines, unfinished = data.split(b"\n")
    # OpenSearch skips a blank first line, which to Elasticsearch is an empty header. Only one
    # reading pairs up all the lines. Both skip a last header that has no body.
    if len(lines) % 2 and not lines[0]:
        del lines[0]
    if unfinished or len(lines) < 2:
        return []
    pairs = zip(lines[::2], lines[1::2], strict=False)
    return [_read_item(header_line, body_line, address) for header_line, body_line in pairs]


def split_response(data: bytes, seconds: float) -> tuple[Members, list[Answer]]:
    members = codec.decode(data, codec.MEMBERS)
    items = codec.decode(members["responses"], _RESPONSES)
    return members, [
        Answer(codec.decode(item, _STATUS).status, item, seconds / len(items)) for item in items
    ]


def join_response(members: Mapping[str, Raw], items: Sequence[bytes | Raw]) -> bytes:
    return codec.encode({**members, "responses": [Raw(item) for item in items]})


def _read_item(header_line: bytes, body_line: bytes, address: Address) -> Item:
    header = read_body(header_line.strip(), _JSON)
    target, params = address.target, {}
    for name in header:
        value = Search({}, header).member(name)
        text = ",".join(map(_as_text, value)) if isinstance(value, list) else _as_text(value)
        if name in ("index", "indices"):
            target = text
        elif value is not None:
            params[_CAMEL_CASE.get(name, name)] = text
    inherited = {
        name: address.params[name] for name in _CAMEL_CASE.values() & address.params.keys()
    }
    return Item(header_line, body_line, header, target, inherited | params)


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
