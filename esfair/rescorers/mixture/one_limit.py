"""One limit: find the price at which the best ranking crosses it, and mix the two sides."""

import numpy as np

from esfair.measures.columns import Floats
from esfair.rescorers.mixture.problem import Mixture


def solve_one(utility: Floats, limit: Floats, weights: Floats) -> Mixture:
    """The optimum for a limit that the plain order breaks: at most two rankings, a swap apart."""
    k = len(weights)
    values = np.array([utility, limit])

    # Each ranking's worth is a line in the price. Keep one that falls short and one that has
    # slack, sort at the price where their lines cross, and let the result replace one of them.
    short, spare = np.arange(k), (-limit).argsort(kind="stable")[:k]
    short_values, spare_values = values[:, :k], values.take(spare, axis=1)
    deficit, surplus = float(limit[:k].dot(weights)), float(spare_values[1].dot(weights))
    if surplus <= 0:
        return [(1.0, spare)]
    while True:
        # Subtracting before summing keeps the digits that tell nearly equal rankings apart.
        loss, gain = (spare_values - short_values).dot(weights).tolist()
        if gain <= 0:
            break
        keys = limit * (loss / gain)
        keys -= utility
        top = keys.argsort(kind="stable")[:k]
        top_values = values.take(top, axis=1)
        slack = float(top_values[1].dot(weights))
        if not deficit < slack < surplus:
            break
        if slack < 0:
            short, short_values, deficit = top, top_values, slack
        else:
            spare, spare_values, surplus = top, top_values, slack
    span = surplus - deficit
    return [(surplus / span, short), (-deficit / span, spare)] if surplus else [(1.0, spare)]
