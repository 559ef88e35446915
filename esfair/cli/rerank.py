"""`esfair rerank`."""

import os
import re
import sys
from codecs import BOM_UTF8
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

if TYPE_CHECKING:
    from esfair.policy.policy import Policy

_input = partial(Option, rich_help_panel="The table")
_output = partial(Option, rich_help_panel="The result")


def rerank(
    file: Annotated[
        Path,
        Argument(help="CSV, TSV, Excel, Parquet, NDJSON, a JSON array or a saved search response."),
    ],
    config: Annotated[Path, Option(metavar="FILE", help="The policy file. It needs no upstream.")],
    policy: Annotated[
        str | None, Option(metavar="NAME", help="Which policy, if the file has several.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="Picks a random rescorer's draw.")] = 0,
    score: Annotated[
        str | None,
        _input(metavar="COLUMN", help="What to rank by. Default for a search response: _score."),
    ] = None,
    ascending: Annotated[bool, _input("--ascending", help="A lower score is better.")] = False,
    by: Annotated[
        str | None, _input(metavar="COLUMN", help="Rank the rows of each of its values apart.")
    ] = None,
    sheet: Annotated[
        str | None, _input(metavar="NAME", help="The Excel sheet. Default: the first.")
    ] = None,
    decimal: Annotated[
        str | None,
        _input(metavar="MARK", help="The decimal mark, where 1,234 could be read two ways."),
    ] = None,
    output: Annotated[
        Path | None, _output(metavar="FILE", help="Write the CSV here, not to standard output.")
    ] = None,
    verbatim: Annotated[
        bool, _output("--verbatim", help="Put no apostrophe before cells that look like formulas.")
    ] = False,
) -> None:
    """Apply a policy to a table or a saved search response, and write its rows as CSV."""
    from esfair.evidence.reranked_output import csv_blocks, summary
    from esfair.evidence.reranking import Options, rerank_table
    from esfair.tables import TableError, read_table
    from esfair.training.errors import TrainingError
    from esfair.training.files import check_outputs, write_atomically

    chosen = _load_policy(config, policy)
    try:
        if output:
            check_outputs([output], [file, config])
            _check_ending(output)
        table = read_table(file, sheet=sheet)
        _tell(table.notes)
        reranked = rerank_table(table, chosen, Options(score, by, ascending, seed, decimal))
        _tell(reranked.warnings)
        blocks = csv_blocks(table, reranked.lists, verbatim=verbatim)
        if output:
            write_atomically(output, blocks)
        else:
            _print(blocks)
    except (TableError, TrainingError) as error:
        _tell([str(error)])
        raise typer.Exit(1) from None
    _tell(summary(chosen, reranked.lists))


def _load_policy(path: Path, name: str | None) -> "Policy":
    from esfair.policy.loader import ConfigError, parse_config
    from esfair.policy.syntax import MAX_SIZE
    from esfair.training.files import read_file

    try:
        text = _with_upstream(read_file(path, MAX_SIZE))
        policies = parse_config(text, path, os.environ, read_file).policies
    except OSError as error:
        raise typer.BadParameter(f"{path}: {error.strerror}.", param_hint="--config") from None
    except ConfigError as error:
        typer.echo(error, err=True)
        raise typer.Exit(2) from None
    if name in policies or (name is None and len(policies) == 1):
        return policies[name or next(iter(policies))]
    names = ", ".join(policies) or "none"
    raise typer.BadParameter(f"choose one of the file's policies: {names}.", param_hint="--policy")


def _with_upstream(text: bytes) -> bytes:
    """No cluster is asked, so any will do. It goes last, and the lines keep their numbers."""
    keys = re.findall(rb"^(\w+) *:", text.removeprefix(BOM_UTF8), re.MULTILINE)
    lacks_it = b"policies" in keys and b"upstream" not in keys
    return text + b"\nupstream: http://unused" if lacks_it else text


def _check_ending(output: Path) -> None:
    from esfair.tables.reading import ENDINGS

    if output.suffix.lower() in {*ENDINGS, ".gz", ".xls"} - {".csv", ".txt"}:
        raise typer.BadParameter(
            "the result is CSV, so end its name in .csv.", param_hint="--output"
        )


def _print(blocks: Iterable[str]) -> None:
    from esfair.demo.view import printable

    try:
        for block in blocks:
            shown = "\n".join(map(printable, block.split("\n"))) if sys.stdout.isatty() else block
            typer.echo(shown.encode())  # UTF-8 under any locale
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes on exit
        if isinstance(error, BrokenPipeError):
            raise typer.Exit from None
        _tell([f"Cannot write to standard output: {error.strerror}."])
        raise typer.Exit(1) from None


def _tell(lines: Iterable[str]) -> None:
    from esfair.demo.view import printable

    for line in lines:
        typer.echo(printable(line), err=True)
