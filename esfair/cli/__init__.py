"""The commands. Wiring only; each imports what it needs late, so that --help is quick."""

from typing import Annotated

import typer

import esfair
from esfair.cli.audit import audit
from esfair.cli.check import check
from esfair.cli.demo import demo
from esfair.cli.explain import explain
from esfair.cli.init import init
from esfair.cli.label import label
from esfair.cli.output import failing
from esfair.cli.report import report
from esfair.cli.rerank import rerank
from esfair.cli.schema import schema
from esfair.cli.serve import serve
from esfair.cli.train import train
from esfair.cli.tune import tune
from esfair.extras import MissingExtraError
from esfair.files import OutputError

app = typer.Typer(
    help="Fair ranking for Elasticsearch and OpenSearch.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
# In the order of a user's job, which --help keeps.
for command in (
    init,
    check,
    serve,
    audit,
    tune,
    report,
    label,
    explain,
    rerank,
    train,
    demo,
    schema,
):
    # Any of them can meet a full disk, or need an extra that is not installed.
    app.command()(failing(OutputError, OSError, MissingExtraError)(command))


def _print_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"esfair {esfair.__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Typer reads the options of `esfair` itself from this signature."""


def main() -> None:
    app()
