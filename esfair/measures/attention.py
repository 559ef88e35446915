"""How attention falls with position."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Literal

AttentionModel = Literal["log", "geometric"] | Sequence[float]

_EXPECTED = "expected log, geometric or a list of weights such as [1, 0.5, 0.25]"


def attention_weights(model: AttentionModel, k: int) -> tuple[float, ...]:
    """The attention paid to each of the first `k` positions; later ones get none.

    `"log"` is 1/log2(1+j) at position j (Singh and Joachims, KDD 2018). `"geometric"` is 0.5^j:
    half of the readers stop at each position. A list is cut, or padded with 0, to `k` weights.

    >>> attention_weights("geometric", 3)
    (0.5, 0.25, 0.125)
    """
    if isinstance(model, str):
        return _named_weights(model, k)
    try:
        weights = tuple(float(weight) for weight in model)
    except (TypeError, ValueError):
        raise ValueError(f"got attention {model!r}, {_EXPECTED}") from None
    if not all(0 <= weight < math.inf for weight in weights):
        raise ValueError("attention weights must be finite numbers, 0 or more")
    if not weights or weights[0] == 0:
        raise ValueError("the first attention weight must be above 0")
    for position, (above, weight) in enumerate(pairwise(weights), start=2):
        if weight > above:
            raise ValueError(
                f"attention rises from {above:g} to {weight:g} at position {position}: "
                "make each weight no larger than the one before it"
            )
    return weights[:k] + (0.0,) * (k - len(weights))


@lru_cache(maxsize=32)
def _named_weights(name: str, k: int) -> tuple[float, ...]:
    positions = range(1, k + 1)
    if name == "log":
        return tuple(1 / math.log2(1 + position) for position in positions)
    if name == "geometric":
        return tuple(0.5**position for position in positions)
    raise ValueError(f"got attention {name!r}, {_EXPECTED}")
