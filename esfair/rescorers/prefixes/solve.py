"""Pick the solver that suits the candidates."""

from collections.abc import Sequence
from importlib import import_module
from typing import NamedTuple

from esfair.rescorers.base import Membership
from esfair.rescorers.prefixes.beam import best_effort
from esfair.rescorers.prefixes.limits import Limits
from esfair.rescorers.prefixes.one_group import fill
from esfair.rescorers.prefixes.problem import Problem, pose

DEADLINE_SECONDS = 0.4  # leaves most of a policy's default time budget for fetching
# In candidates times positions. The assignment cannot be interrupted, nor can building the program.
_LARGEST_ASSIGNMENT = 1_000_000
_LARGEST_PROGRAM = 20_000


class Solution(NamedTuple):
    top: list[int]
    is_optimal: bool = True


def load_solvers() -> None:
    import_module("esfair.rescorers.prefixes.assignment")
    import_module("esfair.rescorers.prefixes.program")


def best_order(
    memberships: Sequence[Membership],
    limits: Sequence[Limits],
    scores: Sequence[float] | None,
    attention: Sequence[float],
) -> Solution:
    """Fill one position for each weight in `attention`. There must be that many candidates."""
    plain = range(len(attention))
    limits = [table.first(len(plain)) for table in limits]

    def broken_by(top: Sequence[int]) -> list[int]:
        return [n for n, table in enumerate(limits) if any(table.misses(memberships[n], top))]

    if not (broken := broken_by(plain)):
        return Solution(list(plain))
    # An order that is best under one group's limits, and meets the others', is best under all.
    for number in broken:
        top = fill(memberships[number], limits[number])
        if broken_by(top) in ([], [number]):
            return Solution(top)
    problem = pose(memberships, limits, scores, attention)
    proven = _proven_order(problem)
    return Solution(best_effort(problem), is_optimal=False) if proven is None else Solution(proven)


def _proven_order(problem: Problem) -> list[int] | None:
    # Imported late, because SciPy takes half a second and one group never needs it.
    from esfair.rescorers.prefixes.assignment import assign
    from esfair.rescorers.prefixes.program import solve_program

    size = len(problem.items) * problem.k
    if problem.overlaps:
        return solve_program(problem, DEADLINE_SECONDS) if size <= _LARGEST_PROGRAM else None
    return assign(problem) if size <= _LARGEST_ASSIGNMENT else None
