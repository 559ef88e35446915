"""The largest target share at which a ranking passes the FA*IR test."""

import math

import numpy as np

from esfair.measures.columns import Column, Flags, member_flags
from esfair.measures.ranked_fairness import DEFAULT_ALPHA, check_probability, fair_test

_GRID = 100


def largest_p(protected: Column, alpha: float = DEFAULT_ALPHA, adjust: bool = False) -> float:
    """The target share up to which a ranking passes the FA*IR test.

    After Zehlike et al., CIKM 2017: the least p with F(protected in the top i; i, p) = alpha for
    some i. The unadjusted test passes exactly below it. With `adjust`, the largest multiple of
    0.01 at which the adjusted test passes. From 0 to 1; a ranking drawn without bias comes close
    to the group's share. n positions without a protected item give 1 - alpha^(1/n), and an empty
    ranking gives 1.

    >>> round(largest_p([0, 0, 0, 1, 0, 0, 1, 0, 0, 1]), 4)
    0.4901
    """
    check_probability("alpha", alpha)
    inside = member_flags(protected, "protected")
    if inside.all():
        return 1.0
    if not adjust:
        return _unadjusted(inside, alpha)
    # The adjusted level is never below alpha / n, so no larger share can pass.
    highest = min(math.floor(_unadjusted(inside, alpha / len(inside)) * _GRID), _GRID - 1)
    shares = (step / _GRID for step in range(highest, 0, -1))
    return next((share for share in shares if fair_test(inside, share, alpha)), 0.0)


def _unadjusted(inside: Flags, alpha: float) -> float:
    from scipy.special import betainc, betainccinv, ndtri

    # F can be least only where a run of other items ends.
    sizes = (~inside & np.concatenate((inside[1:], [True]))).nonzero()[0] + 1
    above = inside.cumsum()[sizes - 1] + 1.0
    below = sizes + 1 - above
    # The normal approximation of each prefix's answer, which only chooses where to start.
    guesses = (above - ndtri(alpha) * np.sqrt(above * below / (sizes + 2))) / (sizes + 1)
    shapes, share = np.array([above, below]), 1.0
    weakest = guesses.argmin()
    # Inverting F is costly: do it for one prefix, and keep only those that fail at its share.
    while shapes.size:
        share = float(betainccinv(*shapes[:, weakest], alpha))
        chances = betainc(shapes[1], shapes[0], 1 - share)
        chances[weakest] = 1
        fails = chances < alpha
        shapes, weakest = shapes[:, fails], chances[fails].argmin() if fails.any() else 0
    return share
