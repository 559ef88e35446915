"""What a reordering costs in relevance."""

import math
from collections.abc import Sequence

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
    count = len(gains)
    # The best scores and then those that were placed, so that both are read in sequence.
    both = np.concatenate((-np.sort(-numbers)[:count], gains))
    return ndcg_of_sorted(both.tolist(), range(count, 2 * count), depth)


def ndcg_of_sorted(scores: Sequence[float], order: Sequence[int], depth: int) -> float | None:
    """`ndcg` for scores in plain order. Every search calls this, so it reads only what counts."""
    discounts = attention_weights("log", min(depth, len(order), len(scores)))
    gain = plain_gain = 0.0
    for position, discount in enumerate(discounts):
        score, plain_score = scores[order[position]], scores[position]
        if score < 0.0 or plain_score < 0.0:
            return None
        gain += discount * score
        plain_gain += discount * plain_score
    return gain / plain_gain if 0 < plain_gain < math.inf and gain < math.inf else None
