"""Several limits: a small simplex whose columns are rankings, each found by one sort."""

import numpy as np

from esfair.rescorers.mixture.problem import Mixture, Problem, Top

_NO_GAIN = 1e-12  # relative to the terms that make up a gain
_NO_PIVOT = 1e-9  # relative to the largest entry of a direction
_NO_AMOUNT = 1e-13
_PIVOTS_PER_ROW = 500  # many times what a solve takes; it stops a cycle on rounding errors


def solve_several(problem: Problem) -> Mixture:
    """The optimum, which mixes at most one ranking more than there are limits."""
    simplex = _Simplex(problem)
    simplex.minimise_violation()
    simplex.maximise_utility()
    return simplex.mixture()


class _Simplex:
    """The revised simplex method, with column generation.

    Rows: each limit (slack of the mixture - surplus + violation = 0), then the probabilities
    (sum = 1), then a budget (violations + unspent = budget). Columns: a surplus for each limit, a
    violation for each limit, the unspent budget, then the rankings found so far.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        count = self.limit_count = len(problem.limits)
        self.violations = slice(count, 2 * count)
        self.first_ranking = self.size = 2 * count + 1
        self.tops: list[Top] = []

        self.columns = np.zeros((32 * count, count + 2))
        self.columns[:count, :count] = -np.eye(count)
        self.columns[self.violations, :count] = np.eye(count)
        self.columns[count : self.first_ranking, -1] = 1
        self.utilities = np.zeros(len(self.columns))
        self._add(np.arange(len(problem.weights)))

        slacks = self.columns[self.first_ranking, :count].tolist()
        self.basis = [row + count * (slack < 0) for row, slack in enumerate(slacks)]
        self.basis += [self.first_ranking, 2 * count]
        self.totals = np.zeros(count + 2)
        self.totals[count:] = 1, 1 + sum(map(abs, slacks))  # a budget that can't bind
        self.inverse = np.linalg.inv(self.columns[self.basis].T)

    def minimise_violation(self) -> None:
        self._optimise(for_utility=False)
        violation = self._violation()
        self.totals[-1] = violation
        if not violation:
            self.utilities[self.violations] = [
                0 if column in self.basis else -np.inf
                for column in range(self.limit_count, 2 * self.limit_count)
            ]

    def maximise_utility(self) -> None:
        self._optimise(for_utility=True)

    def mixture(self) -> Mixture:
        amounts = np.linalg.solve(self.columns[self.basis].T, self.totals).tolist()
        chosen = [
            (amount, self.tops[column - self.first_ranking])
            for column, amount in zip(self.basis, amounts, strict=True)
            if column >= self.first_ranking and amount > _NO_AMOUNT
        ]
        total = sum(amount for amount, _ in chosen)
        return [(amount / total, top) for amount, top in chosen]

    def _violation(self) -> float:
        amounts = self.inverse.dot(self.totals).tolist()
        return sum(
            max(amount, 0.0)
            for column, amount in zip(self.basis, amounts, strict=True)
            if self.limit_count <= column < 2 * self.limit_count
        )

    def _optimise(self, for_utility: bool) -> None:
        utility, limits, weights = self.problem
        count = self.limit_count
        for _ in range(_PIVOTS_PER_ROW * count):
            worths = self.utilities
            if not for_utility:
                worths = np.zeros(len(self.columns))
                worths[self.violations] = -1
            prices = worths[self.basis].dot(self.inverse)
            gains = worths[: self.size] - self.columns[: self.size].dot(prices)
            gains[self.basis] = 0
            entering = int(gains.argmax())
            least = _NO_GAIN * sum(map(abs, prices.tolist()))
            if gains[entering] <= least:
                keys = (prices[:count, None] * limits).sum(axis=0)
                if for_utility:
                    keys -= utility
                entering = self._add(keys.argsort(kind="stable")[: len(weights)])
                worth = self.utilities[entering] if for_utility else 0
                if worth - self.columns[entering].dot(prices) <= least:
                    return
            if not self._pivot(entering):
                return

    def _add(self, top: Top) -> int:
        utility, limits, weights = self.problem
        column = self.size
        if column == len(self.columns):
            self.columns = np.concatenate([self.columns, np.zeros_like(self.columns)])
            self.utilities = np.concatenate([self.utilities, np.zeros_like(self.utilities)])
        self.columns[column, :-2] = limits.take(top, axis=1).dot(weights)
        self.columns[column, -2] = 1
        self.utilities[column] = (utility.take(top) - utility[: len(top)]).dot(weights)
        self.tops.append(top)
        self.size += 1
        return column

    def _pivot(self, entering: int) -> bool:
        direction = self.inverse.dot(self.columns[entering]).tolist()
        amounts = self.inverse.dot(self.totals).tolist()
        least = _NO_PIVOT * max(map(abs, direction))
        steps = [
            ((max(amount, 0.0) + _NO_AMOUNT) / rate, row)
            for row, (amount, rate) in enumerate(zip(amounts, direction, strict=True))
            if rate > least
        ]
        if not steps:
            return False
        self.basis[min(steps)[1]] = entering
        self.inverse = np.linalg.inv(self.columns[self.basis].T)
        return True
