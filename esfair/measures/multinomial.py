"""The multinomial FA*IR test (Zehlike, Sühr, Baeza-Yates, Bonchi, Castillo and Hajian, 2022).

Each of i positions goes to one of several disjoint groups, with its share as the chance, or to
none. F(x; i) is the chance that no group gets more than its count in x. A ranking passes at some
level if F(counts in the top i; i) > level for every i.
"""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np

from esfair.measures.columns import Floats
from esfair.measures.multinomial_level import (
    SAME_VALUE,
    SIMULATED_RANKINGS,
    exact_level,
    is_exact_affordable,
    simulated_level,
)
from esfair.measures.ranked_fairness import cached_table

Counts = tuple[int, ...]
Label = int | None  # the index of the group that an item counts for

_REMEMBERED_ANSWERS = 32_768  # of each kind, for all tests together
_REMEMBERED_PRODUCTS = 2048
_NEARLY_CERTAIN = 1 - 1e-6  # whatever the level, enough members of every group must pass


class MultinomialTest:
    """The test of a top `k`, for positive shares that sum to less than 1."""

    def __init__(self, k: int, shares: tuple[float, ...], alpha: float, adjust: bool) -> None:
        self.k, self.shares = k, shares
        self.level = alpha
        self.standard_error: float | None = None  # of the fail probability, if it is an estimate
        if adjust and shares and is_exact_affordable(k, len(shares)):
            self.level = exact_level(k, shares, alpha)
        elif adjust and shares:
            self.level = simulated_level(k, shares, alpha)
            self.standard_error = math.sqrt(alpha * (1 - alpha) / SIMULATED_RANKINGS)
        self.limit = min(self.level * SAME_VALUE, _NEARLY_CERTAIN)
        # What each group needs in each prefix even if the others have plenty.
        self.floors = [cached_table(k, share, self.level, False) for share in shares]
        self._whole, *self.series = (
            _exponential_series(share, k) for share in (1, 1 - sum(shares), *shares)
        )

    def cdf(self, counts: Counts) -> Floats:
        """F(counts; i) for i from 0 to k: the product of the groups' series, each cut off."""
        cut_offs, half = (self.k, *counts), (len(counts) + 1) // 2
        # Each half has few distinct counts, so its product is nearly always remembered.
        early, late = _product(self, 0, cut_offs[:half]), _product(self, half, cut_offs[half:])
        return np.convolve(early, late)[: self.k + 1] / self._whole

    def prefix_counts(self, labels: Iterable[Label]) -> Iterator[Counts]:
        counts = (0,) * len(self.shares)
        for label in labels:
            counts = with_one_more(counts, label)
            yield counts

    def first_unmet(self, labels: Iterable[Label]) -> int | None:
        """The first position, counted from 1, whose prefix fails."""
        for position, counts in enumerate(self.prefix_counts(labels), start=1):
            if _last_passing(self, counts) < position:
                return position
        return None

    def shortfall(self, labels: Iterable[Label]) -> Counts:
        """Further members of each group with which every prefix would pass, neediest first."""
        extra = (0,) * len(self.shares)
        for position, counts in enumerate(self.prefix_counts(labels), start=1):
            while _last_passing(self, total := tuple(map(int.__add__, counts, extra))) < position:
                extra = with_one_more(extra, neediest(self, total, position)[0])
        return extra


cached_test = lru_cache(maxsize=256)(MultinomialTest)


def with_one_more(counts: Counts, label: Label) -> Counts:
    if label is None:
        return counts
    return (*counts[:label], counts[label] + 1, *counts[label + 1 :])


@lru_cache(maxsize=_REMEMBERED_ANSWERS)
def can_go_on(test: MultinomialTest, counts: Counts, position: int) -> bool:
    """Whether a prefix passes and is no dead end, looking one position ahead for each group.

    Several groups can fall due at once, while a position takes only one hit.
    """
    end = min(position + len(counts), test.k)
    tried = set()

    def reaches_end(counts: Counts, position: int) -> bool:
        if counts in tried:
            return False
        tried.add(counts)
        last = _last_passing(test, counts)
        if last >= end or last < position:
            return last >= end
        # The order only saves time: the group that is furthest behind usually works.
        groups = sorted(range(len(counts)), key=lambda g: (counts[g] + 0.5) / test.shares[g])
        return any(reaches_end(with_one_more(counts, group), position + 1) for group in groups)

    return reaches_end(counts, position)


@lru_cache(maxsize=_REMEMBERED_ANSWERS)
def neediest(test: MultinomialTest, counts: Counts, position: int) -> tuple[int, ...]:
    """The groups, by how much one more member raises F where `counts` next fail."""
    failing = max(position, _last_passing(test, counts) + 1)
    chances = [float(test.cdf(with_one_more(counts, g))[failing]) for g in range(len(counts))]
    best = max(chances) or 1.0
    # Rounded, so that a tie goes to the first group and not to floating-point noise.
    return tuple(sorted(range(len(counts)), key=lambda group: -round(chances[group] / best, 11)))


@lru_cache(maxsize=_REMEMBERED_ANSWERS)
def _last_passing(test: MultinomialTest, counts: Counts) -> int:
    """The longest prefix for which these counts are enough. F only falls as a prefix grows."""
    return int(np.count_nonzero(test.cdf(counts) > test.limit)) - 1


@lru_cache(maxsize=_REMEMBERED_PRODUCTS)
def _product(test: MultinomialTest, first: int, cut_offs: Counts) -> Floats:
    product = np.ones(1)
    for series, count in zip(test.series[first:], cut_offs, strict=False):
        product = np.convolve(product, series[: count + 1])[: test.k + 1]
    return product


def _exponential_series(share: float, k: int) -> Floats:
    """The terms of exp(share * k / e) up to the kth. At that scale none overflows."""
    return np.cumprod(np.append(1.0, share * k / math.e / np.arange(1, k + 1)))
