"""The library's solvers against the usual ways to do the same."""

import itertools
import sys
import time
from statistics import mean, median

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import linprog

import esfair
from benchmarks.peers import fresh_seconds, peer_seconds
from benchmarks.tables import duration, heading, row, times
from esfair.rescorers.equity.items import equitable_top
from tests.rescorers.attention_program import least_unfairness, rounds_at_the_floor, unfairness

ITEMS = 100
ATTENTION = 1 / np.log2(np.arange(2, ITEMS + 2))
Floats = NDArray[np.float64]
Groups = dict[str, NDArray[np.bool_]]


def run(scale: float) -> None:
    heading("Solvers, median", "Task", "The usual way", "esfair", "Faster")
    for group_count in (1, 3):
        cases = [_exposure_case(seed, group_count) for seed in range(max(int(20 * scale), 1))]
        theirs, ours = (median(column) for column in zip(*cases, strict=True))
        task = f"Exposure, n = k = 100, {group_count} group{'s' * (group_count > 1)}, against HiGHS"
        row(task, duration(theirs), duration(ours), times(theirs / ours))

    theirs = peer_seconds(
        "fairsearchcore==1.0.4",
        "from fairsearchcore import Fair",
        "Fair(100, 0.5, 0.1).create_adjusted_mtable()",
    )
    table = "from esfair import m_table", "m_table(100, 0.5, 0.1)"
    ours = median(fresh_seconds(sys.executable, *table) for _ in range(5))
    task = "Adjusted FA\\*IR table, k = 100, cold, against fairsearchcore"
    row(task, duration(theirs), duration(ours), times(theirs / ours))
    _amortized_gap(scale)


def _amortized_gap(scale: float) -> None:
    """Over rounds in which the NDCG floor binds. The program is too slow to solve many exactly."""
    heading("Amortized items: extra unfairness", "Against", "Rounds", "Mean", "Most", "Equal")
    for title, count, k, wanted, whole in (
        ("A lower bound on the integer program, k = 20, window 100", 100, 20, 40, False),
        ("The integer program, k = 3, window 7", 7, 3, 100, True),
    ):
        rounds = (
            problem
            for seed in itertools.count()
            for min_ndcg in (0.8, 0.9)
            for problem in list(rounds_at_the_floor(count, k, min_ndcg, 40, seed))[::4]
        )
        gaps, shares = [], []
        for surplus, weights, floor in itertools.islice(rounds, max(int(wanted * scale), 1)):
            least = least_unfairness(surplus, weights, floor, whole)
            ours = unfairness(surplus, weights, equitable_top(surplus, weights, floor))
            gaps.append(ours - least)
            shares.append(ours / least - 1)
        figures = (f"{pick(gaps):.3f} ({pick(shares):.2%})" for pick in (mean, max))
        row(title, str(len(gaps)), *figures, str(sum(gap < 1e-6 for gap in gaps)))


def _exposure_case(seed: int, group_count: int) -> tuple[float, float]:
    """Every group is thinner at the top, so that every constraint has work to do."""
    draw = np.random.default_rng(seed)
    scores = np.sort(draw.uniform(0.5, 1, ITEMS))[::-1]
    groups = {
        f"g{n}": draw.random(ITEMS) < np.linspace(0.05, 0.55, ITEMS) for n in range(group_count)
    }
    rescorer = esfair.Exposure(constraint="disparate_treatment", max_ratio=1)
    best, theirs = _linear_program(scores, groups)
    timings = []
    for _ in range(5):
        began = time.perf_counter()
        ranking = esfair.rerank(scores, groups, rescorer, k=ITEMS)
        exposure = ranking.exposure  # worked out when read, and part of what HiGHS gives
        timings.append(time.perf_counter() - began)
    if ranking.satisfied_before or not np.isclose(scores @ exposure, best):
        raise RuntimeError("The two solvers disagree, or had nothing to do")
    return theirs, median(timings)


def _linear_program(scores: Floats, groups: Groups) -> tuple[float, float]:
    """The paper's optimum over all doubly stochastic matrices, and the time of the solve alone."""
    gaps = np.array([m / scores[m].sum() - ~m / scores[~m].sum() for m in groups.values()])
    ones, identity = np.ones((1, ITEMS)), sparse.eye(ITEMS)
    sums = [sparse.kron(ones, identity), sparse.kron(identity, ones)]
    rows = sparse.vstack([*sums, sparse.csr_matrix(np.kron(gaps, ATTENTION))]).tocsr()
    totals, gains = np.r_[np.ones(2 * ITEMS), np.zeros(len(gaps))], np.kron(scores, ATTENTION)
    began = time.perf_counter()
    result = linprog(-gains, A_eq=rows, b_eq=totals, bounds=(0, 1), method="highs")
    return -result.fun, time.perf_counter() - began
