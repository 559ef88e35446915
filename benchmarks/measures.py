"""Each measure on a generated ranking, and on one ten times as long."""

import timeit
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.tables import duration, heading, row, times
from esfair import measures

SIZES = (1_000, 10_000, 100_000)


def _calls(count: int) -> dict[str, Callable[[], object]]:
    draw = np.random.default_rng(count)
    members, scores = draw.random(count) < 0.4, np.sort(draw.random(count))[::-1]
    order, exposure = draw.permutation(count), 1 / np.log2(2 + np.arange(count))
    arguments = {
        ("group_exposure", "demographic_parity_ratio"): (exposure, members),
        ("disparate_treatment_ratio", "disparate_impact_ratio"): (exposure, members, scores),
        # A share each, so that none finds its work cached by another.
        ("fair_test", "skew"): (members, 0.4),
        ("fair_p_value",): (members, 0.39),
        ("largest_alpha",): (members, 0.38),
        ("largest_p", "rnd", "rkl", "rrd"): (members,),
        ("ndkl", "infeasible_index"): (members, {True: 0.4}),
        ("impact_ratio",): (order < count // 10, members),
        ("amortized_unfairness", "kendall_tau"): (exposure[order], scores),
        ("ndcg",): (scores, order, count),
        ("order_violations",): (scores, order, members),
        ("worst_utility_loss", "worst_rank_drop"): (scores, order),
        ("randomized_merge",): (members, 0.3),
    }
    return {
        name: partial(getattr(measures, name), *given)
        for names, given in arguments.items()
        for name in names
    }


def run(scale: float) -> None:
    heading("Measures, first call", "Measure", *(f"{size:,} items" for size in SIZES), "Last step")
    for call in _calls(200).values():
        call()  # imports
    calls = [_calls(size) for size in SIZES]
    for name in calls[0]:
        seconds = [timeit.timeit(of_size[name], number=1) for of_size in calls]
        row(f"`{name}`", *map(duration, seconds), times(seconds[-1] / seconds[-2]))
