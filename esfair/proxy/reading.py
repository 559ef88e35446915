"""From a request's bytes to the searches that it holds."""

from dataclasses import dataclass

from esfair.cluster.caller import JSON
from esfair.cluster.catalog import Subject
from esfair.cluster.searcher import LARGE_REQUEST_BYTES, Asked, off_loop_if
from esfair.proxy.headers import SIGNED_REQUEST, VIEWER, is_signed
from esfair.proxy.incoming import Incoming
from esfair.search import codec
from esfair.search.batches import Item, read_items
from esfair.search.bodies import read_body, syntax_of, unreadable
from esfair.search.exchange import OWN_REQUEST
from esfair.search.plugin import take_plugin_rescorer
from esfair.search.reasons import Reason, SkippedError
from esfair.search.request import Search


@dataclass(slots=True)
class Batch:
    items: list[Item]
    asked: list[Asked]


async def read_single(incoming: Incoming) -> Asked:
    """Raises PluginError or LimitError."""
    target, params = incoming.address.target, incoming.params
    try:
        data = await incoming.body()
    except SkippedError as error:
        return Asked(Subject.of(target, params), error)
    is_slow = len(data) > LARGE_REQUEST_BYTES or "yaml" in incoming.media_type
    asked = await off_loop_if(is_slow, _read, incoming, target, params, data, incoming.media_type)
    if isinstance(asked.search, Search) and asked.search.requested:
        incoming.replace_body(codec.encode(asked.search.body))
    return asked


async def read_batch(incoming: Incoming, most_items: int) -> Batch:
    """Also raises SkippedError, if it cannot tell what the items are or which indices they name."""
    data = await incoming.body()
    if data and syntax_of(incoming.media_type) != "json":
        raise SkippedError(Reason.BINARY_FORMAT, "esfair reads only JSON batches.")
    return await off_loop_if(
        len(data) > LARGE_REQUEST_BYTES, _read_batch, incoming, data, most_items
    )


def _read_batch(incoming: Incoming, data: bytes, most_items: int) -> Batch:
    batch = Batch(read_items(data, incoming.address, most_items), [])
    for item in batch.items:
        asked = _read(incoming, item.target, item.params, item.body_line, JSON)
        if not item.body_line.strip():
            asked.search = unreadable("its body is empty")
        elif isinstance(asked.search, Search) and asked.search.requested:
            item.body_line = codec.encode(asked.search.body)
        batch.asked.append(asked)
    if any(asked.subject.requested for asked in batch.asked):
        incoming.replace_body(b"".join(item.lines(OWN_REQUEST) for item in batch.items))
    return batch


def _read(
    incoming: Incoming, target: str, params: dict[str, str], data: bytes, media_type: str
) -> Asked:
    headers = incoming.request.headers
    try:
        if is_signed(headers):
            raise SkippedError(Reason.SIGNED_REQUEST, SIGNED_REQUEST)
        body = read_body(data, media_type)
        search = Search(params, body, headers.get(VIEWER), take_plugin_rescorer(body))
        return Asked(Subject.of(target, params, search), search, incoming.address.is_template)
    except SkippedError as error:
        return Asked(Subject.of(target, params), error)
