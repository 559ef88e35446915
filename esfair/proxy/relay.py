"""Pass a request and its response through byte for byte, holding neither in memory."""

from collections.abc import Callable, Mapping

from aiohttp import HttpVersion11, web

from esfair.cluster.caller import Caller
from esfair.cluster.node import TRANSFER_ERRORS
from esfair.proxy.headers import for_client
from esfair.proxy.responses import ExactResponse, ExactStream


async def relay(
    request: web.BaseRequest,
    caller: Caller,
    target: str,
    body: bytes | None = None,
    marks_for: Callable[[int], Mapping[str, str]] | None = None,
    *,
    may_repeat: bool = False,
) -> web.StreamResponse:
    """`body` is the request's, if it has been read already. `marks_for` a status adds headers."""
    content = request.content
    if body is None and content.is_eof():
        body = content.read_nowait()  # it is all here, and one write is cheaper than a stream
    sent = content if body is None else body
    upstream, may_repeat = caller.upstream, may_repeat and body is not None
    answer = await upstream.open(
        request.method, target, caller.headers, sent, may_repeat=may_repeat
    )
    try:
        headers = for_client(caller.headers, answer.status, answer.headers)
        if marks_for:
            headers.extend(marks_for(answer.status))
        if answer.content.is_eof() and request.method != "HEAD":
            data = answer.content.read_nowait()
            return ExactResponse(status=answer.status, headers=headers, body=data)
        response = ExactStream(status=answer.status, headers=headers)
        if request.version < HttpVersion11 and response.content_length is None:
            response.force_close()  # nothing else can show its end, but aiohttp would keep alive
        try:
            await response.prepare(request)
            while chunk := await answer.content.readany():
                await response.write(chunk)
        except TRANSFER_ERRORS as error:
            if answer.content.exception():
                upstream.failure(answer.node, error)
            # Ending the response properly would pass half of it off as the whole.
            if request.transport:
                request.transport.close()
        return response
    finally:
        answer.close()
