"""The few items of a long window that can reach the top k, so that each sort is short."""

from collections.abc import Sequence

import numpy as np

from esfair.measures.columns import Codes, Floats
from esfair.rescorers.mixture.problem import Top

_WORTHWHILE = 100  # items saved per sort, to pay for making the list


def shortlist(memberships: Sequence[Codes], k: int, rising: Floats | None) -> Top | None:
    """The first k items of each combination of groups, or None if that would save little.

    Items in the same groups keep their plain order at any prices, unless the limits weigh them by
    merit. Then a high price can turn their order round, so give the merit as `rising` to list each
    combination's k least as well.
    """
    count = len(memberships[0])
    if count < _WORTHWHILE + k * 2 ** len(memberships) * (1 if rising is None else 2):
        return None
    kinds = memberships[0].astype(np.intp)
    for codes in memberships[1:]:
        kinds = kinds * 3 + codes
    present = np.bincount(kinds).nonzero()[0].tolist()
    listed = np.zeros(count, dtype=bool)
    for kind in present:
        items = (kinds == kind).nonzero()[0]
        listed[items[:k]] = True
        if rising is not None:
            listed[items[rising[items].argsort(kind="stable")[:k]]] = True
    return listed.nonzero()[0]
