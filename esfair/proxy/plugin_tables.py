"""The FA*IR plugin's table API, so that its users' set-up scripts run. Searches need none of it."""

import asyncio
import re
from typing import Any

import msgspec
from aiohttp import web

from esfair.cluster.caller import Caller
from esfair.cluster.node import PRODUCT
from esfair.measures.ranked_fairness import m_table
from esfair.proxy.headers import end_to_end
from esfair.proxy.responses import ExactResponse, json_response
from esfair.search.plugin import PluginError, Probability, TableSize

# Early releases of the plugin put a name before the three numbers.
TABLES = re.compile(r"/_fs/_mtable(?:(?:/[^/?]+)?/([^/?]+)/([^/?]+)/([^/?]+))?/?(?:\?|$)")
_MOST_TABLES = 100
_PLACE = {"_index": ".fs_store", "_type": "store"}
_SHARDS = {"total": 1, "successful": 1, "failed": 0}


class _Table(msgspec.Struct):
    proportion: Probability
    alpha: Probability
    k: TableSize


class PluginTables:
    """The tables that each caller has asked this process for."""

    def __init__(self) -> None:
        self._tables: dict[tuple[object, str], dict[str, Any]] = {}

    async def serve(self, caller: Caller, method: str, path: re.Match[str]) -> web.Response:
        # The cluster has no such API, but it can say whether the caller is let in at all.
        door = await caller.ask("", "")
        if door.status == 401:
            return ExactResponse(status=401, headers=end_to_end(door.headers), body=door.data)
        if method == "GET" and not path[1]:
            response = self._list(caller.identity())
        elif method == "POST" and path[1]:
            response = await self._create(caller.identity(), path)
        else:
            raise PluginError("Use `POST /_fs/_mtable/{p}/{alpha}/{k}` or `GET /_fs/_mtable`.")
        if product := door.headers.get(PRODUCT):
            response.headers[PRODUCT] = product
        return response

    async def _create(self, owner: object, path: re.Match[str]) -> web.Response:
        try:
            given = dict(zip(_Table.__struct_fields__, path.groups(), strict=True))
            table = msgspec.convert(given, _Table, strict=False)
        except ValueError as error:
            raise PluginError(f"Bad table: {error}") from error
        minimums = await asyncio.to_thread(m_table, table.k, table.proportion, table.alpha)
        name = f"name({table.proportion},{table.alpha},{table.k})"
        is_new = (owner, name) not in self._tables
        # The plugin's tables start with an entry for the top 0.
        source = {"type": "mtable", **msgspec.structs.asdict(table), "mtable": [0, *minimums]}
        self._tables[owner, name] = {**_PLACE, "_id": name, "_score": 1.0, "_source": source}
        if len(self._tables) > _MOST_TABLES:
            del self._tables[next(iter(self._tables))]
        result = {"_id": name, "_version": 1, "result": "created" if is_new else "updated"}
        return json_response(201 if is_new else 200, {**_PLACE, **result, "_shards": _SHARDS})

    def _list(self, owner: object) -> web.Response:
        tables = [table for (made_by, _), table in self._tables.items() if made_by == owner]
        hits = {"total": len(tables), "max_score": 1.0 if tables else None, "hits": tables}
        return json_response(200, {"took": 0, "timed_out": False, "_shards": _SHARDS, "hits": hits})
