"""A rank correlation that weighs the top of the list most."""

import numpy as np


def tau_ap_of_move(count: int, start: int, end: int) -> float:
    """The agreement of a list of `count` items with itself once one item has changed places.

    The AP correlation of Yilmaz, Aslam and Robertson (SIGIR 2008): 2/(n - 1) * sum C(i)/(i - 1)
    - 1 over positions i from 2, where C(i) counts the items above position i that were above that
    item before. `start` and `end` count from 0. It is 1 if nothing moved, and never below -1.

    >>> tau_ap_of_move(3, start=0, end=1), tau_ap_of_move(3, start=2, end=1)
    (0.0, 0.5)
    """
    if start == end:
        return 1.0
    # Going down, the item alone has wrong ones above it. Going up, each that it passes has one.
    lost = (end - start) / end if end > start else (1 / np.arange(end + 1, start + 1)).sum()
    return 1 - 2 * float(lost) / (count - 1)
