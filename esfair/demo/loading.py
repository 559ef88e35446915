"""Create an index and fill it."""

from collections.abc import Iterable, Mapping
from itertools import islice

import msgspec

from esfair.demo.client import Client
from esfair.demo.errors import DemoError

BATCH_SIZE = 2000


def load_index(
    url: str | Client,
    index: str,
    documents: Iterable[Mapping[str, object]],
    *,
    mappings: Mapping[str, object] = {},
    shards: int = 1,
    settings: Mapping[str, object] = {},
) -> int:
    """Make a new, searchable index of the documents, and return how many there are.

    A document's id is its `_id` key if it has one, else its position from 1, so that shards
    and scores repeat from run to run. An existing index is an error, never overwritten.
    """
    cluster = Client.from_url(url) if isinstance(url, str) else url
    layout = {"number_of_shards": shards, "number_of_replicas": 0, **settings}
    cluster.send("PUT", f"/{index}", {"settings": layout, "mappings": dict(mappings)})
    actions = (_bulk_action(number, document) for number, document in enumerate(documents, 1))
    loaded = 0
    while batch := list(islice(actions, BATCH_SIZE)):
        answer = cluster.send("POST", f"/{index}/_bulk", b"".join(batch))
        if refused := [item["create"] for item in answer["items"] if "error" in item["create"]]:
            raise DemoError(
                f"{index} refused {len(refused)} of a batch of {len(batch)} documents. The first "
                f"is document {refused[0]['_id']}: {refused[0]['error'].get('reason')}"
            )
        loaded += len(batch)
    cluster.send("POST", f"/{index}/_refresh")
    return loaded


def _bulk_action(number: int, document: Mapping[str, object]) -> bytes:
    source = dict(document)
    action = {"create": {"_id": str(source.pop("_id", number))}}
    return msgspec.json.Encoder().encode_lines([action, source])
