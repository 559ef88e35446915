"""Pick the solver that suits the candidates."""

from collections.abc import Sequence
from importlib import import_module

from esfair.rescorers.base import Membership
from esfair.rescorers.prefixes.beam import best_effort
from esfair.rescorers.prefixes.limits import Limits
from esfair.rescorers.prefixes.one_group import fill
from esfair.rescorers.prefixes.problem import Problem, Solution, pose
from esfair.rescorers.prefixes.search import search

DEADLINE_SECONDS = 0.4  # leaves half of a policy's default time budget for fetching
# In candidates times positions. No solver can be interrupted while it is being set up.
_LARGEST_ASSIGNMENT = 1_000_000
_LARGEST_SEARCH = 20_000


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
    size = len(problem.items) * problem.k
    if size > (_LARGEST_SEARCH if problem.overlaps else _LARGEST_ASSIGNMENT):
        return Solution(best_effort(problem), is_optimal=False)
    return _of_overlapping(problem) if problem.overlaps else _of_disjoint(problem)


def _of_disjoint(problem: Problem) -> Solution:
    # Imported late, because SciPy takes half a second and one group never needs it.
    from esfair.rescorers.prefixes.assignment import assign

    return Solution(assign(problem))


def _of_overlapping(problem: Problem) -> Solution:
    if (found := search(problem)).is_optimal:
        return found
    # Usually the slower of the two, but it copes better with many nearly equal orders.
    from esfair.rescorers.prefixes.program import solve_program

    proven = solve_program(problem, DEADLINE_SECONDS)
    return found if proven is None else Solution(proven)
