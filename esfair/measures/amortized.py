"""Equity of attention over a series of rankings (Biega, Gummadi and Weikum, SIGIR 2018)."""

import numpy as np

from esfair.measures.columns import Column, check_length, finite_column


def amortized_unfairness(attention: Column, relevance: Column) -> float:
    """How far the attention that items have had is from the relevance that they have shown.

    Biega et al., SIGIR 2018: the sum over items of |A - R|, where A and R are an item's totals
    over all rankings so far. In the paper each ranking hands out 1 of each, so after n rankings
    the range is 0 to 2n; 0 is parity. It knows no groups, and gives 0 for no items.

    >>> round(amortized_unfairness([3, 2, 1], [2.7, 1.98, 1.32]), 2)
    0.64
    """
    received, deserved = (
        finite_column(attention, "attention"),
        finite_column(relevance, "relevance"),
    )
    check_length(deserved, "relevance", len(received))
    return float(np.abs(received - deserved).sum())
