"""The first line and the headers of a message, in either direction."""

from typing import Any

from aiohttp.http import StreamWriter
from multidict import CIMultiDict

# Above the cluster's own limits, so that it is the cluster that refuses, in its own words.
HEADER_LIMITS: dict[str, Any] = {
    "max_line_size": 32 * 1024,
    "max_field_size": 32 * 1024,
    "max_headers": 256,
}


def put_head(writer: StreamWriter, first_line: str, headers: CIMultiDict[str]) -> None:
    """In place of `write_headers`, which drops bytes that are not UTF-8: josé would become jos."""
    lines = [first_line, *map(": ".join, headers.items()), "", ""]
    head = "\r\n".join(lines).encode(errors="surrogateescape")
    if not head.count(b"\r") == head.count(b"\n") == len(lines) - 1:
        raise ValueError("A header holds a line break.")
    writer._headers_buf = head
