"""The oracle for exposure: Singh and Joachims' program over all n by n placements, by HiGHS."""

import random
from typing import NamedTuple

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from esfair import Exposure
from esfair.measures import attention_weights
from esfair.rescorers.base import Candidates, Context

CONSTRAINTS = ("demographic_parity", "disparate_treatment", "disparate_impact")


class Case(NamedTuple):
    scores: list  # descending
    groups: dict
    rescorer: Exposure
    attention: tuple

    def rank(self, seed=0):
        k = len(self.attention)
        candidates = Candidates(len(self.scores), self.scores, self.groups)
        return self.rescorer.rank(candidates, Context(self.attention, k, k, seed))


def random_case(seed, sizes=(2, 3, 5, 8, 12, 20), group_counts=(1, 1, 2, 3, 4), ks=None):
    rng = random.Random(seed)
    n = rng.choice(sizes)
    score = rng.choice(
        [
            rng.random,
            lambda: 5 + rng.random(),
            lambda: rng.lognormvariate(0, 2),
            lambda: float(rng.randrange(4)),
            lambda: float(rng.randrange(1, 30)),
            lambda: rng.choice([0.0, rng.random()]),
            lambda: 1.0,
            lambda: 0.0,
        ]
    )
    unknown = rng.choice([0, 0, 0.1, 0.5])
    groups = {}
    for name in "abcdefgh"[: rng.choice(group_counts)]:
        share, tilt = rng.uniform(0.1, 0.7), rng.choice([0, 1, 1])
        groups[name] = [
            None if rng.random() < unknown else rng.random() < share * (1 + tilt * (2 * i / n - 1))
            for i in range(n)
        ]
    if len(groups) > 1 and rng.random() < 0.2:
        groups["b"] = rng.choice([groups["a"], [m if m is None else not m for m in groups["a"]]])
    low, high = rng.choice(
        [(1, None), (1, None), (0.8, None), (1.5, None), (4, None), (1, 1), (0.8, 1.25), (0, 0.7)]
    )
    model = rng.choice(["log", "log", "log", "geometric", [1, 1, 1, 0.5, 0.5], [1]])
    return Case(
        sorted((score() for _ in range(n)), reverse=True),
        groups,
        Exposure(constraint=rng.choice(CONSTRAINTS), min_ratio=low, max_ratio=high),
        attention_weights(model, rng.choice(ks or [n, n, n + 3, max(1, n // 3)])),
    )


def merit(case):
    scores = np.array(case.scores)
    return scores / scores.max() if np.ptp(scores) else np.ones(len(scores))


def limit_rows(case):
    u, rescorer, rows = merit(case), case.rescorer, []
    for members in case.groups.values():
        sides = []
        for side in (True, False):
            chosen = np.array([member is side for member in members])
            if not chosen.any():
                break
            row = chosen / chosen.sum()
            if rescorer.constraint != "demographic_parity":
                if not u[chosen].any():
                    break
                row = row / u[chosen].mean()
            sides.append(row * u if rescorer.constraint == "disparate_impact" else row)
        else:
            rows.append(sides[0] - rescorer.min_ratio * sides[1])
            if rescorer.max_ratio is not None:
                rows.append(rescorer.max_ratio * sides[1] - sides[0])
    return np.array([row / np.abs(row).sum() for row in rows]).reshape(-1, len(u))


def optimum(case):
    """The least total violation, and the most utility that goes with it."""
    u, rows = merit(case), limit_rows(case)
    n, count = len(u), len(rows)
    v = np.array((case.attention + (0,) * n)[:n])
    k = np.count_nonzero(v)  # the positions without attention take whatever is left
    v, none = v[:k], sparse.csr_array
    position_filled = sparse.hstack([sparse.kron(np.ones((1, n)), sparse.eye(k)), none((k, count))])
    item_once = sparse.hstack([sparse.kron(sparse.eye(n), np.ones((1, k))), none((n, count))])
    limits = np.hstack([-np.kron(rows, v).reshape(count, n * k), -np.eye(count)])
    violation = np.r_[np.zeros(n * k), np.ones(count)]

    def minimise(objective, budget):
        # The limits are scaled up so that the solver's absolute tolerance is small beside them.
        upper = sparse.vstack([item_once, none(1e4 * np.vstack([limits, violation]))])
        bounds = np.r_[np.ones(n), np.zeros(count), 1e4 * budget]
        result = linprog(objective, upper, bounds, position_filled, np.ones(k), method="highs")
        assert result.success, result.message
        return result.fun

    least = max(minimise(1e4 * violation, count + 1) / 1e4, 0)
    return least, -minimise(np.r_[-np.kron(u, v), np.zeros(count)], least * (1 + 1e-11))


def expected_attention(case, placement):
    exposure = np.zeros(len(case.scores))
    for chance, top in placement.lottery:
        exposure[top] += chance * np.array(case.attention[: len(top)])
    return exposure


def assert_optimal(case):
    placement = case.rank()
    exposure = expected_attention(case, placement)
    least, best = optimum(case)
    assert np.maximum(-limit_rows(case) @ exposure, 0).sum() == pytest.approx(least, abs=1e-8)
    assert merit(case) @ exposure == pytest.approx(best, rel=1e-6, abs=1e-6)
    assert placement.satisfied == (least < 1e-11)
    assert sum(chance for chance, _ in placement.lottery) == pytest.approx(1)
    assert len(placement.lottery) <= len(case.groups) + 1
    return placement
