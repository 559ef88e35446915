"""The oracle for amortized items: Biega et al.'s integer program by HiGHS, and rounds to try."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from esfair.measures import attention_weights
from esfair.measures.columns import Floats
from esfair.rescorers.equity.floor import Floor, highest
from esfair.rescorers.equity.items import equitable_top


def unfairness(surplus: Floats, weights: Floats, top: Iterable[int]) -> float:
    after = surplus.copy()
    after[list(top)] += weights
    return float(np.abs(after).sum())


def least_unfairness(
    surplus: Floats, weights: Floats, floor: Floor, whole: bool = True, gap: float = 0
) -> float:
    """The optimum to within `gap`, or a lower bound on it if placements need not be `whole`."""
    k, count = floor.k, len(surplus)
    costs = np.abs(surplus + weights[:, None]) - np.abs(surplus)
    gains = np.outer(floor.discounts, floor.gains).ravel() / floor.least
    rows = [
        LinearConstraint(sparse.kron(sparse.eye(k), np.ones((1, count))), 1, 1),
        LinearConstraint(sparse.kron(np.ones((1, k)), sparse.eye(count)), 0, 1),
        LinearConstraint(gains, 1),
    ]
    options = {"mip_rel_gap": gap, "time_limit": 5}
    found = milp(
        costs.ravel(), constraints=rows, integrality=whole, bounds=Bounds(0, 1), options=options
    )
    return float(np.abs(surplus).sum() + found.fun)


def rounds_at_the_floor(
    count: int, k: int, min_ndcg: float, rounds: int, seed: int
) -> Iterator[tuple[Floats, Floats, Floor]]:
    """The problems that a repeated query meets, where sorting alone would break the floor."""
    scores = np.sort(np.random.default_rng(seed).lognormal(0, 0.3, count))[::-1]
    relevance, weights = scores / scores.sum(), np.array(attention_weights("log", k))
    weights, surplus = weights / weights.sum(), np.zeros(count)
    floor = Floor.of(relevance, k, min_ndcg)
    for _ in range(rounds):
        surplus = surplus - relevance
        if floor.slack(highest(-surplus, k)) < 0:
            yield surplus.copy(), weights, floor
        surplus[equitable_top(surplus, weights, floor)] += weights
