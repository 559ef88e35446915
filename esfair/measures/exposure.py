"""Group exposure and its three ratios (Singh and Joachims, KDD 2018).

`exposure` is each item's expected attention. A ratio compares a group with the others: all items
outside it whose attribute is known.
"""

import math
from typing import Literal

import numpy as np

from esfair.measures.columns import (
    INSIDE,
    OUTSIDE,
    Codes,
    Column,
    Floats,
    check_length,
    membership_column,
    number_column,
)

Constraint = Literal["demographic_parity", "disparate_treatment", "disparate_impact"]

_SIDES = np.array([[INSIDE], [OUTSIDE]], dtype=np.uint8)
_NO_MERIT = 1e-150  # less than this, beside a best score of 1, would overflow a ratio


def group_exposure(exposure: Column, members: Column) -> float | None:
    """The mean attention that a group's items get.

    Singh and Joachims, KDD 2018: Exp = sum of the members' exposure / number of members. From 0
    to the first position's attention; the others' value is parity. None for an empty group.

    >>> group_exposure([1, 0.5, 0.25, 0], members=[0, 1, 0, 1])
    0.25
    """
    attention, codes = _read(exposure, members)
    inside = attention[codes == INSIDE]
    return float(inside.sum()) / len(inside) if len(inside) else None


def demographic_parity_ratio(exposure: Column, members: Column) -> float | None:
    """The group's mean attention over that of the others.

    Singh and Joachims, KDD 2018: Exp(group) / Exp(others). From 0 up; 1 is parity, and more
    favours the group. None if either side is empty or the others get no attention.

    >>> demographic_parity_ratio([1, 0.5, 0.25, 0], members=[0, 1, 0, 1])
    0.4
    """
    attention, codes = _read(exposure, members)
    return _ratio("demographic_parity", attention, codes, np.ones(len(codes)))


def disparate_treatment_ratio(exposure: Column, members: Column, scores: Column) -> float | None:
    """The group's attention per unit of merit over that of the others.

    Singh and Joachims, KDD 2018: (Exp / U)(group) / (Exp / U)(others), with U the mean score.
    From 0 up; 1 is parity, and more favours the group. None if either side is empty or has U = 0,
    or the others get no attention. Scores that are all equal count as equal merit, even if 0.

    >>> round(disparate_treatment_ratio([1, 0.5, 0.25, 0], [0, 1, 0, 1], scores=[4, 3, 2, 1]), 4)
    0.6
    """
    return _merit_ratio("disparate_treatment", exposure, members, scores)


def disparate_impact_ratio(exposure: Column, members: Column, scores: Column) -> float | None:
    """The group's expected clicks per unit of merit over those of the others.

    Singh and Joachims, KDD 2018: (CTR / U)(group) / (CTR / U)(others), with CTR the mean of score
    times exposure and U the mean score. From 0 up; 1 is parity, and more favours the group. None
    if either side is empty or has U = 0, or the others get no clicks. Scores that are all equal
    count as equal merit, even if 0.

    >>> round(disparate_impact_ratio([1, 0.5, 0.25, 0], [0, 1, 0, 1], scores=[4, 3, 2, 1]), 4)
    0.5
    """
    return _merit_ratio("disparate_impact", exposure, members, scores)


def merit_of(scores: Floats, constraint: Constraint) -> Floats:
    """The scores, scaled to a largest size of 1; ValueError if the constraint can't use them."""
    if not len(scores):
        return scores
    low, high = scores.item(scores.argmin()), scores.item(scores.argmax())  # quicker than min()
    if not -math.inf < low <= high < math.inf:
        raise ValueError("exposure needs a finite score for every item")
    if low == high:
        return np.ones(len(scores))
    if low < 0 and constraint != "demographic_parity":
        raise ValueError(
            f"{constraint} is undefined for negative scores (got {low:g}): "
            "make every score 0 or more, or use demographic_parity"
        )
    return scores / float(max(high, -low))


def ratio_terms(constraint: Constraint, codes: Codes, merit: Floats) -> Floats | None:
    """Two rows whose products with the exposure are a ratio's numerator and denominator.

    None if either side is empty, or has no merit where the constraint divides by it.
    """
    sides: Floats = (codes == _SIDES).astype(np.float64)
    totals = sides.sum(axis=1) if constraint == "demographic_parity" else sides.dot(merit)
    if min(totals.tolist()) < _NO_MERIT:
        return None
    if constraint == "disparate_impact":
        sides *= merit
    sides /= totals[:, None]
    return sides


def quotient(group: float, others: float) -> float | None:
    """A ratio from its two terms, or None where it has no finite value."""
    ratio = group / others if others > 0 else math.inf
    return ratio if ratio < math.inf else None


def _read(exposure: Column, members: Column) -> tuple[Floats, Codes]:
    attention, codes = number_column(exposure, "exposure"), membership_column(members, "members")
    check_length(codes, "members", len(attention))
    if np.count_nonzero(np.isfinite(attention) & (attention >= 0)) < len(attention):
        raise ValueError("exposure must be a finite number, 0 or more, for every item")
    return attention, codes


def _merit_ratio(
    constraint: Constraint, exposure: Column, members: Column, scores: Column
) -> float | None:
    attention, codes = _read(exposure, members)
    numbers = number_column(scores, "scores")
    check_length(numbers, "scores", len(attention))
    return _ratio(constraint, attention, codes, merit_of(numbers, constraint))


def _ratio(constraint: Constraint, attention: Floats, codes: Codes, merit: Floats) -> float | None:
    terms = ratio_terms(constraint, codes, merit)
    return None if terms is None else quotient(*terms.dot(attention).tolist())
