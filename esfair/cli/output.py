"""What a command says, where its result goes, and how it stops."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import typer

from esfair.files import OutputError, write_atomically
from esfair.terminal import printable

FAILED, BAD_INPUT = 1, 2


def say(*lines: str) -> None:
    """To standard output."""
    for line in lines:
        typer.echo(printable(line))


def tell(*lines: str) -> None:
    """To standard error, which leaves standard output to the result."""
    for line in lines:
        typer.echo(printable(line), err=True)


def stop(message: object, status: int = BAD_INPUT) -> NoReturn:
    tell(*str(message).split("\n"))
    raise typer.Exit(status) from None


@contextmanager
def refusing(*errors: type[Exception], status: int = BAD_INPUT) -> Iterator[None]:
    """Stop with the message of any of these errors, or of a result that cannot be written."""
    refused: tuple[type[Exception], ...] = (OutputError, *errors)
    try:
        yield
    except refused as error:
        stop(error, status)


def write_result(output: Path | None, blocks: Iterable[str]) -> None:
    """End each block with a line break, in the file or on standard output. Raises OutputError."""
    if output:
        write_atomically(output, blocks)
        return
    try:
        for block in blocks:
            shown = "\n".join(map(printable, block.split("\n"))) if sys.stdout.isatty() else block
            typer.echo(shown.encode())  # UTF-8 under any locale
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes on exit
        if isinstance(error, BrokenPipeError):
            raise  # Typer ends quietly
        raise OutputError(f"Cannot write to standard output: {error.strerror}.") from None
