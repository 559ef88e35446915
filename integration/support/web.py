"""An HTTP client that sends exactly what it is given."""

import json
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage, HTTPSConnection
from urllib.parse import urlsplit


@dataclass
class Reply:
    status: int
    headers: HTTPMessage
    data: bytes

    @property
    def json(self):
        return json.loads(self.data)

    @property
    def outcome(self):
        return self.headers["X-Esfair-Outcome"]


class Web:
    def __init__(self, url, headers=None, tls=None):
        self.url = url
        self.headers = headers or {}
        self.tls = tls

    def connect(self):
        host = urlsplit(self.url).netloc
        if self.url.startswith("https"):
            return HTTPSConnection(host, timeout=60, context=self.tls)
        return HTTPConnection(host, timeout=60)

    def send(self, method, target, body=None, headers=None):
        if isinstance(body, dict):
            body = json.dumps(body)
        elif isinstance(body, list):
            body = "".join(json.dumps(line) + "\n" for line in body)
        typed = {} if body is None else {"Content-Type": "application/json"}
        data = body.encode() if isinstance(body, str) else body
        connection = self.connect()
        try:
            path = urlsplit(self.url).path + target
            connection.request(method, path, data, typed | self.headers | (headers or {}))
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def ok(self, method, target, body=None, headers=None):
        reply = self.send(method, target, body, headers)
        assert reply.status < 300, reply.data
        return reply.json

    def search(self, index, body=None, params="", headers=None):
        return self.ok("POST", f"/{index}/_search{params}", body or {}, headers)


def hits(response):
    return response["hits"]["hits"]


def ids(response):
    return [hit["_id"] for hit in hits(response)]


def comparable(response):
    """A response without what differs from one run to the next, or is esfair's own."""
    return {key: value for key, value in response.items() if key not in ("took", "fairness")}
