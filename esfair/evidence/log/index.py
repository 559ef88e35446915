"""The log as an index on the cluster, which several machines can share."""

import asyncio
import hashlib
import logging
import secrets
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from esfair.cluster.caller import JSON, Caller
from esfair.cluster.node import Headers
from esfair.cluster.upstream import Fetched, Upstream, UpstreamError
from esfair.evidence.log.writer import SinkError
from esfair.policy import config
from esfair.search import codec
from esfair.search.address import escape
from esfair.search.responses import quoted_cause

_TIMEOUT_SECONDS = 30
_STORED = (201, 409)  # the second: an earlier try got through, though its answer did not
_MALFORMED = 400
# These have that status too, but are about the index: it is closed, or there is no room for it.
_NOT_THE_RECORDS_FAULT = ("index_closed_exception", "validation_exception")
_BULK = "/_bulk?filter_path=items.*.status,items.*.error.type"
_PAGE = 5000
_SCROLL = "2m"

_KEYWORDS = ("policy", "revision", "rescorer", "outcome", "reason", "query", "viewer")
# Whatever is not named here is kept, but cannot be searched.
MAPPINGS = {
    "dynamic": False,
    "properties": {
        "version": {"type": "integer"},
        "time": {"type": "date"},
        "@timestamp": {"type": "date"},
        "enforced": {"type": "boolean"},
        "satisfied": {"type": "boolean"},
        "ndcg": {"type": "float"},
        **{name: {"type": "keyword"} for name in _KEYWORDS},
    },
}


logger = logging.getLogger(__name__)


class _Timed(msgspec.Struct):
    time: msgspec.Raw


class _Result(NamedTuple):
    status: int
    error: str  # its type alone, since its reason can quote the record

    @property
    def is_malformed(self) -> bool:
        return self.status == _MALFORMED and self.error not in _NOT_THE_RECORDS_FAULT


class ExportError(Exception):
    """The index could not be read whole."""


class LogIndex:
    def __init__(
        self, upstream: Callable[[], Upstream], index: str, authorization: str | None
    ) -> None:
        """`upstream` gives the current one, which a reload replaces."""
        self._upstream = upstream
        self._path = f"/{escape(index)}"
        self._credentials = {"Authorization": authorization} if authorization else {}
        self._salt = secrets.token_bytes(16)
        self._is_made = False

    async def write(self, lines: Sequence[bytes]) -> int:
        if not self._is_made:
            made = await self._send("PUT", "", JSON, codec.encode({"mappings": MAPPINGS}))
            # Refused if it exists, or if these credentials may only add to it.
            if made.status not in (200, 400, 403):
                raise SinkError(f"The cluster answered {made.status} when asked for the index")
        body = b"".join([self._action(n, line) + _stamped(line) for n, line in enumerate(lines)])
        results = _results(
            await self._send("POST", _BULK, "application/x-ndjson", body), len(lines)
        )
        unstored = [result for result in results if result.status not in _STORED]
        if unmet := next((result for result in unstored if not result.is_malformed), None):
            raise SinkError(f"The cluster answered {unmet.status} {unmet.error} when given records")
        if unstored:
            logger.warning("The cluster refused records", extra={"cause": unstored[0].error})
        self._is_made = True
        return len(unstored)

    def _action(self, place: int, line: bytes) -> bytes:
        """The id is the same on every try, so the cluster itself refuses a second copy."""
        name = hashlib.blake2b(b"%d %b" % (place, line), key=self._salt, digest_size=16)
        return b'{"create":{"_id":"%b"}}\n' % name.hexdigest().encode()

    async def _send(self, method: str, rest: str, content_type: str, body: bytes) -> Fetched:
        headers = Headers({**self._credentials, "Content-Type": content_type, "Accept": JSON})
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                return await self._upstream().read(method, self._path + rest, headers, body)
        except (UpstreamError, TimeoutError) as error:
            raise SinkError(str(error) or "The cluster did not answer in time") from error


def _stamped(line: bytes) -> bytes:
    """A data stream takes no document without `@timestamp`."""
    time = msgspec.json.decode(line, type=_Timed).time
    return b'%b,"@timestamp":%b}\n' % (line.removesuffix(b"}\n"), time)


def _results(answer: Fetched, count: int) -> list[_Result]:
    if answer.status != 200:
        raise SinkError(f"The cluster answered {answer.status} when given records")
    with suppress(ValueError, LookupError, TypeError):
        items = [item["create"] for item in codec.value_of(answer.data)["items"]]
        if len(items) == count:
            return [_Result(i["status"], i["error"]["type"] if "error" in i else "") for i in items]
    raise SinkError("The answer to a bulk request is not a cluster's")


class _Hit(msgspec.Struct):
    source: msgspec.Raw = msgspec.field(name="_source")


class _Hits(msgspec.Struct):
    hits: list[_Hit]


class _Page(msgspec.Struct):
    hits: _Hits
    shards: dict[str, Any] = msgspec.field(name="_shards")
    scroll_id: str | None = msgspec.field(name="_scroll_id", default=None)
    timed_out: bool = False


def export_index(
    settings: config.Upstream,
    headers: Mapping[str, str],
    index: str,
    destination: Path,
    since: datetime | None = None,
    until: datetime | None = None,
) -> None:
    """Write at least the records of that time to a file, as NDJSON. Raises ExportError."""
    # The cluster keeps only milliseconds, so the exact cut is left to the reader. A template may
    # have mapped `time` as a keyword, so these bounds also hold their whole second as text.
    limits = {
        key: at.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="seconds") + ending
        for key, at, ending in (("gte", since, ""), ("lte", until, "Z"))
        if at
    }
    query = {"range": {"time": limits}} if limits else None

    async def export() -> None:
        async with Upstream(settings) as upstream:
            with destination.open("wb") as file:
                await _scroll(Caller(upstream, Headers(headers)), index, query, file.write)

    try:
        asyncio.run(export())
    except (UpstreamError, OSError, msgspec.DecodeError, ExportError) as error:
        raise ExportError(f"Cannot read the index {index}: {error}") from error


async def _scroll(
    caller: Caller, index: str, query: Mapping[str, Any] | None, write: Callable[[bytes], object]
) -> None:
    body = {"size": _PAGE, "sort": ["_doc"], "query": query or {"match_all": {}}}
    page = _whole_page(await caller.ask(index, "_search", {"scroll": _SCROLL}, body))
    while hits := page.hits.hits:
        write(b"".join([msgspec.json.format(hit.source, indent=-1) + b"\n" for hit in hits]))
        onward = {"scroll": _SCROLL, "scroll_id": page.scroll_id}
        page = _whole_page(await caller.ask("", "_search/scroll", body=onward))
    if page.scroll_id:
        done = codec.encode({"scroll_id": page.scroll_id})
        await caller.upstream.read(
            "DELETE", "/_search/scroll", caller.headers_for(JSON, JSON), done
        )


def _whole_page(answer: Fetched) -> _Page:
    if answer.status != 200:
        raise ExportError(f"the cluster answered {answer.status}{quoted_cause(answer.data)}")
    page = msgspec.json.decode(answer.data, type=_Page)
    if page.timed_out or page.shards["successful"] < page.shards["total"]:
        raise ExportError("some of its shards did not answer, so records would be missing.")
    return page
