import base64
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from esfair.demo.client import Client
from esfair.demo.errors import DemoError, OptionError


@pytest.fixture
def answering():
    """Start a server that gives one answer to everything. Returns its URL and what it was sent."""
    servers = []

    def start(status, body):
        headers_seen = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                headers_seen.append(self.headers)
                self.send_response(status)
                self.end_headers()
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

            def log_message(self, *_):
                pass

        server = HTTPServer(("127.0.0.1", 0), Handler)
        servers.append(server)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        return f"http://127.0.0.1:{server.server_port}", headers_seen

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_credentials_are_sent_but_never_shown(answering):
    url, headers_seen = answering(401, {"error": "no"})
    client = Client.from_url(url.replace("//", "//ann:s%40cret@") + "/")
    with pytest.raises(DemoError, match="rejected the credentials") as caught:
        client.send("GET", "/")
    assert base64.b64decode(headers_seen[0]["Authorization"].split()[1]) == b"ann:s@cret"
    assert client.url == url
    assert "cret" not in f"{caught.value} {client!r}"


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (401, {}, "needs credentials"),
        (403, {"error": "no such privilege"}, "GET / with 403.*no such privilege"),
        (200, b"<html>", "did not answer in JSON"),
    ],
)
def test_a_bad_answer_is_explained(answering, status, body, message):
    url, _ = answering(status, body)
    with pytest.raises(DemoError, match=message):
        Client(url).send("GET", "/")


def test_a_tolerated_status_gives_none(answering):
    url, _ = answering(404, {})
    assert Client(url).send("GET", "/", tolerate=[404]) is None


def test_a_closed_port_is_explained():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(DemoError, match=f"Cannot reach {url}"):
            Client(url).send("GET", "/")


@pytest.mark.parametrize(
    "url",
    ["localhost:9200", "ann:secret@localhost", "http://ann:1/secret@localhost", "http://a:secret"],
)
def test_a_malformed_url_is_refused_without_repeating_it(url):
    with pytest.raises(OptionError, match="must look like") as caught:
        Client.from_url(url)
    assert "secret" not in str(caught.value)
