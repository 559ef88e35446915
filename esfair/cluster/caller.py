"""Questions to the cluster on one caller's behalf, with that caller's credentials and no others."""

from collections.abc import Mapping

from aiohttp import hdrs

from esfair.cluster.node import Headers
from esfair.cluster.upstream import Fetched, Upstream
from esfair.search import codec
from esfair.search.address import escape, write_address

JSON = "application/json"
_ABOUT_THE_BYTES = (hdrs.CONTENT_LENGTH, hdrs.CONTENT_ENCODING, hdrs.ACCEPT_ENCODING)
# Any other header may decide what a caller sees: gateways authenticate by names of their own.
_NOT_IDENTIFYING = frozenset(
    {name.lower() for name in (*_ABOUT_THE_BYTES, hdrs.CONTENT_TYPE, hdrs.ACCEPT)}
    | {"user-agent", "accept-language", "referer", "x-elastic-client-meta", "x-esfair-viewer"}
    | {"x-opaque-id", "x-request-id", "x-correlation-id", "traceparent", "tracestate", "baggage"}
    | {"elastic-apm-traceparent", "sentry-trace", "x-amzn-trace-id", "x-cloud-trace-context"}
    | {"b3", "x-b3-traceid", "x-b3-spanid", "x-b3-parentspanid", "x-b3-sampled"}
    | {"x-datadog-trace-id", "x-datadog-parent-id", "x-datadog-sampling-priority", "x-datadog-tags"}
)


class Caller:
    __slots__ = ("_identity", "headers", "upstream")

    def __init__(self, upstream: Upstream, headers: Headers) -> None:
        self.upstream = upstream
        self.headers = headers
        self._identity: tuple[tuple[str, str], ...] | None = None

    def identity(self) -> tuple[tuple[str, str], ...]:
        """Equal only for callers whom the cluster cannot tell apart. Holds credentials."""
        if self._identity is None:
            pairs = self.headers.items()
            self._identity = tuple([p for p in pairs if p[0].lower() not in _NOT_IDENTIFYING])
        return self._identity

    def headers_for(self, content_type: str, accept: str) -> Headers:
        """The caller's headers, for a body of our own and an uncompressed answer."""
        headers = self.headers.copy()
        for name in _ABOUT_THE_BYTES:
            headers.popall(name, None)
        headers[hdrs.CONTENT_TYPE] = content_type
        headers[hdrs.ACCEPT] = accept
        return headers

    async def ask(
        self, target: str, endpoint: str, params: Mapping[str, str] = {}, body: object = None
    ) -> Fetched:
        path = f"/{escape(target)}/{endpoint}" if target else f"/{endpoint}"
        return await self.upstream.read(
            "GET" if body is None else "POST",
            write_address(path, params),
            self.headers_for(JSON, JSON),
            b"" if body is None else codec.encode(body),
        )
