"""Plain sockets, for what no HTTP client would send."""

import socket
from http.client import HTTPResponse
from urllib.parse import urlsplit

from integration.support.web import Reply


def open_socket(web):
    address = urlsplit(web.url)
    return socket.create_connection((address.hostname, address.port), timeout=10)


def exchange(web, request):
    """All that the server sends until it closes the connection."""
    with open_socket(web) as connection:
        connection.sendall(request)
        return connection.makefile("rb").read()


def read_reply(connection):
    response = HTTPResponse(connection)
    response.begin()
    return Reply(response.status, response.headers, response.read())
