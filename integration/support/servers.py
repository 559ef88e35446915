"""Small servers for tests: one that injects faults, and one that plays an Elasticsearch."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPMessage
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from integration.support.web import Web


@dataclass
class Request:
    method: str
    target: str
    headers: HTTPMessage
    body: bytes


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self._serve
        raise AttributeError(name)

    def _serve(self):
        request = Request(self.command, self.requestline.split()[1], self.headers, self._body())
        self.server.requests.append(request)
        self.server.respond(request, self)

    def _body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return body

    def reply(self, status, data=b"", headers=()):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        if not any(name.lower() == "content-length" for name, _ in headers):
            self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@contextmanager
def http_server(respond):
    """`respond(request, handler)` answers; it can be replaced while the server runs."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.respond, server.requests = respond, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def forward_to(url, extra_headers=()):
    """Answer with the real cluster's answer."""

    def respond(request, handler):
        dropped = ("host", "content-length", "transfer-encoding")
        headers = {k: v for k, v in request.headers.items() if k.lower() not in dropped}
        reply = Web(url).send(request.method, request.target, request.body or None, headers)
        kept = [pair for pair in reply.headers.items() if pair[0].lower() != "transfer-encoding"]
        added = [pair for pair in extra_headers if pair[0] not in reply.headers]
        handler.reply(reply.status, reply.data, kept + added)

    return respond


def as_elasticsearch(url):
    """Let Elastic's clients talk to OpenSearch. This tests their protocol, not Elasticsearch."""
    forward = forward_to(url, [("X-Elastic-Product", "Elasticsearch")])

    def respond(request, handler):
        for name in ("Accept", "Content-Type"):
            if "vnd.elasticsearch+" in (media_type := request.headers.get(name, "")):
                plain = media_type.replace("vnd.elasticsearch+", "").partition(";")[0]
                request.headers.replace_header(name, plain)
        forward(request, handler)

    return respond
