"""The proxy's search path without the proxy, for commands and pages that search by themselves."""

from collections.abc import Mapping
from typing import Any

from esfair.cluster.caller import Caller
from esfair.cluster.catalog import Catalog, Subject
from esfair.cluster.searcher import Asked, Searcher
from esfair.search import codec
from esfair.search.exchange import OWN_REQUEST, Answer, Fetch
from esfair.search.flow import Reply
from esfair.search.request import Search


async def search_directly(
    catalog: Catalog,
    caller: Caller,
    target: str,
    body: Mapping[str, Any],
    *,
    params: Mapping[str, str] = {},
    viewer: str | None = None,
) -> Reply:
    """What a client of the proxy would be sent, with the outcome. Raises UpstreamError."""
    search = Search(dict(params), codec.decode(codec.encode(body), codec.MEMBERS), viewer)

    async def send(fetch: Fetch) -> Answer:
        sent = search if fetch is OWN_REQUEST else fetch
        fetched = await caller.ask(target, "_search", sent.params, sent.body)
        return Answer(fetched.status, fetched.data, fetched.seconds / fetched.rivals)

    asked = Asked(Subject.of(target, params, search), search)
    coverage = await catalog.coverage(caller, asked.subject)
    return await Searcher(catalog, caller, send).reply(asked, coverage)
