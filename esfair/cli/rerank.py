"""`esfair rerank`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from esfair.cli.options import (
    ConfigOption,
    DecimalOption,
    PolicyOption,
    SheetOption,
    output_option,
    table_option,
)
from esfair.cli.output import refuse_bad_output, refusing, stop, tell, write_result


def rerank(
    file: Annotated[
        Path,
        Argument(help="CSV, TSV, Excel, Parquet, NDJSON, a JSON array or a saved search response."),
    ],
    config: ConfigOption,
    policy: PolicyOption = None,
    seed: Annotated[int, Option(min=0, help="Picks a random rescorer's draw.")] = 0,
    score: Annotated[
        str | None,
        table_option(
            metavar="COLUMN", help="What to rank by. Default for a search response: _score."
        ),
    ] = None,
    ascending: Annotated[
        bool, table_option("--ascending", help="A lower score is better.")
    ] = False,
    by: Annotated[
        str | None,
        table_option(metavar="COLUMN", help="Rank the rows of each of its values apart."),
    ] = None,
    sheet: SheetOption = None,
    decimal: DecimalOption = None,
    output: Annotated[
        Path | None, output_option(help="Write the CSV here, not to standard output.")
    ] = None,
    verbatim: Annotated[
        bool, Option("--verbatim", help="Put no apostrophe before cells that look like formulas.")
    ] = False,
) -> None:
    """Apply a policy to a table or a saved search response, and write its rows as CSV."""
    from esfair.cli.config_file import load_policy
    from esfair.evidence.reranked_output import csv_blocks, summary
    from esfair.evidence.reranking import Options, rerank_table
    from esfair.tables import TableError, read_table
    from esfair.tables.reading import ENDINGS

    chosen = load_policy(config, policy)
    refuse_bad_output(output, [file, config])
    if output and output.suffix.lower() in {*ENDINGS, ".gz", ".xls"} - {".csv", ".txt"}:
        stop("The result is CSV, so end the name of --output in .csv.")
    with refusing(TableError):
        table = read_table(file, sheet=sheet)
        tell(*table.notes)
        reranked = rerank_table(table, chosen, Options(score, by, ascending, seed, decimal))
        tell(*reranked.warnings)
        write_result(output, csv_blocks(table, reranked.lists, verbatim=verbatim))
    tell(*summary(chosen, reranked.lists))
