"""Pass a request and its response through byte for byte, holding neither in memory."""

from collections.abc import Mapping

import aiohttp
from aiohttp import web

from esfair.cluster.upstream import Upstream
from esfair.proxy.headers import end_to_end
from esfair.proxy.responses import ExactResponse, ExactStream


async def relay(
    upstream: Upstream,
    request: web.BaseRequest,
    body: bytes | None = None,
    marks: Mapping[str, str] = {},
) -> web.StreamResponse:
    """`body` is the request's own, if it has been read already. `marks` are headers to add."""
    content = request.content
    if body is None and content.is_eof():
        body = content.read_nowait()  # it is all here, and one write is cheaper than a stream
    sent = content if body is None else body or None
    answer = await upstream.open(
        request.method, request.raw_path, end_to_end(request.headers), sent
    )
    async with answer:
        headers = end_to_end(answer.headers)
        headers.extend(marks)
        if answer.content.is_eof() and request.method != "HEAD":
            data = answer.content.read_nowait()
            return ExactResponse(status=answer.status, headers=headers, body=data)
        response = ExactStream(status=answer.status, headers=headers)
        try:
            await response.prepare(request)
            async for chunk in answer.content.iter_any():
                await response.write(chunk)
        except (aiohttp.ClientError, TimeoutError):
            # Ending the response properly would pass half of it off as the whole.
            if request.transport:
                request.transport.close()
        return response
