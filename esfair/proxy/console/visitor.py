"""The person at the page, as the cluster sees them."""

import asyncio
from typing import cast

from aiohttp import hdrs, web

from esfair.cluster.allowance import Allowance, Buffers
from esfair.cluster.caller import Caller
from esfair.cluster.node import Headers
from esfair.cluster.upstream import Fetched, Upstream, UpstreamError
from esfair.proxy.headers import end_to_end
from esfair.proxy.router import Router

_ANSWER_SECONDS = 15
# These describe the visit to this page. A cluster would hold Origin against its own CORS list.
_ABOUT_THE_VISIT = ("origin", "referer", "sec-", "upgrade-insecure-requests", "if-", "range")


class Visitor:
    """Asks with the visitor's headers and no others, and waits and reads only so much."""

    def __init__(self, request: web.Request, router: Router) -> None:
        headers = end_to_end(request.headers)
        for name in request.headers:
            if name.lower().startswith(_ABOUT_THE_VISIT):
                headers.popall(name, None)
        self.caller = Caller(cast(Upstream, self), headers)  # a caller only ever reads
        self.challenges: list[str] = []  # how the cluster asked them to sign in
        self._upstream = router.upstream
        self._limits = router.config.limits

    async def read(self, method: str, target: str, headers: Headers, body: bytes) -> Fetched:
        allowance = Allowance(Buffers(self._limits.buffer_memory, self._limits.response_size))
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                fetched = await self._upstream.read(method, target, headers, body, allowance)
        except TimeoutError as error:
            raise UpstreamError(error) from None
        if fetched.status == 401:
            self.challenges = fetched.headers.getall(hdrs.WWW_AUTHENTICATE, [])
        return fetched
