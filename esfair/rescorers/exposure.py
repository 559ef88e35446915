"""Fairness of exposure (Singh and Joachims, KDD 2018): bounds on a group's expected attention."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar

import numpy as np
from pydantic import ValidationInfo, field_validator

from esfair.measures.columns import Codes, Floats, membership_column, number_column
from esfair.measures.exposure import Constraint, merit_of, quotient, ratio_terms
from esfair.rescorers.base import (
    Candidates,
    Context,
    Figures,
    Placement,
    Rescorer,
    UnusableScoresError,
)
from esfair.rescorers.lottery import draw
from esfair.rescorers.mixture.problem import Mixture, expected
from esfair.rescorers.mixture.shortlist import shortlist
from esfair.rescorers.mixture.solve import best_mixture
from esfair.rescorers.order import full_order
from esfair.rescorers.settings import as_number

_TOLERANCE = 1e-8  # a ratio this close to its bound, relatively, meets it
_NO_ATTENTION = 1e-9  # relative to the first position; less would be lost in rounding
_QUICK_WORK = 4_000  # the work of three groups at k = 100
_QUICK_K = 500
_QUICK_WINDOW = 10_000


class Exposure(Rescorer):
    """Draw from the most relevant mixture of rankings that keeps each exposure ratio in bounds.

    A ratio compares a group with all other candidates whose attribute is known. `groups` names
    the groups to constrain, by default all.
    """

    name: ClassVar[str] = "exposure"
    is_random: ClassVar[bool] = True

    constraint: Constraint
    min_ratio: float = 1.0
    max_ratio: float | None = None
    groups: tuple[str, ...] | None = None

    @field_validator("min_ratio", mode="before")
    @classmethod
    def _lower_bound(cls, value: object) -> float:
        ratio = as_number(value)
        if not 0 <= ratio < math.inf:
            raise ValueError(f"got {value}, expected a number, 0 or more (1 is parity)")
        return ratio

    @field_validator("max_ratio", mode="before")
    @classmethod
    def _upper_bound(cls, value: object, info: ValidationInfo) -> float | None:
        if value is None:
            return None
        ratio = as_number(value)
        if not 0 < ratio < math.inf:
            raise ValueError(f"got {value}, expected a number above 0, or leave max_ratio out")
        if ratio < (lower := info.data.get("min_ratio", 0)):
            raise ValueError(f"{value} is below min_ratio ({lower:g}): raise it or lower min_ratio")
        return ratio

    @field_validator("groups", mode="before")
    @classmethod
    def _group_names(cls, names: object) -> object:
        if isinstance(names, str):
            return (names,)
        if isinstance(names, list | tuple) and not names:
            raise ValueError("name at least one group, or leave groups out to constrain all")
        return names

    def rank(self, candidates: Candidates, context: Context) -> Placement | None:
        if not candidates.complete:
            return None
        merit = self._merit(candidates)
        k = min(context.k, candidates.count)
        weights = _attended(tuple(context.attention[:k]))

        figures: dict[str, Figures] = {}
        compared, memberships, rows = [], [], []
        for group in dict.fromkeys(self.groups or candidates.groups):
            figures[group] = {"target": self.min_ratio, "ratio_before": None, "ratio_after": None}
            codes = membership_column(candidates.groups[group], group)
            if (pair := ratio_terms(self.constraint, codes, merit)) is not None:
                compared.append(figures[group])
                memberships.append(codes)
                rows.append(pair)

        before = after = [pair[:, : len(weights)].dot(weights).tolist() for pair in rows]
        satisfied = satisfied_before = all(self._holds(*sides) for sides in before)
        lottery = [(1.0, list(range(k)))]
        if not satisfied_before:
            terms = np.array(rows)
            mixture = self._mixture(merit, terms, memberships, weights)
            after = expected(terms, mixture, weights).tolist()
            satisfied = all(self._holds(*sides) for sides in after)
            lottery = [(chance, _first(k, top.tolist())) for chance, top in mixture]
            lottery.sort(key=lambda entry: entry[1])  # a seed's draw must not hang on the solver

        for entry, sides_before, sides in zip(compared, before, after, strict=True):
            entry["ratio_before"] = quotient(*sides_before)
            entry["ratio_after"] = ratio = quotient(*sides)
            if not (satisfied or self._holds(*sides)):
                entry["shortfall"] = self._shortfall(ratio)
        top = draw(lottery, context.seed)[: context.wanted]
        return Placement(top, satisfied, satisfied_before, figures, lottery=lottery)

    def named_groups(self) -> tuple[str, ...]:
        return self.groups or ()

    def is_slow(self, k: int, window: int, group_count: int) -> bool:
        count = len(self.groups) if self.groups else group_count
        # The number of sorts grows with the groups squared, and their length with k per group.
        work = count**2 * (k * count + 100)
        return work > _QUICK_WORK or k > _QUICK_K or count * window > _QUICK_WINDOW

    def why_idle(self, k: int) -> str | None:
        if self.min_ratio or self.max_ratio is not None:
            return None
        return "Every order meets a min_ratio of 0, so no hit can move: raise it or set max_ratio."

    def _merit(self, candidates: Candidates) -> Floats:
        if candidates.scores is None:
            raise UnusableScoresError("exposure needs scores, and these hits have none")
        try:
            merit = merit_of(number_column(candidates.scores, "scores"), self.constraint)
        except ValueError as error:
            raise UnusableScoresError(str(error)) from None
        # Keep 36 bits. The last few vary with the scores' scale, and would choose between equally
        # good mixtures.
        raised = merit * (2.0**17 + 1)
        return raised - (raised - merit)

    def _holds(self, group: float, others: float) -> bool:
        if group < self.min_ratio * others * (1 - _TOLERANCE):
            return False
        return self.max_ratio is None or group <= self.max_ratio * others * (1 + _TOLERANCE)

    def _shortfall(self, ratio: float | None) -> float | None:
        if ratio is None:
            return None
        return max(self.min_ratio - ratio, ratio - (self.max_ratio or math.inf))

    def _mixture(
        self, merit: Floats, terms: Floats, memberships: Sequence[Codes], weights: Floats
    ) -> Mixture:
        limits = self._limits(terms)
        rising = merit if self.constraint == "disparate_impact" else None
        items = shortlist(memberships, len(weights), rising)
        return best_mixture(merit, limits, weights, items)

    def _limits(self, terms: Floats) -> Floats:
        """A row for each bound, whose product with the exposure is negative if it is broken."""
        bounds = [(1.0, -self.min_ratio)] if self.min_ratio else []
        if self.max_ratio is not None:
            bounds.append((-1.0, self.max_ratio))
        limits: Floats = np.matmul(bounds, terms).reshape(-1, terms.shape[-1])
        if len(limits) > 1:
            # Rows of one size make the groups' violations comparable, whatever their merit.
            limits /= np.abs(limits).sum(axis=1, keepdims=True)
        return limits


@lru_cache(maxsize=32)
def _attended(attention: tuple[float, ...]) -> Floats:
    """The weights of the positions that get attention, relative to the first."""
    relative = [weight / attention[0] for weight in attention]
    return np.array([weight for weight in relative if weight > _NO_ATTENTION])


def _first(k: int, top: list[int]) -> list[int]:
    return top if len(top) == k else full_order(top, k)[:k]
