"""`esfair label`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from esfair.cli import ranking_source as source
from esfair.cli.credentials import UserOption

if TYPE_CHECKING:
    from esfair.evidence.label.label import Label

_DEFAULT_PAGE = Path("label.html")


class Format(StrEnum):
    HTML = "html"
    JSON = "json"


def label(
    file: source.FileArgument = None,
    score: source.ScoreOption = None,
    weight: source.WeightOption = None,
    attribute: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="Test each of this column's values as a group. Repeatable.",
            rich_help_panel="For a table",
        ),
    ] = None,
    decimal: source.DecimalOption = None,
    config: source.PolicyFileOption = None,
    policy: source.PolicyOption = None,
    index: source.IndexOption = None,
    query: source.QueryOption = None,
    search_field: source.SearchFieldOption = None,
    body: source.BodyOption = None,
    viewer: source.ViewerOption = None,
    user: UserOption = None,
    name: source.NameOption = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Default: label.html, or standard output for JSON."),
    ] = None,
    kind: Annotated[Format, typer.Option("--format", help="What to write.")] = Format.HTML,
) -> None:
    """Write a nutritional label for a table's ranking or a search's."""
    from esfair.evidence.label.label import label_of_search
    from esfair.evidence.label.of_table import label_of_table
    from esfair.tables import TableError

    output = output or (_DEFAULT_PAGE if kind is Format.HTML else None)
    if output and output.resolve() in [Path(path).resolve() for path in (file, config) if path]:
        source.stop(f"--output would overwrite {output}, which is being read.")
    if file is None:
        source.refuse_unused(
            "a search", score=score, weight=weight, attribute=attribute, decimal=decimal
        )
        settings, chosen = source.chosen_policy(config, policy)
        search = source.search_body(query, search_field, body)
        comparison = source.searched(settings, chosen, index, search, viewer, user)
        _write(label_of_search(comparison, name_field=name), kind, output)
        return
    source.refuse_unused(
        "a table",
        index=index,
        query=query,
        search_field=search_field,
        body=body,
        viewer=viewer,
        user=user,
    )
    if config is None:
        source.refuse_unused("a table without --config", policy=policy)
    groups_from = source.chosen_policy(config, policy)[1] if config else None
    ranked = source.ranked_table(file, score, weight, name, decimal)
    try:
        _write(label_of_table(ranked, attribute or (), groups_from), kind, output)
    except TableError as error:
        source.stop(error)


def _write(result: "Label", kind: Format, output: Path | None) -> None:
    from esfair.demo.view import printable
    from esfair.evidence.pages import render_page
    from esfair.training.errors import TrainingError
    from esfair.training.files import write_atomically

    text = (
        source.as_json(result) if kind is Format.JSON else render_page("label.html", label=result)
    )
    if output is None:
        typer.echo(text)
        return
    try:
        write_atomically(output, [text])
    except TrainingError as error:
        source.stop(error)
    for note in result.notes:
        typer.echo(printable(note))
    typer.echo(printable(f"Wrote {output}."))
