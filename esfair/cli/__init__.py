"""The commands. Wiring only; each imports what it needs late, so that --help is quick."""

import typer

from esfair.cli.audit import audit
from esfair.cli.check import check
from esfair.cli.demo import demo
from esfair.cli.explain import explain
from esfair.cli.init import init
from esfair.cli.label import label
from esfair.cli.report import report
from esfair.cli.rerank import rerank
from esfair.cli.schema import schema
from esfair.cli.serve import serve
from esfair.cli.train import train
from esfair.cli.tune import tune

app = typer.Typer(
    help="Fair ranking for Elasticsearch and OpenSearch.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    serve,
    init,
    check,
    schema,
    demo,
    rerank,
    report,
    audit,
    tune,
    train,
    label,
    explain,
):
    app.command()(command)


def main() -> None:
    app()
