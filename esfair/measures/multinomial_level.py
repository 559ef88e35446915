"""The level at which multinomial FA*IR rejects unbiased rankings at most alpha of the time."""

import math
from bisect import bisect_right
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from esfair.measures.columns import Floats

# Equal F values that were reached by different routes differ by less than this factor.
SAME_VALUE = 1 + 1e-10
SIMULATED_RANKINGS = 10_000
_MOST_EXACT_WORK = 10_000_000


def is_exact_affordable(k: int, group_count: int) -> bool:
    return math.comb(k + group_count, k) * k * group_count <= _MOST_EXACT_WORK


def exact_level(k: int, shares: Sequence[float], alpha: float) -> float:
    """The highest F value, up to `alpha`, that as a level fails at most `alpha` of rankings."""
    lattice = _Lattice(k, shares)
    values = np.concatenate([[0.0], *lattice.cdfs])
    levels = np.unique(values[values <= alpha * SAME_VALUE])
    return float(levels[bisect_right(levels, alpha * SAME_VALUE, key=lattice.fail_probability) - 1])


def simulated_level(k: int, shares: Sequence[float], alpha: float) -> float:
    """An estimate of `exact_level`: the alpha quantile of the least F of seeded rankings."""
    group_count = len(shares)
    draws = np.random.default_rng(0)
    edges = np.cumsum(shares)
    # A ranking's counts are the digits of one integer, so that equal ones are found by a sort.
    digits = (k + 1) ** np.arange(group_count)
    steps = np.append(digits, 0)
    packed = np.zeros(SIMULATED_RANKINGS, np.int64)
    least = np.ones(SIMULATED_RANKINGS)
    for size in range(1, k + 1):
        packed += steps[edges.searchsorted(draws.random(SIMULATED_RANKINGS))]
        distinct, rows = np.unique(packed, return_inverse=True)
        counts = distinct // digits[:, None] % (k + 1)
        np.minimum(least, _many_cdfs(counts, size, shares)[rows], out=least)
    quantile = float(np.sort(least)[int(alpha * SIMULATED_RANKINGS)])
    return min(max(quantile * (1 - 1e-6), 0.0), alpha)  # just under it, so that it passes


class _Lattice:
    """Every vector of counts that a top k can have, ordered by sum."""

    def __init__(self, k: int, shares: Sequence[float]) -> None:
        self._shares = shares
        digits = (k + 1) ** np.arange(len(shares))
        layers = [np.zeros(1, np.int64)]
        for _ in range(k):
            layers.append(np.unique(layers[-1][:, None] + digits))
        packed = np.concatenate(layers)
        order = packed.argsort()
        # For each group, the vector with one member fewer; -1 points at a padding zero.
        self._parents = [
            np.where(
                packed // digit % (k + 1),
                order[packed.searchsorted(packed - digit, sorter=order)],
                -1,
            )
            for digit in digits
        ]
        # F follows the same recurrence as the chances themselves, from F(x; 0) = 1.
        cdf = np.ones(len(packed))
        self.cdfs: list[Floats] = []
        for reachable in np.cumsum([len(layer) for layer in layers])[1:]:
            cdf = self._step(cdf, len(packed))
            self.cdfs.append(cdf[:reachable].copy())

    def fail_probability(self, level: float) -> float:
        passing, failed = np.ones(1), 0.0
        for cdf in self.cdfs:
            passing = self._step(passing, len(cdf))
            failing = cdf <= level * SAME_VALUE
            failed += float(passing[failing].sum())
            passing[failing] = 0
        return failed

    def _step(self, values: Floats, length: int) -> Floats:
        """The values one position later, for the first `length` vectors."""
        padded = np.zeros(length + 1)
        padded[: len(values)] = values
        stepped: Floats = (1 - sum(self._shares)) * padded[:-1]
        for share, parents in zip(self._shares, self._parents, strict=True):
            stepped += share * padded.take(parents[:length])
        return stepped


def _many_cdfs(counts: NDArray[np.int64], size: int, shares: Sequence[float]) -> Floats:
    """F(x; size) for each column x of `counts`, to about 1e-14.

    A multinomial is independent Poisson counts given their sum. The chance of that sum, with each
    count cut off at x, is a convolution, and so a product of Fourier transforms.
    """
    half = 8 + int(4.5 * math.sqrt(size))  # sums that wrap around are nine deviations away
    angles = 2j * np.pi * np.arange(half + 1) / (2 * half + 1)
    outcomes = np.arange(size + 1)
    log_factorials = np.cumsum(np.log(np.maximum(outcomes, 1)))

    def poisson(mean: float) -> Floats:
        logs: Floats = outcomes * math.log(mean) - mean - log_factorials
        return np.exp(logs)

    waves = np.exp(np.outer(outcomes[: counts.max() + 1], angles))
    product = np.ones((counts.shape[1], half + 1), complex)
    for share, cut_offs in zip(shares, counts, strict=True):
        product *= np.cumsum(poisson(size * share)[: len(waves), None] * waves, axis=0)[cut_offs]
    others = np.exp(size * (1 - sum(shares)) * np.expm1(angles) - size * angles)
    others[1:] *= 2  # each stands for its conjugate too
    chances = np.einsum("ij,j->i", product, others).real / (2 * half + 1)
    cdfs: Floats = chances / poisson(size)[size]
    return cdfs
