"""The best effort for a problem that is too large to prove: a search whose work is fixed."""

import heapq
from operator import add
from typing import NamedTuple

from esfair.rescorers.prefixes.problem import Problem

_STEPS = 20_000  # about how many prefixes are looked at


class _Prefix(NamedTuple):
    miss: int
    loss: float
    index_sum: int  # breaks ties in favour of the plain order
    taken: tuple[int, ...]  # from each queue; no two prefixes in a beam share it
    last: int
    before: "_Prefix | None"


def best_effort(problem: Problem) -> list[int]:
    """Extend the best few prefixes by one position at a time.

    Only one prefix is kept for each tuple of group counts. That leaves room for those that are
    worth less now and meet a later floor.
    """
    width = max(1, _STEPS // (problem.k * len(problem.queues)))
    merit = problem.merit.tolist()
    beam = [(_Prefix(0, 0.0, 0, (0,) * len(problem.queues), -1, None), (0,) * len(problem.limits))]
    for position, weight in enumerate(problem.weights.tolist()):
        limits = [(floors[position], ceilings[position]) for floors, ceilings in problem.limits]
        best: dict[tuple[int, ...], _Prefix] = {}
        for prefix, counts in beam:
            for number, (kind, queue) in enumerate(problem.queues.items()):
                taken = prefix.taken
                if taken[number] == len(queue):
                    continue
                index, raised = queue[taken[number]], tuple(map(add, counts, kind))
                pairs = zip(raised, limits, strict=True)
                longer = _Prefix(
                    prefix.miss + sum(max(low - n, n - high, 0) for n, (low, high) in pairs),
                    prefix.loss - merit[index] * weight,
                    prefix.index_sum + index,
                    (*taken[:number], taken[number] + 1, *taken[number + 1 :]),
                    index,
                    prefix,
                )
                if raised not in best or longer[:4] < best[raised][:4]:
                    best[raised] = longer
        beam = heapq.nsmallest(width, zip(best.values(), best, strict=True))
    return _indexes(beam[0][0])


def _indexes(prefix: _Prefix) -> list[int]:
    top = []
    while prefix.before is not None:
        top.append(prefix.last)
        prefix = prefix.before
    return top[::-1]
