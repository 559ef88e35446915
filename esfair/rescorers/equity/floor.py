"""The NDCG floor, and the way to follow a priority only as far as it allows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from esfair.measures.attention import attention_weights
from esfair.measures.columns import Floats

Top = NDArray[np.intp]

_ROUNDING = 1e-12
_HALVINGS = 24


@dataclass(frozen=True, slots=True)
class Floor:
    """The least discounted gain that a top k must keep. Gains are in plain order."""

    gains: Floats
    discounts: Floats
    least: float

    @classmethod
    def of(cls, gains: Floats, k: int, min_ndcg: float) -> Self:
        discounts = np.array(attention_weights("log", k))
        return cls(gains, discounts, (min_ndcg - _ROUNDING) * float(gains[:k].dot(discounts)))

    @property
    def k(self) -> int:
        return len(self.discounts)

    def slack(self, top: Top) -> float:
        """Negative if `top` falls below the floor."""
        return float(self.gains.take(top).dot(self.discounts)) - self.least


def highest(priority: Floats, k: int) -> Top:
    return (-priority).argsort(kind="stable")[:k]


def as_far_as_allowed(priority: Floats, floor: Floor) -> Top:
    """The top by `priority`, blended with just enough of the gains to keep the floor."""
    top = highest(priority, floor.k)
    if floor.slack(top) >= 0:
        return top
    top, allowed, refused = np.arange(floor.k), 0.0, 1.0
    priority = priority * (np.ptp(floor.gains) / (np.ptp(priority) or 1))
    for _ in range(_HALVINGS):
        weight = (allowed + refused) / 2
        blended = highest(weight * priority + (1 - weight) * floor.gains, floor.k)
        if floor.slack(blended) >= 0:
            top, allowed = blended, weight
        else:
            refused = weight
    return top
