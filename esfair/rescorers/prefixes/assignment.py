"""Disjoint groups: one assignment of candidates to positions is exactly optimal.

A group's c-th member is early before its ceiling reaches c, and late once its floor has. The
positions by which members are early or late add up to the misses of all prefixes.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from esfair.measures.columns import Indexes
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
    rows = np.flatnonzero((due < k) | (problem.items <= _deepest_by_merit(problem, opens)))
    opens, due = opens[rows], due[rows]
    # Counted against leaving the candidate out, which is as late as position k.
    misses = np.maximum(opens - positions, 0) + np.maximum(positions - due, 0) - (k - due)
    _, chosen = linear_sum_assignment(problem.miss_cost * misses - problem.gains(rows).T)
    return problem.in_queue_order(rows[chosen].tolist())


def _deepest_by_merit(problem: Problem, opens: Indexes) -> int:
    """The last candidate that can be placed although no floor asks for it.

    It comes after every better one that its position is open to, or swapping the two would gain.
    So at position j it is no deeper than the jth best of those.
    """
    order = problem.items.argsort()
    positions = np.arange(problem.k)[:, None]
    passed = ((opens[order] <= positions).cumsum(axis=1) <= positions).sum(axis=1).max()
    return int(problem.items[order[min(passed, len(order) - 1)]])
