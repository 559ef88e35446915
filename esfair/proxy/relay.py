"""Pass a request and its response through byte for byte, holding neither in memory."""

from collections.abc import Mapping

from aiohttp import StreamReader, web

from esfair.cluster.caller import Caller
from esfair.cluster.node import TRANSFER_ERRORS
from esfair.proxy.headers import for_client
from esfair.proxy.responses import ExactResponse, ExactStream


async def relay(
    request: web.BaseRequest,
    caller: Caller,
    target: str,
    body: bytes | None = None,
    marks: Mapping[str, str] = {},
) -> web.StreamResponse:
    """`body` is the request's, if it has been read already. `marks` are headers to add."""
    content = request.content
    if body is None and content.is_eof():
        body = content.read_nowait()  # it is all here, and one write is cheaper than a stream
    sent = content if body is None else body
    answer = await caller.upstream.open(request.method, target, caller.headers, sent)
    try:
        headers = for_client(caller.headers, answer.status, answer.headers)
        headers.extend(marks)
        if answer.content.is_eof() and request.method != "HEAD":
            data = answer.content.read_nowait()
            return ExactResponse(status=answer.status, headers=headers, body=data)
        response = ExactStream(status=answer.status, headers=headers)
        await _stream(request, answer.content, response)
        return response
    finally:
        answer.close()


async def _stream(request: web.BaseRequest, content: StreamReader, response: ExactStream) -> None:
    try:
        await response.prepare(request)
        while chunk := await content.readany():
            await response.write(chunk)
    except TRANSFER_ERRORS:
        # Ending the response properly would pass half of it off as the whole.
        if request.transport:
            request.transport.close()
