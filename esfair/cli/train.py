"""`esfair train`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from esfair.cli.options import DecimalOption, SheetOption, output_option, table_option
from esfair.cli.output import refuse_bad_output, refusing, say

_column = partial(table_option, metavar="COLUMN")
_method = partial(Option, rich_help_panel="The model")
_held_out = partial(Option, rich_help_panel="Held-out rows (default: 5 random folds)")
_fair = partial(Option, rich_help_panel="Pre-processing")


def train(
    file: Annotated[Path, Argument(help="A table, or LETOR/SVMlight text; may be gzipped.")],
    field: Annotated[str, _column(help="The protected attribute. In LETOR, a feature's number.")],
    protected: Annotated[
        list[str], _column(metavar="VALUE", help="Its values in the group. Repeat, or use commas.")
    ],
    label: Annotated[
        str | None, _column(help="Relevance, higher first. Without it the file is read as LETOR.")
    ] = None,
    query: Annotated[str | None, _column(help="Each row's query. Default: all are one.")] = None,
    feature: Annotated[
        list[str] | None,
        _column(
            metavar="COLUMN[=FIELD]",
            help="Numbers to rank by, and their field in the index, or _score. Repeat, or use "
            "commas. Default for LETOR: every other feature.",
        ),
    ] = None,
    sheet: SheetOption = None,
    decimal: DecimalOption = None,
    output: Annotated[Path | None, output_option(help="Where to write the model, as JSON.")] = None,
    gamma: Annotated[
        list[str] | None,
        _method(
            metavar="NUMBERS",
            help="Weights of the exposure gap to compare; the first is the model's. "
            "Default: 1,0.1,10,100, or 0 with --preprocess.",
        ),
    ] = None,
    group: Annotated[
        str, _method(metavar="NAME", help="The group's name in the policy.")
    ] = "protected",
    blind: Annotated[
        bool, _method("--blind", help="Use the group in training only, and give it no weight.")
    ] = False,
    test: Annotated[
        Path | None, _held_out(metavar="FILE", help="Judgements of the same form to test on.")
    ] = None,
    folds: Annotated[
        str | None, _held_out(metavar="COLUMN", help="Hold out each of its values in turn.")
    ] = None,
    seed: Annotated[int, _held_out(min=0, help="Draws the folds and settles ties.")] = 0,
    preprocess: Annotated[
        bool, _fair("--preprocess", help="Make each training ranking pass FA*IR first.")
    ] = False,
    share: Annotated[
        float | None, _fair(help="FA*IR's target. Default: the group's share of each query.")
    ] = None,
    alpha: Annotated[float | None, _fair(help="FA*IR's significance. Default: 0.1.")] = None,
    export: Annotated[
        Path | None, _fair(metavar="FILE", help="Write the reordered judgements, as LETOR.")
    ] = None,
) -> None:
    """Train a DELTR ranking model, and report its relevance and exposure on held-out rows."""
    from esfair.tables import TableError
    from esfair.training.errors import TrainingError
    from esfair.training.run import Options, run_training

    options = Options(
        file=file,
        label=label,
        query=query,
        features=feature or (),
        field=field,
        protected=protected,
        sheet=sheet,
        decimal=decimal,
        group=group,
        gammas=gamma or (),
        blind=blind,
        test=test,
        folds=folds,
        seed=seed,
        preprocess=preprocess,
        share=share,
        alpha=alpha,
        export=export,
        output=output,
    )
    for path in (output, export):
        refuse_bad_output(path, [file, test])
    with refusing(TrainingError, TableError):
        for text in run_training(options):
            say(*text.split("\n"))
