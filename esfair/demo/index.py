"""The demo's index, which may live in somebody's real cluster: touch nothing else there."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from esfair.demo.client import Client
from esfair.demo.errors import DemoError, OptionError
from esfair.demo.loading import load_index
from esfair.demo.scenario import Scenario

MARK = {"created_by": "esfair demo"}


def exposure_alias(index: str) -> str:
    return f"{index}-exposure"


def check_index_name(index: str) -> None:
    # A pattern or a list would name other people's indices.
    if not re.fullmatch(r"[a-z0-9][a-z0-9_.-]*", index):
        raise OptionError(
            "--index takes one name, of lower-case letters, digits, '.', '_' and '-'."
        )


@contextmanager
def demo_index(cluster: Client, index: str, scenario: Scenario) -> Iterator[None]:
    """Load the scenario's documents, in place of an earlier demo's, and remove them afterwards."""
    if taken := _foreign_name(cluster, index):
        raise DemoError(
            f"{cluster.url} already has an index or alias {taken!r} that the demo did not make. "
            "Nothing was changed. Choose another name with --index."
        )
    _remove(cluster, index)
    properties = {field: {"type": kind} for field, kind in scenario.field_types.items()}
    try:
        mappings = {"_meta": MARK, "properties": properties}
        load_index(cluster, index, scenario.documents, mappings=mappings)
        cluster.send("PUT", f"/{index}/_alias/{exposure_alias(index)}")
        yield
    finally:
        if not _foreign_name(cluster, index):
            _remove(cluster, index)


def _foreign_name(cluster: Client, index: str) -> str | None:
    """An index or alias of somebody else's that making or removing ours would change."""
    ours = (index, exposure_alias(index))
    for name in ours:
        # The answer is keyed by concrete index, also for an alias or a data stream.
        for concrete, found in (cluster.send("GET", f"/{name}", tolerate=[404]) or {}).items():
            if concrete != index or found["mappings"].get("_meta") != MARK:
                return name
            for alias in found["aliases"]:
                if alias not in ours:
                    return str(alias)
    return None


def _remove(cluster: Client, index: str) -> None:
    cluster.send("DELETE", f"/{index}", tolerate=[404])
