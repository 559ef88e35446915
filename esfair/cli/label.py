"""`esfair label`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from esfair.cli import options
from esfair.cli import ranking_source as source
from esfair.cli.credentials import UserOption
from esfair.cli.output import refuse_bad_output, refusing, say, write_result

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
        options.table_option(
            metavar="COLUMN", help="Test each of this column's values as a group. Repeatable."
        ),
    ] = None,
    sheet: options.SheetOption = None,
    decimal: options.DecimalOption = None,
    config: options.OptionalConfigOption = None,
    policy: options.PolicyOption = None,
    index: options.IndexOption = None,
    query: source.QueryOption = None,
    search_field: options.SearchFieldOption = None,
    body: source.BodyOption = None,
    viewer: source.ViewerOption = None,
    user: UserOption = None,
    name: source.NameOption = None,
    output: Annotated[
        Path | None,
        options.output_option(help="Default: label.html, or standard output for JSON."),
    ] = None,
    kind: Annotated[Format, typer.Option("--format", help="What to write.")] = Format.HTML,
) -> None:
    """Write a nutritional label for a table's ranking or a search's."""
    from esfair.cli.config_file import load_policy
    from esfair.evidence.label.label import label_of_search
    from esfair.evidence.label.of_table import label_of_table
    from esfair.tables import TableError

    output = output or (_DEFAULT_PAGE if kind is Format.HTML else None)
    refuse_bad_output(output, [file, config])
    if file is None:
        source.refuse_unused(
            "a search",
            score=score,
            weight=weight,
            attribute=attribute,
            sheet=sheet,
            decimal=decimal,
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
    groups_from = load_policy(config, policy) if config else None
    ranked = source.ranked_table(file, score, weight, name, sheet, decimal)
    with refusing(TableError):
        _write(label_of_table(ranked, attribute or (), groups_from), kind, output)


def _write(result: "Label", kind: Format, output: Path | None) -> None:
    from esfair.evidence.pages import render_page

    text = (
        source.as_json(result) if kind is Format.JSON else render_page("label.html", label=result)
    )
    write_result(output, [text])
    if output:
        say(*result.notes, f"Wrote {output}.")
