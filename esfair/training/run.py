"""One run of `esfair train`: read, compare the methods, train the chosen one, write."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter, ValidationError
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from esfair.files import write_atomically
from esfair.policy.validation import Name
from esfair.rescorers.fair import Fair
from esfair.rescorers.settings import as_number
from esfair.rescorers.shares import MATCHING
from esfair.tables import Table, read_table
from esfair.training import letor, report
from esfair.training.columns import Columns, choose_features, numbered_features
from esfair.training.errors import TrainingError
from esfair.training.evaluation import Evaluation, HoldOut, evaluate, named_folds, random_folds
from esfair.training.export import letor_lines
from esfair.training.fitting import MAX_GAMMA, Method, fit
from esfair.training.judgements import Judgements
from esfair.training.preprocessing import preprocess

DEFAULT_GAMMAS = (1.0, 0.1, 10.0, 100.0)


@dataclass(frozen=True, kw_only=True)
class Options:
    """The command's options, as typed."""

    file: Path
    label: str | None
    query: str | None
    features: Sequence[str]
    field: str
    protected: Sequence[str]
    sheet: str | None
    decimal: str | None
    group: str
    gammas: Sequence[str]
    blind: bool
    test: Path | None
    folds: str | None
    seed: int
    preprocess: bool
    share: float | None
    alpha: float | None
    export: Path | None
    output: Path | None


def run_training(options: Options) -> Iterator[str]:
    """Yield the report's lines as they come. Raises TrainingError, TableError or OutputError."""
    _check(options)
    asked = _methods(options)
    chosen = asked[0]
    table = _read(options.file, options)
    columns = _columns(table, options)
    data = columns.read(table, options.seed)
    yield from table.notes
    yield from report.describe_data(data, table.source)
    yield columns.describe_sides(table, data)
    if not np.any(data.labels != data.spread(data.labels[data.starts])):
        raise TrainingError("No query has two different judgements, so there is nothing to learn.")
    if options.test:
        test = _read(options.test, options)
        yield from test.notes
        hold_out = HoldOut(test.source, columns.read(test, options.seed))
    elif options.folds:
        hold_out = named_folds(data, options.folds, table.columns[table.find(options.folds)])
    else:
        hold_out = random_folds(data, options.seed)

    if chosen.fair:
        preprocessed = preprocess(data, chosen.fair)
        yield from report.describe_preprocessing(preprocessed)
        if options.export:
            write_atomically(options.export, letor_lines(preprocessed.judgements, table, columns))
            yield f"Wrote the reordered judgements to {options.export}."

    methods = [Method(blind=True), Method(), *sorted(asked, key=lambda method: method.gamma)]
    results = _evaluate_all(data, hold_out, list(dict.fromkeys(methods)))
    model = fit(data, chosen, options.group)
    if options.output:
        model.training.update(
            method=chosen.title,
            gamma=chosen.gamma,
            preprocess=chosen.fair.model_dump(mode="json") if chosen.fair else None,
            source=table.source,
            rows=len(data),
            queries=len(data.lists),
            held_out={"by": hold_out.description, **results[chosen]._asdict()},
        )
        write_atomically(options.output, [model.model_dump_json(indent=2)])
    yield from report.compare(results, chosen, hold_out.description)
    yield from report.describe_model(model)
    if options.output:
        yield f"\nWrote {options.output}. Its policy must define the group {options.group}."
    else:
        yield "\nAdd --output FILE to write it."


def _check(options: Options) -> None:
    if options.test and options.folds:
        raise TrainingError("--test and --folds are two ways to hold rows out. Keep one.")
    if not options.preprocess and (options.export, options.share, options.alpha) != (None,) * 3:
        raise TrainingError("--export, --share and --alpha need --preprocess.")
    for option, value in (("--share", options.share), ("--alpha", options.alpha)):
        if value is not None and not 0 < value < 1:
            raise TrainingError(f"{option} must lie between 0 and 1: for 10%, write 0.1.")
    if not options.label and (options.query or options.sheet or options.decimal):
        raise TrainingError(
            "A table needs --label. A LETOR file takes no --query, --sheet or --decimal."
        )
    try:
        TypeAdapter(Name).validate_python(options.group)
    except ValidationError as error:
        raise TrainingError(f"--group: {error.errors()[0]['msg']}.") from None
    if options.output and options.export and options.output.resolve() == options.export.resolve():
        raise TrainingError("--output and --export name the same file. Change one.")


def _methods(options: Options) -> list[Method]:
    """The methods asked for. The first is the model's."""
    gammas = [as_number(part) for option in options.gammas for part in option.split(",")]
    if not all(0 <= gamma <= MAX_GAMMA for gamma in gammas):
        raise TrainingError(f"--gamma takes numbers from 0 to {MAX_GAMMA:.0f}, as in 1,0.1,10.")
    fair = None
    if options.preprocess:
        fair = Fair(shares={options.group: options.share or MATCHING}, alpha=options.alpha or 0.1)
    defaults = (0.0,) if fair else DEFAULT_GAMMAS
    return [Method(gamma, options.blind, fair) for gamma in gammas or defaults]


def _read(path: Path, options: Options) -> Table:
    return read_table(path, sheet=options.sheet) if options.label else letor.read_letor(path)


def _columns(table: Table, options: Options) -> Columns:
    is_letor = not options.label
    label, query = (options.label, options.query) if options.label else (letor.LABEL, letor.QUERY)
    named = options.features or (numbered_features(table, options.field) if is_letor else ())
    taken = [column for column in (label, query, options.field, options.folds) if column]
    features = choose_features(table, named, taken)
    return Columns(
        label, query, options.field, options.protected, features, options.decimal, is_letor
    )


def _evaluate_all(
    data: Judgements, hold_out: HoldOut, methods: Sequence[Method]
) -> dict[Method, Evaluation]:
    results = {}
    layout = (*Progress.get_default_columns()[:2], MofNCompleteColumn())
    with Progress(*layout, console=Console(stderr=True), redirect_stdout=False) as progress:
        task = progress.add_task("", total=len(methods) * len(hold_out))
        for method in methods:
            progress.update(task, description=f"Training: {method.title}")
            results[method] = evaluate(data, hold_out, method, partial(progress.advance, task))
        progress.update(task, description="Trained")
    return results
