"""What a command says, where its result goes, and how it stops."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NoReturn, TextIO

import typer

from esfair.files import OutputError, check_output, write_atomically
from esfair.terminal import printable

# The exit statuses of every command, as docs/commands.md gives them.
FAILED, BAD_INPUT, THRESHOLD_MISSED = 1, 2, 3


def say(*lines: str) -> None:
    """To standard output."""
    write_result(None, map(printable, lines))


def show(*lines: str) -> None:
    """To standard output, with their colours. Any users' text in them must be printable already."""
    with _writing():
        typer.echo("\n".join(lines))


def tell(*lines: str) -> None:
    """To standard error, which leaves standard output to the result."""
    try:
        for line in lines:
            typer.echo(printable(line), err=True)
    except BrokenPipeError:
        _discard(sys.stderr)


def stop(message: object, status: int = BAD_INPUT) -> NoReturn:
    tell(*str(message).split("\n"))
    raise typer.Exit(status) from None


@contextmanager
def refusing(*errors: type[Exception], status: int = BAD_INPUT) -> Iterator[None]:
    """Stop at any of these errors, which mean that what the user gave is wrong."""
    try:
        yield
    except errors as error:
        stop(error, status)


# Stop at any of these errors, which have an outside cause.
failing = partial(refusing, status=FAILED)


def refuse_bad_output(path: Path | None, inputs: Iterable[Path | None]) -> None:
    with refusing(OutputError):
        check_output(path, inputs)


def write_result(output: Path | None, blocks: Iterable[str]) -> None:
    """End each block with a line break, in the file or on standard output. Raises OutputError."""
    if output:
        write_atomically(output, blocks)
        return
    with _writing():
        for block in blocks:
            shown = "\n".join(map(printable, block.split("\n"))) if sys.stdout.isatty() else block
            typer.echo(shown.encode())  # UTF-8 under any locale


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        _discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):  # as after `| head`, which is no failure
            raise OutputError(f"Cannot write to standard output: {error.strerror}.") from None


def _discard(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # Python flushes it on exit
