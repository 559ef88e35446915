"""What a reordering costs in relevance."""

import math
from collections.abc import Sequence
from operator import mul

import numpy as np

from esfair.measures.attention import attention_weights
from esfair.measures.columns import Column, index_column, number_column


def ndcg(scores: Column, order: Column, depth: int) -> float | None:
    """The share of the best order's discounted gain that the first `depth` of `order` keep.

    Normalised DCG (Järvelin and Kekäläinen, TOIS 2002) with the score as gain: the sum of
    scores[order[j]] / log2(2 + j), over the same sum for the order by score. From 0 to 1, and 1
    when nothing is lost. It knows no groups. None if a score that counts is negative or not
    finite, or the best order gains nothing.

    >>> round(ndcg([4, 2, 1], order=[2, 0, 1], depth=2), 4)
    0.6697
    """
    numbers = number_column(scores, "scores")
    gains = numbers[index_column(order, "order", len(numbers))[:depth]]
    best_gains = -np.sort(-numbers)[: len(gains)]
    return _kept_share(gains.tolist(), best_gains.tolist())


def ndcg_of_sorted(scores: Sequence[float], order: Sequence[int], depth: int) -> float | None:
    """`ndcg` for scores in plain order. Every search calls this, so it reads only what counts."""
    gains = [scores[index] for index in order[:depth]]
    return _kept_share(gains, scores[: len(gains)])


def _kept_share(gains: Sequence[float], best_gains: Sequence[float]) -> float | None:
    if not gains or min(gains) < 0.0 or min(best_gains) < 0.0:
        return None
    discounts = attention_weights("log", len(gains))
    gain, best_gain = sum(map(mul, discounts, gains)), sum(map(mul, discounts, best_gains))
    return gain / best_gain if 0 < best_gain < math.inf and gain < math.inf else None
