"""What `esfair train` prints, as lines of plain text."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from esfair.measures.columns import UNKNOWN
from esfair.rescorers.deltr_model import Model
from esfair.training.evaluation import DEPTH, Evaluation
from esfair.training.fitting import Method
from esfair.training.judgements import Judgements
from esfair.training.preprocessing import Preprocessed

_HEADER = ("Method", f"NDCG@{DEPTH}", f"P@{DEPTH}", "Kendall tau", "Exposure ratio", "Top share")


def describe_data(data: Judgements, source: str) -> Iterator[str]:
    queries = f"{len(data.lists):,} queries" if len(data.lists) > 1 else "one query"
    unknown = np.count_nonzero(data.membership == UNKNOWN)
    yield (
        f"{source}: {len(data):,} rows in {queries}, "
        f"{data.protected.mean():.1%} protected, {unknown:,} unknown."
    )
    empty = np.count_nonzero(np.isnan(data.values), axis=0)
    for field, count, mean in zip(data.fields, empty, data.stand_ins, strict=True):
        if count:
            yield f"{field} is empty in {count:,} rows, which count as its mean, {mean:.4g}."


def describe_preprocessing(result: Preprocessed) -> Iterator[str]:
    total = len(result.judgements.lists)
    yield f"Judged rankings that fail the FA*IR test: {result.failed_before:,} of {total:,}."
    if result.failed_after:
        yield f"{result.failed_after:,} still fail once reordered: they have too few in the group."


def compare(results: Mapping[Method, Evaluation], chosen: Method, hold_out: str) -> Iterator[str]:
    rows = []
    for method, result in results.items():
        figures = result.ndcg, result.precision, result.kendall_tau, result.exposure_ratio
        cells = ["-" if figure is None else f"{figure:.3f}" for figure in figures]
        rows.append((method.title + " *" * (method == chosen), *cells, f"{result.top_share:.1%}"))
    yield f"\nHeld-out results ({hold_out}):\n"
    yield from _aligned([_HEADER, *rows])
    yield "\nExposure ratio: the group's mean attention over the others'; 1 is parity."
    yield f"Top share: the group's share of the top {DEPTH}."


def describe_model(model: Model) -> Iterator[str]:
    weights = [(feature.field, feature.weight) for feature in model.features]
    weights.append((f"(in group {model.group.name})", model.group.weight))
    yield "\nThe model (*), trained on every row:\n"
    yield from _aligned([("Field", "Weight"), *((name, f"{w:.4g}") for name, w in weights)])


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, others)])
