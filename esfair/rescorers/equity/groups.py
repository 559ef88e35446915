"""FairCo (Morik et al., SIGIR 2020): raise a group's scores in step with how far it lags."""

import numpy as np

from esfair.measures.columns import Floats

# A group that lags by five rankings has its worst hit lifted to the level of the window's best.
_LIFT_PER_RANKING = 0.2


def lags(surplus: Floats, sides: Floats, relevance: Floats) -> Floats:
    """For each item, by how many rankings its group's attention trails that of the others.

    `sides` has two rows for each group, which mark its members and the other known items, and
    `surplus` has each row's attention less its relevance. When one query repeats, this is the
    paper's difference in cumulative exposure per unit of merit. Unlike that, it keeps its meaning
    when a group's merit varies from one search to the next.
    """
    lag = np.zeros(len(relevance))
    merits = sides.dot(relevance).reshape(-1, 2)
    for members, merit, ahead in zip(sides[::2], merits, surplus.reshape(-1, 2), strict=True):
        if merit.all():
            own, others = ahead / merit
            lag = np.maximum(lag, members * (others - own))
    return lag


def lifted(relevance: Floats, lag: Floats) -> Floats:
    """The lift follows the spread of the scores, so that their scale does not matter."""
    priority: Floats = relevance + _LIFT_PER_RANKING * (np.ptp(relevance) or 1) * lag
    return priority
