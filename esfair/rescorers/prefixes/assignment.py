"""Disjoint groups: one assignment of candidates to positions is exactly optimal.

A group's c-th member is early before its ceiling reaches c, and late once its floor has. The
positions by which members are early or late add up to the misses of all prefixes.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from esfair.rescorers.prefixes.problem import Problem


def assign(problem: Problem) -> list[int]:
    k = problem.k
    earliest, latest = [], []
    for kind, queue in problem.queues.items():
        floors, ceilings = problem.limits[kind.index(True)] if any(kind) else ([0] * k, [k] * k)
        ranks = np.arange(1, len(queue) + 1)
        earliest.append(np.searchsorted(ceilings, ranks))
        latest.append(np.searchsorted(floors, ranks))
    opens, due, positions = np.concatenate(earliest), np.concatenate(latest), np.arange(k)[:, None]
    # Counted against leaving the candidate out, which is as late as position k.
    misses = np.maximum(opens - positions, 0) + np.maximum(positions - due, 0) - (k - due)
    _, rows = linear_sum_assignment(problem.miss_cost * misses - problem.gains().T)
    return problem.in_queue_order(rows.tolist())
