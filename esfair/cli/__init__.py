"""The commands. Wiring only; each imports what it needs late, so that --help is quick."""

import typer

app = typer.Typer(
    help="Fair ranking for Elasticsearch and OpenSearch.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    app()
