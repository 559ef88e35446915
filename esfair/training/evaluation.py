"""Relevance and exposure of a method's rankings, on judgements that it was not trained on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from esfair.measures import attention_weights, group_exposure, kendall_tau, ndcg
from esfair.measures.columns import INSIDE, OUTSIDE, Codes, Floats, Indexes
from esfair.training.errors import TrainingError
from esfair.training.fitting import Method, fit
from esfair.training.judgements import Judgements

DEPTH = 10
FOLDS = 5
MAX_FOLDS = 20


class Evaluation(NamedTuple):
    """Means over the queries for which a figure is defined; None if it is for none."""

    ndcg: float | None  # at DEPTH; an item's gain is its label less the query's lowest
    precision: float | None  # the share of the top DEPTH that the labels put there too
    kendall_tau: float | None
    exposure_protected: float | None  # mean attention over the whole list
    exposure_others: float | None
    top_share: float | None  # the protected share of the top DEPTH

    @property
    def exposure_ratio(self) -> float | None:
        if self.exposure_protected is None or not self.exposure_others:
            return None
        return self.exposure_protected / self.exposure_others


@dataclass(frozen=True)
class HoldOut:
    """Either a separate `test` set, or each item's fold, from 0, to cross-validate by."""

    description: str
    test: Judgements | Indexes

    def __len__(self) -> int:
        return 1 if isinstance(self.test, Judgements) else int(self.test.max()) + 1

    def splits(self, data: Judgements) -> Iterator[tuple[Judgements, Judgements]]:
        if isinstance(self.test, Judgements):
            yield data, self.test
        else:
            for fold in range(len(self)):
                yield data.take(self.test != fold), data.take(self.test == fold)


def random_folds(data: Judgements, seed: int) -> HoldOut:
    """Hold out whole queries, or items if there are too few queries for that."""
    if len(data.lists) >= FOLDS:
        folds = np.random.default_rng(seed).permutation(len(data.lists)) % FOLDS
        return HoldOut(f"{FOLDS} folds of whole queries", np.repeat(folds, data.sizes))
    if len(data) < 2 * FOLDS:
        raise TrainingError(f"{len(data)} rows are too few to hold any out. Add rows, or --test.")
    # Each query's items are already in random order.
    return HoldOut(f"{FOLDS} folds of rows, as queries are few", np.arange(len(data)) % FOLDS)


def named_folds(data: Judgements, column: str, cells: Sequence[str]) -> HoldOut:
    names, folds = np.unique([cell.casefold() for cell in cells], return_inverse=True)
    if not 2 <= len(names) <= MAX_FOLDS or "" in names:
        raise TrainingError(
            f"--folds needs a column with 2 to {MAX_FOLDS} different values and no empty cell, "
            f"and {column!r} has {len(names):,}{', one of them empty' * ('' in names)}."
        )
    return HoldOut(f"{len(names)} folds by {column}", folds[data.rows])


def evaluate(
    data: Judgements, hold_out: HoldOut, method: Method, advance: Callable[[], object]
) -> Evaluation:
    """Train on each split, calling `advance` after it, and pool the held-out queries."""
    queries = []
    for training, test in hold_out.splits(data):
        scores = fit(training, method, "protected").scores(test.values, test.protected)
        queries += [_measure(scores[q], test.labels[q], test.membership[q]) for q in test.lists]
        advance()
    defined = ([x for x in column if x is not None] for column in zip(*queries, strict=True))
    return Evaluation(*(fmean(figures) if figures else None for figures in defined))


def _measure(scores: Floats, labels: Floats, membership: Codes) -> Evaluation:
    order = (-scores).argsort(kind="stable")
    top = order[:DEPTH]
    ideal = (-labels).argsort(kind="stable")
    gains = labels[ideal] - labels.min()
    exposure = np.empty(len(order))
    exposure[order] = attention_weights("log", len(order))
    inside, outside = membership == INSIDE, membership == OUTSIDE
    comparable = inside.any() and outside.any()
    return Evaluation(
        ndcg=ndcg(gains.tolist(), ideal.argsort()[top].tolist(), DEPTH),
        precision=float(_chances_of_top(labels, len(top))[top].mean()),
        kendall_tau=kendall_tau(scores, labels),
        exposure_protected=group_exposure(exposure, inside) if comparable else None,
        exposure_others=group_exposure(exposure, outside) if comparable else None,
        top_share=float(inside[top].mean()),
    )


def _chances_of_top(labels: Floats, depth: int) -> Floats:
    """Whether the labels put each item in the top. Those tied for its last places share them."""
    last = np.sort(labels)[-depth]
    above, tied = labels > last, labels == last
    chances: Floats = above + tied * (depth - above.sum()) / tied.sum()
    return chances
