"""What a reordering costs in relevance."""

import math
from collections.abc import Sequence

from esfair.measures.attention import attention_weights
from esfair.measures.columns import Column, index_column, number_column


def ndcg(scores: Column, order: Column, depth: int) -> float | None:
    """The share of the plain order's discounted gain that the first `depth` of `order` keep.

    Normalised DCG (Järvelin and Kekäläinen, TOIS 2002) with the score as gain: the sum of
    scores[order[j]] / log2(2 + j), over the same sum for the plain order, in which `scores` are
    given. From 0 to 1 when they descend, and 1 when nothing is lost. It knows no groups. None if
    a score it reads is negative or not finite, or the plain order gains nothing.

    >>> round(ndcg([4, 2, 1], order=[2, 0, 1], depth=2), 4)
    0.6697
    """
    # Every search calls this, so lists are read in place. A data frame's [] would go by label.
    if not isinstance(scores, Sequence):
        scores = number_column(scores, "scores").tolist()
    if not isinstance(order, Sequence):
        order = index_column(order, "order", len(scores)).tolist()
    discounts = attention_weights("log", min(depth, len(order), len(scores)))
    gain = plain_gain = 0.0
    for position, discount in enumerate(discounts):
        score, plain_score = scores[order[position]], scores[position]
        if score < 0.0 or plain_score < 0.0:
            return None
        gain += discount * score
        plain_gain += discount * plain_score
    return gain / plain_gain if 0 < plain_gain < math.inf and gain < math.inf else None
