"""From a window's merits and limits to the rankings to draw from."""

from functools import lru_cache

import numpy as np

from esfair.measures.columns import Floats
from esfair.rescorers.mixture.one_limit import solve_one
from esfair.rescorers.mixture.problem import Mixture, Problem, Top, expected
from esfair.rescorers.mixture.several_limits import solve_several

# The plain order is worth this share of the scores' range: enough to settle ties, so that equal
# scores move no further than the limits need, and too little to cost measurable relevance.
_PLAIN_ORDER_BONUS = 1e-7
_ROUNDING = 1e-10


def best_mixture(merit: Floats, limits: Floats, weights: Floats, items: Top | None) -> Mixture:
    """Solve the `Problem` that the plain order breaks, placing only `items` if they are given."""
    utility = _utility(merit)
    if items is None:
        mixture = _solve(Problem(utility, limits, weights))
    else:
        among_items = _solve(Problem(utility.take(items), limits.take(items, axis=1), weights))
        mixture = [(chance, items.take(top)) for chance, top in among_items]
    if np.count_nonzero(weights[1:] == weights[:-1]):
        # Among positions with the same attention, any order but the plain one is a needless move.
        mixture = [(chance, top[np.lexsort((top, -weights))]) for chance, top in mixture]
    return mixture


def _solve(problem: Problem) -> Mixture:
    utility, limits, weights = problem
    if len(limits) == 1:
        return solve_one(utility, limits[0], weights)
    broken = np.flatnonzero(limits[:, : len(weights)].dot(weights) < 0)
    if len(broken) == 1:
        # Mending the only broken limit usually breaks no other, and is much quicker.
        mixture = solve_one(utility, limits[broken[0]], weights)
        margins = expected(limits + _ROUNDING * np.abs(limits), mixture, weights)
        margins[broken] = 0
        if margins.min() >= 0:
            return mixture
    return solve_several(problem)


def _utility(merit: Floats) -> Floats:
    # A cluster's own rescoring can leave scores out of order. The plain order stays the best one.
    utility = np.minimum.accumulate(merit)
    best, worst = float(utility[0]), float(utility[-1])
    return (utility - best) / (best - worst or 1.0) + _bonus(len(merit))


@lru_cache(maxsize=16)
def _bonus(count: int) -> Floats:
    # Slightly curved, so that no two pairs of items change places at the same price.
    return -_PLAIN_ORDER_BONUS * np.log1p(np.arange(count) / (count + np.pi))
