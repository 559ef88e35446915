"""Pre-processing: make each training ranking pass FA*IR, and take its positions as the labels."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from esfair.rescorers.fair import Fair
from esfair.rescorers.order import MAX_WINDOW
from esfair.rescorers.ranking import rerank
from esfair.training.errors import TrainingError
from esfair.training.judgements import Judgements


class Preprocessed(NamedTuple):
    judgements: Judgements
    failed_before: int  # queries whose judged order did not pass
    failed_after: int  # those with too few protected items for any order to pass


def preprocess(data: Judgements, fair: Fair) -> Preprocessed:
    """Label position j of n with (n - j + 1) / n, as in Zehlike and Castillo's experiments."""
    if (longest := data.sizes.max()) > MAX_WINDOW:
        raise TrainingError(
            f"--preprocess takes up to {MAX_WINDOW:,} items a query, and one has {longest:,}. "
            "Name the queries with --query, or train on a sample."
        )
    [group] = fair.named_groups()
    labels = np.empty(len(data))
    failed_before = failed_after = 0
    for items in data.lists:
        count = items.stop - items.start
        ranking = rerank(data.labels[items], {group: data.protected[items]}, fair, k=count)
        labels[items][ranking.order] = np.arange(count, 0, -1) / count
        failed_before += not ranking.satisfied_before
        failed_after += not ranking.satisfied
    return Preprocessed(replace(data, labels=labels), failed_before, failed_after)
