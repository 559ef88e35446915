"""`esfair demo`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from esfair.cli.options import DecimalOption, SheetOption
from esfair.cli.output import failing, refusing, stop, tell

OWN_DATA = "Your own data"


def demo(
    once: Annotated[bool, Option("--once", help="Exit after printing the comparison.")] = False,
    upstream: Annotated[
        str | None, Option(metavar="URL", help="Use this cluster instead of starting OpenSearch.")
    ] = None,
    index: Annotated[str, Option(metavar="NAME", help="The index to make.")] = "esfair-demo",
    share: Annotated[
        float | None,
        Option(help="FA*IR's target, such as 0.4. Default: the group's share of the matches."),
    ] = None,
    data: Annotated[
        Path | None,
        Option(metavar="FILE", help="CSV, TSV, Excel, Parquet or JSON.", rich_help_panel=OWN_DATA),
    ] = None,
    field: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The protected attribute.", rich_help_panel=OWN_DATA),
    ] = None,
    protected: Annotated[
        list[str] | None,
        Option(
            metavar="VALUE",
            help="Values that put a row in the group. Repeat it, or use commas.",
            rich_help_panel=OWN_DATA,
        ),
    ] = None,
    query: Annotated[
        str | None,
        Option(
            metavar="WORDS",
            help="What to search for. Default: every row.",
            rich_help_panel=OWN_DATA,
        ),
    ] = None,
    search_field: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="Where to search. Default: the column with the most matches.",
            rich_help_panel=OWN_DATA,
        ),
    ] = None,
    score: Annotated[
        str | None,
        Option(
            metavar="COLUMN", help="Numbers to multiply the score by.", rich_help_panel=OWN_DATA
        ),
    ] = None,
    sheet: SheetOption = None,
    decimal: DecimalOption = None,
) -> None:
    """Start a cluster and the proxy, and show one search before and after."""
    from esfair.demo.candidates import candidates_scenario
    from esfair.demo.errors import DemoError, OptionError
    from esfair.demo.own_data import table_scenario
    from esfair.demo.running import run_demo
    from esfair.demo.stopping import Stopped, stop_on_signals
    from esfair.tables import TableError, read_table

    if share is not None and not 0 < share < 1:
        stop("--share must lie between 0 and 1: for 40%, write 0.4.")
    if search_field and not query:
        stop("--search-field needs --query.")
    stop_on_signals()
    try:
        with refusing(OptionError, TableError), failing(DemoError):
            if data and field and protected:
                scenario = table_scenario(
                    read_table(data, sheet=sheet),
                    field=field,
                    protected=protected,
                    query=query,
                    search_field=search_field,
                    score=score,
                    decimal=decimal,
                    share=share,
                )
            elif any([data, field, protected, query, score, sheet, decimal]):
                stop(
                    "Your own data needs all of --data, --field and --protected, as in: "
                    "--data people.csv --field gender --protected female"
                )
            else:
                scenario = candidates_scenario(share)
            run_demo(scenario, upstream=upstream, index=index, once=once, progress=tell)
    except Stopped as stopped:
        raise typer.Exit(stopped.status) from None
