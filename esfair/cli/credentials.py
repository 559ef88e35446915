"""Credentials for commands that ask a secured cluster. No message here may show them."""

import base64
import os
import sys
from typing import Annotated

import typer

from esfair.cli.output import stop

UserOption = Annotated[
    str | None,
    typer.Option(
        "--user",
        "-u",
        metavar="NAME",
        help="Log in as this user, with the password from ESFAIR_PASSWORD or a prompt. "
        "Or set ESFAIR_AUTHORIZATION to a whole Authorization header's value.",
    ),
]


def credential_headers(user: str | None) -> dict[str, str]:
    """The headers that carry the credentials, if any."""
    if user is not None:
        return {"Authorization": _basic(user)}
    value = os.environ.get("ESFAIR_AUTHORIZATION", "").strip()
    if not (value.isascii() and value.isprintable()):
        stop("ESFAIR_AUTHORIZATION must be one line of ASCII, such as: ApiKey KEY")
    return {"Authorization": value} if value else {}


def _basic(user: str) -> str:
    if not user or ":" in user:
        stop("--user takes a name alone. Put the password in ESFAIR_PASSWORD.")
    password = os.environ.get("ESFAIR_PASSWORD")
    if password is None:
        if not sys.stdin.isatty():
            stop("--user needs a password, and there is no terminal: set ESFAIR_PASSWORD.")
        password = typer.prompt("Password", hide_input=True, err=True)
    pair = f"{user}:{password}".encode(errors="surrogateescape")
    return f"Basic {base64.b64encode(pair).decode()}"
