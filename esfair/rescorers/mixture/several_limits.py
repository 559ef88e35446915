"""Several limits: a small simplex whose columns are rankings, each found by one sort."""

import math
from functools import lru_cache

import numpy as np

from esfair.measures.columns import Floats
from esfair.rescorers.mixture.problem import Mixture, Problem, Top

# The rows that follow the limits'. The tableau has one more column, for the basis' amounts.
_CHANCES, _BUDGET, _UTILITY = -3, -2, -1

_NO_GAIN = 1e-13  # relative to the prices that make up a gain
_NO_PIVOT = 1e-9  # relative to the largest entry of a direction
_NO_AMOUNT = 1e-13
_PIVOTS_PER_LIMIT = 1000  # many times what a solve takes; it ends a cycle on rounding errors


def solve_several(problem: Problem) -> Mixture:
    """The optimum, which mixes at most one ranking more than there are limits."""
    simplex = _Simplex(problem)
    simplex.maximise(_BUDGET)
    simplex.forbid_more_violation()
    simplex.maximise(_UTILITY)
    return simplex.mixture()


class _Simplex:
    """The revised simplex method with column generation, on these equations:

        the mixture's slack - surplus + violation = 0     for each limit
        the sum of the rankings' chances          = 1
        the sum of the violations + unspent       = budget
        total - the mixture's utility             = 0

    `unspent` and then `total` are maximised. Each is basic in its own row, so that row of the
    tableau (the basis' inverse) holds the prices. Columns end in a 0 to match the tableau's width.
    """

    def __init__(self, problem: Problem) -> None:
        utility, limits, self.weights = problem
        count = self.limit_count = len(limits)
        self.auxiliary = _auxiliary_columns(count)
        # What each item adds to a ranking's column, per unit of attention.
        self.items = np.zeros((count + 4, len(utility)))
        self.items[:count] = limits
        self.items[count] = 1 / self.weights.sum()
        self.items[count + 2] = -utility

        plain = np.arange(len(self.weights))
        column = self.items[:, : len(plain)].dot(self.weights)
        self.basis = [
            self.auxiliary[row + count * (slack < 0)]
            for row, slack in enumerate(column[:count].tolist())
        ]
        self.basis += [column, *self.auxiliary[-2:]]
        self.tops: list[Top | None] = [None] * len(self.basis)
        self.tops[_CHANCES] = plain
        self.totals = np.zeros(count + 3)
        self.totals[_CHANCES] = 1
        inverse = np.linalg.inv(self._basis_matrix())
        self.tableau = np.column_stack([inverse, inverse[:, _CHANCES]])

    def maximise(self, objective: int) -> None:
        items, weights, auxiliary = self.items, self.weights, self.auxiliary[:-1]
        prices = self.tableau[objective]  # a view, which follows the pivots
        k = len(weights)
        rows = self.limit_count + (1 if objective == _BUDGET else 2)  # those that may leave
        for _ in range(_PIVOTS_PER_LIMIT * self.limit_count):
            least = _NO_GAIN * math.hypot(*prices.tolist())
            costs = auxiliary.dot(prices).tolist()
            if (cost := min(costs)) < -least:
                top, column = None, auxiliary[costs.index(cost)]
            else:
                # Without utility, like items tie, and a BLAS product may round them apart.
                keys = prices.dot(items) if objective == _UTILITY else (prices * items.T).sum(1)
                top = keys.argsort(kind="stable")[:k]
                column = items.take(top, axis=1).dot(weights)
            direction = self.tableau.dot(column)
            rates = direction.tolist()
            if rates[objective] >= -least or (row := self._leaving(rates[:rows])) is None:
                return
            pivot_row = self.tableau[row] / rates[row]
            self.tableau -= direction[:, None].dot(pivot_row[None])
            self.tableau[row] = pivot_row
            self.basis[row], self.tops[row] = column, top

    def forbid_more_violation(self) -> None:
        violation = -self.tableau[_BUDGET, -1]  # the budget was 0, and was allowed to overdraw
        self.tableau[_BUDGET, -1] = 0
        if violation > _NO_AMOUNT:
            self.totals[_BUDGET] = violation
        else:
            # Violations can only be 0 now, so bringing one into the basis would waste a pivot.
            self.auxiliary = np.delete(
                self.auxiliary, slice(self.limit_count, 2 * self.limit_count), axis=0
            )

    def mixture(self) -> Mixture:
        # Solved afresh, since the tableau has gathered the rounding errors of every pivot.
        amounts = np.linalg.solve(self._basis_matrix(), self.totals).tolist()
        chosen = [
            (amount, top)
            for amount, top in zip(amounts, self.tops, strict=True)
            if top is not None and amount > _NO_AMOUNT
        ]
        total = sum(amount for amount, _ in chosen)
        return [(amount / total, top) for amount, top in chosen]

    def _basis_matrix(self) -> Floats:
        return np.array(self.basis)[:, :-1].T

    def _leaving(self, rates: list[float]) -> int | None:
        """The row whose amount runs out first; of those at 0, the one with the firmest pivot."""
        least = _NO_PIVOT * math.hypot(*rates)
        amounts = self.tableau[:, -1].tolist()
        leaving, shortest = None, math.inf
        for row, rate in enumerate(rates):
            if rate > least and (step := (abs(amounts[row]) + _NO_AMOUNT) / rate) < shortest:
                leaving, shortest = row, step
        return leaving


@lru_cache(maxsize=16)
def _auxiliary_columns(count: int) -> Floats:
    """Each limit's surplus, each limit's violation, `unspent` and `total`, one to a row."""
    columns = np.zeros((2 * count + 2, count + 4))
    columns[:count, :count] = -np.eye(count)
    columns[count:-2, :count] = np.eye(count)
    columns[count:-1, count + 1] = 1
    columns[-1, count + 2] = 1
    return columns
