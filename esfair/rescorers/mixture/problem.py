"""What the solvers are given and give back."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from esfair.measures.columns import Floats

Top = NDArray[np.intp]  # the items in the positions that get attention
Mixture = list[tuple[float, Top]]  # each with its probability


class Problem(NamedTuple):
    """Maximise `utility @ e` subject to `limits @ e >= 0`, where e is the expected attention.

    Items are in plain order, so `utility` descends. `weights` are positive and never rise. If the
    limits can't all hold, their total violation is minimised first.
    """

    utility: Floats
    limits: Floats
    weights: Floats


def expected(values: Floats, mixture: Mixture, weights: Floats) -> Floats:
    """`values @ e` for the mixture's expected attention e; the last axis is the items'."""
    parts: list[Floats] = [
        chance * values.take(top, axis=-1).dot(weights) for chance, top in mixture
    ]
    return sum(parts[1:], parts[0])
