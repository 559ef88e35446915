"""DELTR's loss (Zehlike and Castillo, WWW 2020), with a gamma that ignores list length.

Per query, with P and Y the softmax of the scores and of the labels:

    loss = -sum(Y ln P) + gamma * max(0, gap)^2
    gap  = n * (mean P of the others - mean P of the protected)

The authors' gap has 1/ln 2 in place of n, the list's length, and so shrinks as lists grow. Here it
is a multiple of the average item's P, which is 1/n.
"""

import numpy as np

from esfair.measures.columns import OUTSIDE, Floats
from esfair.training.judgements import Judgements


class Objective:
    """The mean loss over queries, as a function of one weight per column of `design`."""

    def __init__(self, data: Judgements, design: Floats, gamma: float) -> None:
        self._data = data
        self._design = design
        self._gamma = gamma
        self._target = np.exp(self._log_softmax(data.labels))
        self._contrast = _contrast(data)

    def __call__(self, weights: Floats) -> tuple[float, Floats]:
        """The loss and its gradient."""
        data = self._data
        log_chances = self._log_softmax(self._design @ weights)
        chances = np.exp(log_chances)
        gaps = np.maximum(data.sums(self._contrast * chances), 0)
        loss = self._gamma * (gaps @ gaps) - (self._target * log_chances).sum()
        gap = data.spread(gaps)
        slopes = chances * (1 + 2 * self._gamma * gap * (self._contrast - gap)) - self._target
        return float(loss) / len(gaps), slopes @ self._design / len(gaps)

    def _log_softmax(self, scores: Floats) -> Floats:
        data = self._data
        shifted = scores - data.spread(np.maximum.reduceat(scores, data.starts))
        return shifted - data.spread(np.log(data.sums(np.exp(shifted))))


def _contrast(data: Judgements) -> Floats:
    """Each item's part in its query's gap: none if it is unknown, or if a side is empty."""
    others = data.membership == OUTSIDE
    inside, outside = data.spread(data.sums(data.protected)), data.spread(data.sums(others))
    shares = others / np.maximum(outside, 1) - data.protected / np.maximum(inside, 1)
    return np.where(inside * outside > 0, data.spread(data.sizes) * shares, 0)
