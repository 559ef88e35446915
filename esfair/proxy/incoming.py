"""A client's search request, read whole, and the response that it is given."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from aiohttp import hdrs, web
from msgspec import Raw
from multidict import CIMultiDictProxy

from esfair.cluster.allowance import Allowance
from esfair.cluster.caller import JSON, Caller
from esfair.cluster.node import PRODUCT, Headers
from esfair.cluster.searcher import off_loop_if
from esfair.cluster.upstream import Fetched
from esfair.proxy.headers import end_to_end, for_client
from esfair.proxy.relay import relay
from esfair.proxy.responses import ExactResponse
from esfair.proxy.tally import Tally
from esfair.search.address import Address, Endpoint, write_address
from esfair.search.bodies import inflate, syntax_of
from esfair.search.limits import check_size
from esfair.search.outcome import Outcome
from esfair.search.presentation import PRESENTATION_PARAMS, Presentation, read_presentation
from esfair.search.reasons import Reason

_SOURCE_PARAMS = ("source", "source_content_type")
_BODY_AND_PRESENTATION_PARAMS = (*_SOURCE_PARAMS, *PRESENTATION_PARAMS)
_WORTH_COMPRESSING_BYTES = 64 * 1024
_QUICK_TO_INFLATE_BYTES = 1024  # deflate packs up to a thousand bytes into one


@dataclass(slots=True)
class Incoming:
    request: web.BaseRequest
    caller: Caller
    allowance: Allowance
    tally: Tally
    address: Address
    raw_target: str
    wire_body: bytes  # as it arrived, perhaps compressed
    media_type: str
    presentation: Presentation
    params: dict[str, str]  # without those that carry the body or shape the response
    began: float = field(default_factory=time.perf_counter)
    longest_fetch: float = 0.0

    async def body(self) -> bytes:
        """Raises SkippedError or LimitError."""
        if not self.wire_body:
            return self.address.params.get("source", "").encode(errors="surrogateescape")
        encoding = self.request.headers.get(hdrs.CONTENT_ENCODING, "")
        if not encoding:
            return self.wire_body
        is_slow = len(self.wire_body) > _QUICK_TO_INFLATE_BYTES
        inflated = await off_loop_if(is_slow, inflate, self.wire_body, encoding)
        self.allowance.take(len(inflated))
        return inflated

    def may_name_plugin(self) -> bool:
        """False if the body plainly has no `fair_rescorer`, the one reason to read any search."""
        body = self.wire_body
        is_plain_text = body.startswith((b'{"', b"{\n", b"{ ", b"{}"))
        return (
            b"fair_rescorer" in body if is_plain_text else bool(body) or "source" in self.raw_target
        )

    def replace_body(self, body: bytes) -> None:
        """From here on, this JSON counts as what the client sent."""
        if not self.wire_body:
            given = self.address.params
            self.address.params = {n: given[n] for n in given if n not in _SOURCE_PARAMS}
            self.raw_target = write_address(self.raw_target.partition("?")[0], self.address.params)
        if syntax_of(self.media_type) != "json":
            self.media_type = JSON
        self.wire_body, headers = body, self.caller.headers
        headers.popall(hdrs.CONTENT_ENCODING, None)
        headers.update({hdrs.CONTENT_TYPE: self.media_type, hdrs.CONTENT_LENGTH: str(len(body))})

    async def send_rewritten(self, endpoint: str, params: dict[str, str], body: bytes) -> Fetched:
        content_type, accept = JSON, JSON
        if self.wire_body and syntax_of(self.media_type) == self.presentation.syntax == "json":
            # Elastic's media types also choose the API's version.
            content_type, accept = self.media_type, self.request.headers.get(hdrs.ACCEPT, JSON)
        return await self._read(
            self.request.method if self.wire_body else "POST",
            write_address(f"{self.address.prefix}/{endpoint}", params),
            self.caller.headers_for(content_type, accept),
            body,
        )

    async def send_own(self) -> Fetched:
        """The client's own request, answered in whole, compact JSON."""
        target = self.raw_target
        if not self.presentation.is_plain:
            given = self.address.params
            params = {name: given[name] for name in given if name not in PRESENTATION_PARAMS}
            target = write_address(target.partition("?")[0], params | {"format": "json"})
        headers = self.caller.headers.copy()
        headers.popall(hdrs.ACCEPT_ENCODING, None)
        return await self._read(self.request.method, target, headers, self.wire_body)

    async def _read(self, method: str, target: str, headers: Headers, body: bytes) -> Fetched:
        fetched = await self.caller.upstream.read(method, target, headers, body, self.allowance)
        self.longest_fetch = max(self.longest_fetch, fetched.seconds)
        return fetched

    async def relay(
        self, marks: Mapping[str, str] = {}, doubt: Reason | None = None
    ) -> web.StreamResponse:
        """`doubt` is why a policy may apply after all. A refused search needs no such mark."""

        def marks_for(status: int) -> Mapping[str, str]:
            return self.tally.doubt(doubt) if doubt and status == 200 else marks

        # The other APIs can start a job or move a cursor.
        may_repeat = self.address.endpoint is not Endpoint.UNCOVERED
        return await relay(
            self.request,
            self.caller,
            self.raw_target,
            self.wire_body,
            marks_for,
            may_repeat=may_repeat,
        )

    async def pass_on(self, own: Fetched) -> web.StreamResponse:
        """Give the client the answer to `send_own`, as the cluster would have written it."""
        if own.is_oversized:
            self.tally.metrics.refusal("response_too_large")
            return ExactResponse(status=own.status, body=own.data, content_type=JSON)
        if not self.presentation.is_plain:
            return await self.relay()
        headers = for_client(self.caller.headers, own.status, own.headers)
        return ExactResponse(status=own.status, headers=headers, body=own.data)

    async def respond(
        self,
        status: int,
        data: bytes | Raw,
        received: CIMultiDictProxy[str],
        outcomes: Sequence[Outcome],
    ) -> web.StreamResponse:
        headers: Headers = end_to_end(received)
        headers.popall(hdrs.CONTENT_LENGTH, None)
        headers.extend(self.tally.marks(outcomes))
        if self.presentation.is_plain or status != 200:
            body = bytes(data)
        else:
            is_slow = self.presentation.is_slow(len(data))
            body = await off_loop_if(is_slow, self.presentation.write, data, PRODUCT in received)
            if self.presentation.syntax == "yaml":
                headers[hdrs.CONTENT_TYPE] = "application/yaml"
        response = ExactResponse(
            status=status, headers=headers, body=body, zlib_executor_size=_WORTH_COMPRESSING_BYTES
        )
        if len(body) > _WORTH_COMPRESSING_BYTES:
            response.enable_compression()  # if the client accepts it
        if outcomes:
            added = time.perf_counter() - self.began - self.longest_fetch
            self.tally.metrics.added_latency(outcomes[0].policy.name, added)
        return response


async def read_incoming(
    request: web.BaseRequest, caller: Caller, allowance: Allowance, tally: Tally, address: Address
) -> Incoming | None:
    """None if the cluster will refuse the request as it stands. Raises LimitError."""
    headers, given = request.headers, address.params
    content_type = headers.get(hdrs.CONTENT_TYPE, "")
    presentation = read_presentation(given, headers.get(hdrs.ACCEPT, ""), content_type)
    if presentation is None:
        return None
    wire_body = await _read_limited(request, allowance)
    media_type = content_type if wire_body else given.get("source_content_type", "")
    # Beside a body, `source` is an unknown parameter, and the cluster should get to say so.
    ours = (
        PRESENTATION_PARAMS if wire_body or "source" not in given else _BODY_AND_PRESENTATION_PARAMS
    )
    params = {name: value for name, value in given.items() if name not in ours} if given else {}
    return Incoming(
        request,
        caller,
        allowance,
        tally,
        address,
        request.raw_path,
        wire_body,
        media_type,
        presentation,
        params,
    )


async def _read_limited(request: web.BaseRequest, allowance: Allowance) -> bytes:
    check_size(request.content_length or 0)
    chunks, content = [], request.content
    while not content.at_eof():
        chunks.append(await content.readany())
        check_size(content.total_bytes)
        allowance.take(len(chunks[-1]))
    return b"".join(chunks)
