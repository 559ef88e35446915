"""What the search leaves unproven: an integer program, by candidate and position."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csc_array

from esfair.rescorers.prefixes.problem import Problem

_SCALE = 1e6  # lifts the gains that break ties above the solver's absolute tolerances
_WHOLE = 1e-6


def solve_program(problem: Problem, seconds: float) -> list[int] | None:
    """The best order, or None if it is not proven in time.

    The solver's best order so far is dropped: it depends on the machine's load, so two pages of
    one search could be cut from different orders.
    """
    rows, positions = np.nonzero(_earliest(problem)[:, None] <= np.arange(problem.k))
    constraints, slack_count = _constraints(problem, rows, positions)
    gains = problem.gains()[rows, positions]
    costs = _SCALE * np.concatenate([-gains, np.full(slack_count, problem.miss_cost)])
    is_choice = np.arange(len(costs)) < len(rows)
    # Without whole numbers the program solves several times faster, and often has them anyway.
    for integrality, share_of_time in ((None, 0.25), (is_choice, 0.75)):
        result = milp(
            costs,
            constraints=constraints,
            integrality=integrality,
            bounds=Bounds(0, np.where(is_choice, 1, np.inf)),
            options={"time_limit": seconds * share_of_time, "mip_rel_gap": 0, "presolve": False},
        )
        if not result.success:
            break
        chosen = np.flatnonzero(result.x[: len(rows)] > 1 - _WHOLE)
        chosen = chosen[positions[chosen].argsort()]
        if np.array_equal(positions[chosen], np.arange(problem.k)):
            return problem.in_queue_order(rows[chosen].tolist())
    return None


def _earliest(problem: Problem) -> NDArray[Any]:
    """How many candidates precede each in some best order: the better ones that can stand in."""
    has_floor = np.array([limits.floors[-1] > 0 for limits in problem.limits])
    has_ceiling = np.array([limits.ceilings[-1] < problem.k for limits in problem.limits])
    items, kinds = problem.items, problem.kinds
    earliest = np.zeros(len(items), dtype=np.intp)
    for kind, queue in problem.queues.items():
        is_worse = np.where(kind, ~kinds & has_ceiling, kinds & has_floor).any(axis=1)
        earliest += np.where(is_worse, 0, np.searchsorted(queue, items))
    return earliest


def _constraints(
    problem: Problem, rows: NDArray[np.intp], positions: NDArray[np.intp]
) -> tuple[LinearConstraint, int]:
    """The constraints, and how many slack variables follow the choices: one for each limit."""
    k, item_count = problem.k, len(problem.items)
    prefixes = np.arange(k)[:, None]
    counted, caps, signs = [], [], []
    for members, (floors, ceilings) in zip(problem.kinds.T, problem.tables, strict=True):
        in_prefix = (positions <= prefixes) & members[rows]
        for sign, table, binds in ((-1, floors, floors > 0), (1, ceilings, ceilings <= range(k))):
            counted.append(in_prefix[binds])
            caps.append(sign * table[binds])
            signs.append(np.full(np.count_nonzero(binds), sign))
    cap = np.concatenate(caps)
    limit, choice = np.nonzero(np.concatenate(counted))
    choices, slacks, first_limit = np.arange(len(rows)), np.arange(len(cap)), k + item_count
    matrix = csc_array(
        (
            np.r_[np.ones(2 * len(rows)), np.concatenate(signs)[limit], -np.ones(len(cap))],
            (
                np.r_[positions, k + rows, first_limit + limit, first_limit + slacks],
                np.r_[choices, choices, choice, len(rows) + slacks],
            ),
        )
    )
    matrix.resize(first_limit + len(cap), len(rows) + len(cap))
    lower = np.r_[np.ones(k), np.full(item_count + len(cap), -np.inf)]
    return LinearConstraint(matrix, lower, np.r_[np.ones(first_limit), cap]), len(cap)
