"""What a reordering costs single items (Zehlike et al., CIKM 2017).

`order` lists rows of `scores`, first place first. It may be only the top k: the rows that it
leaves out follow by score.
"""

import numpy as np

from esfair.measures.columns import (
    Column,
    Floats,
    Indexes,
    check_length,
    finite_column,
    index_column,
    member_flags,
)
from esfair.measures.correlation import inversions


def order_violations(scores: Column, order: Column, members: Column) -> int | None:
    """The pairs within a group that are ranked against their scores.

    In-group monotonicity (Zehlike et al., CIKM 2017) as a count: the pairs of members in which
    the one placed higher has the lower score. From 0, consistent treatment, to m(m - 1)/2 for m
    members. None for an empty group.

    >>> order_violations([9, 8, 7, 6], order=[3, 0, 1, 2], members=[0, 1, 0, 1])
    1
    """
    merit, rows, _ = _read(scores, order)
    inside = member_flags(members, "members")
    check_length(inside, "members", len(merit))
    ranked = merit[rows[inside[rows]]]
    return inversions(-ranked) if len(ranked) else None


def worst_utility_loss(scores: Column, order: Column) -> float | None:
    """The most by which any item outscores one that is placed above it.

    The worse of the ordering and selection utility of Zehlike et al., CIKM 2017, as a loss: the
    largest score(item) - lowest score above it. In the scores' own units, where the paper scales
    them to a range of 1. From 0, the order by score, to their range. It knows no groups. None for
    no items.

    >>> worst_utility_loss([9, 8, 7, 6], order=[0, 3])
    2.0
    """
    merit, rows, _ = _read(scores, order)
    ranked = merit[rows]
    return float((ranked - np.minimum.accumulate(ranked)).max()) if len(rows) else None


def worst_rank_drop(scores: Column, order: Column) -> int | None:
    """The most places that any item loses.

    Zehlike et al., CIKM 2017: the largest place in `order` - place by score, where ties keep the
    rows' order. From 0, the order by score, to n - 1. It knows no groups. None for no items.

    >>> worst_rank_drop([9, 8, 7, 6], order=[2, 3, 0, 1])
    2
    """
    _, rows, plain = _read(scores, order)
    return int((rows.argsort() - plain.argsort()).max()) if len(rows) else None


def _read(scores: Column, order: Column) -> tuple[Floats, Indexes, Indexes]:
    """The scores, the whole order, and the order by score."""
    merit = finite_column(scores, "scores")
    top = index_column(order, "order", len(merit))
    plain = (-merit).argsort(kind="stable")
    is_placed = np.zeros(len(merit), dtype=bool)
    is_placed[top] = True
    return merit, np.concatenate((top, plain[~is_placed[plain]])), plain
