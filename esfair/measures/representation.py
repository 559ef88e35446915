"""The groups' shares of a ranking beside their targets (Geyik, Ambler and Kenthapadi, KDD 2019).

Columns have one entry per position: cut them to the top k first.
"""

import math
from collections.abc import Hashable, Mapping
from functools import reduce
from numbers import Real
from operator import or_

import numpy as np

from esfair.measures.columns import Column, Floats, Indexes, label_column, member_flags

_ROUNDING = 1e-12  # the float 0.29 * 100 is just under 29


def skew(members: Column, share: float) -> float | None:
    """How far a group's share of the ranking is from its target, on a log scale.

    Geyik et al., KDD 2019: ln((members / items) / share). Up to -ln(share); 0 is parity, and
    less means too few. An unknown item is not a member. None without members, where the paper has
    minus infinity, and for a share of 0.

    >>> round(skew([0, 0, 0, 1, 0], share=0.5), 4)
    -0.9163
    """
    _check_share("share", share)
    inside = member_flags(members, "members")
    count = np.count_nonzero(inside)
    return math.log(count / len(inside)) - math.log(share) if share and count else None


def ndkl(labels: Column, shares: Mapping[Hashable, float]) -> float | None:
    """Normalised discounted KL divergence of every prefix's shares from the targets.

    Geyik et al., KDD 2019: the mean of KL(shares of the top j || targets) in nats, weighted by
    1/log2(1 + j). `shares` maps labels to targets; all other labels form one more group, whose
    target is what is left of 1. From 0, parity, up; a short prefix can't match most targets, so 0
    is seldom reached. An absent group adds no term of its own. None for an empty ranking, or if a
    group with a target of 0 appears.

    >>> round(ndkl(list("mmmfmfmfff"), {"f": 0.5, "m": 0.5}), 4)
    0.3679
    """
    counts, targets = _prefix_counts(labels, shares)
    sizes = np.arange(1, len(counts[0]) + 1)
    left = 1 - math.fsum(targets)
    groups = [*zip(counts, targets, strict=True), (sizes - sum(counts), left * (left > _ROUNDING))]
    present = [(held, share) for held, share in groups if np.count_nonzero(held)]
    if not present or not all(share for _, share in present):
        return None
    divergences = sum(divergence_terms(held / sizes, share) for held, share in present)
    weights = 1 / np.log2(1 + sizes)
    return max(float(weights.dot(divergences) / weights.sum()), 0.0)


def infeasible_index(labels: Column, shares: Mapping[Hashable, float]) -> int:
    """The number of prefixes in which some group is a whole item short of its target.

    Geyik et al., KDD 2019: the count of j at which a label in `shares` has fewer than
    floor(j * share) of the top j. From 0, parity, to the ranking's length. An absent group is
    short from j = 1/share on.

    >>> infeasible_index(list("mmmfmfmfff"), {"f": 0.5, "m": 0.5})
    7
    """
    counts, targets = _prefix_counts(labels, shares)
    sizes = np.arange(1, len(counts[0]) + 1)
    is_short = (
        held < np.floor(sizes * share * (1 + _ROUNDING))
        for held, share in zip(counts, targets, strict=True)
    )
    return int(np.count_nonzero(reduce(or_, is_short)))


def divergence_terms(shares: Floats, target: float) -> Floats:
    """One group's part of each KL divergence, with 0 ln 0 = 0."""
    terms: Floats = shares * np.log(np.where(shares > 0, shares, target) / target)
    return terms


def _prefix_counts(
    labels: Column, shares: Mapping[Hashable, float]
) -> tuple[list[Indexes], list[float]]:
    """Each named group's count in every prefix, and its target."""
    if not isinstance(shares, Mapping) or not shares:
        raise ValueError(f"got shares={shares!r}, expected labels with targets: {{'f': 0.5}}")
    for label, share in shares.items():
        _check_share(f"shares[{label!r}]", share)
    if (total := math.fsum(shares.values())) > 1 + _ROUNDING:
        raise ValueError(f"the shares add up to {total:g}, expected at most 1")
    codes = label_column(labels, "labels", list(shares))
    return [(codes == code).cumsum() for code in range(len(shares))], [*map(float, shares.values())]


def _check_share(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"got {name}={value!r}, expected a number from 0 to 1")
