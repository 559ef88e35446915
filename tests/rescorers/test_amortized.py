"""The amortized rescorer and the library's ledger."""

from datetime import timedelta
from itertools import permutations

import numpy as np
import pytest

import esfair
from esfair.measures import amortized_unfairness, attention_weights, ndcg
from esfair.rescorers.base import Candidates, Context, History
from esfair.rescorers.equity.floor import highest
from esfair.rescorers.equity.groups import lags
from esfair.rescorers.equity.items import equitable_top
from esfair.state import memory
from tests.rescorers.attention_program import least_unfairness, rounds_at_the_floor, unfairness

FOREVER = 1e300


def run(scores, rescorer, rounds, groups=None, **options):
    ledger, ids = esfair.Ledger(clock=lambda: 0), range(len(scores))
    groups = groups or {"g": [False] * len(scores)}
    for _ in range(rounds):
        ranking = esfair.rerank(scores, groups, rescorer, ids=ids, ledger=ledger, **options)
        yield ranking, amortized_unfairness(*zip(*ledger.totals(ids, FOREVER), strict=True))


@pytest.mark.parametrize(
    ("scores", "attention", "min_ndcg", "tops", "expected"),
    [
        ([45, 33, 22], [1], 0, "0 1 2 0 1 0", [1.1, 0.88, 0.7, 0.64, 0.7, 0.64]),
        ([45, 33, 22], [1], 0.7, "0 1 0 1 0 0", [1.1, 0.88, 1.32, 1.76, 2.2, 2.64]),
        ([4, 3, 2, 1], [2, 1], 0.8, "01 02 10 02 10 02", np.array([9, 16, 17, 22, 25, 28]) / 15),
    ],
)
def test_rounds_worked_out_by_enumeration(scores, attention, min_ndcg, tops, expected):
    k = len(attention)
    rounds = list(run(scores, esfair.Amortized(min_ndcg=min_ndcg), 6, k=k, attention=attention))
    assert ["".join(map(str, ranking.order[:k])) for ranking, _ in rounds] == tops.split()
    assert [value for _, value in rounds] == pytest.approx(expected)


def test_small_rounds_are_nearly_always_the_best_permutation():
    gaps = []
    for seed in range(10):
        for surplus, weights, floor in rounds_at_the_floor(7, 3, 0.9, 20, seed):
            allowed = [top for top in permutations(range(7), 3) if floor.slack(np.array(top)) >= 0]
            top = tuple(equitable_top(surplus, weights, floor))
            assert top in allowed
            best = min(unfairness(surplus, weights, other) for other in allowed)
            gaps.append(unfairness(surplus, weights, top) - best)
    assert len(gaps) > 100
    assert np.mean(np.array(gaps) < 1e-9) > 0.9


def test_larger_rounds_come_close_to_the_integer_program():
    problems = list(rounds_at_the_floor(40, 10, 0.85, 40, seed=0))[::6]
    assert len(problems) > 3
    for surplus, weights, floor in problems:
        ours = unfairness(surplus, weights, equitable_top(surplus, weights, floor))
        assert ours <= least_unfairness(surplus, weights, floor, gap=1e-3) + 0.04


@pytest.mark.parametrize("level", ["item", "group"])
@pytest.mark.parametrize(("count", "k"), [(1, 5), (8, 8), (60, 10), (300, 120)])
@pytest.mark.parametrize("min_ndcg", [0.8, 0.97, 1])
def test_every_order_keeps_the_floor(level, count, k, min_ndcg):
    scores = np.sort(np.random.default_rng(count).integers(1, 30, count))[::-1]
    rescorer = esfair.Amortized(min_ndcg=min_ndcg, level=level)
    for ranking, _ in run(scores, rescorer, 25, {"g": scores < 12}, k=k):
        assert sorted(ranking.order) == list(range(count))
        assert ndcg(scores, ranking.order, k) >= min_ndcg - 1e-9
        assert ranking.satisfied
        assert ranking.satisfied_before == (ranking.order == list(range(count)))


@pytest.mark.parametrize(("count", "k"), [(100, 20), (400, 120)])
@pytest.mark.parametrize("scores", [(10, 8), (1, 1), (0, 0), (1e308, 9e307)])
def test_items_end_far_fairer_than_in_plain_order(count, k, scores):
    *_, (_, last) = rounds = list(run(np.linspace(*scores, count), esfair.Amortized(), 60, k=k))
    assert last < 60 * rounds[0][1] / 10  # the first round is the plain order


def test_the_lag_gives_faircos_orders():
    """The paper's rule, score + 0.05 * (largest exposure per merit - own), written out."""
    scores, weights = np.array([0.82, 0.81, 0.8, 0.79]), np.array(attention_weights("log", 4))
    first, second = np.array([[1.0, 1, 0, 0], [0, 0, 1, 1]])
    sides, exposure, tops = np.array([first, second, second, first]), np.zeros(4), []
    for done in range(6):
        rho = sides[:2].dot(exposure) / sides[:2].dot(scores)
        surplus = sides.dot(exposure / weights.sum() - done * scores / scores.sum())
        lag = lags(surplus, sides, scores / scores.sum()) * weights.sum() / scores.sum()
        assert lag == pytest.approx(np.repeat(rho.max() - rho, 2))
        tops.append(highest(scores + 0.05 * lag, 4).tolist())
        exposure[tops[-1]] += weights
    assert tops[3:] == [[2, 0, 3, 1], [0, 2, 1, 3], [2, 0, 3, 1]]


@pytest.mark.parametrize("scores", [np.linspace(10, 8, 100), np.ones(100)])
def test_overlapping_groups_catch_up_and_keep_their_inner_order(scores):
    place = np.arange(100)
    groups = {"low": place >= 60, "rare": (place > 30) & (place % 10 == 0)}
    *_, (last, _) = run(scores, esfair.Amortized(level="group"), 150, groups)
    assert all(figures["attention_ratio"] > 0.95 for figures in last.groups.values())
    others = [index for index in last.order if not (groups["low"] | groups["rare"])[index]]
    assert others == sorted(others)


def test_a_page_credits_as_much_relevance_as_it_pays_attention():
    window = Candidates(4, [4, 3, 2, 1], {"g": [True, False, None, True]})
    page = {1: 3, 2: 0}
    items = esfair.Amortized().entries(window, [5, 3, 2], page)
    assert pytest.approx(np.array([[0.2, 0, 0, 0.3], [0.2, 0.15, 0.1, 0.05]])) == np.array(items).T
    groups = esfair.Amortized(level="group").entries(window, [5, 3, 2], page)
    assert np.array(groups) == pytest.approx(np.array([[0.5, 0.25], [0, 0.15]]))


def test_a_remembered_order_is_kept_and_says_when_it_breaks_the_floor():
    context = Context([1, 0.5], 2, 2, history=History(top=[2, 1]))
    placement = esfair.Amortized().rank(Candidates(3, [9, 2, 1], {}), context)
    assert (placement.top, placement.satisfied) == ([2, 1], False)


def test_ids_follow_items_and_history_fades():
    now = 0
    ledger, rescorer = esfair.Ledger(clock=lambda: now), esfair.Amortized(half_life="1h")

    def leader(ids):
        ranking = esfair.rerank([1, 1], {"g": [0, 0]}, rescorer, k=1, ids=ids, ledger=ledger)
        return ids[ranking.order[0]]

    assert [leader(["a", "b"]), leader(np.array(["a", "c"])), leader(["c", "b"])] == list("acb")
    now = 7200
    assert ledger.totals("az", 3600) == [(0.25, 0.25), (0, 0)]


def test_the_ledger_drops_the_accounts_charged_longest_ago(monkeypatch):
    monkeypatch.setattr(memory, "MOST_ACCOUNTS", 2)
    ledger = esfair.Ledger(clock=lambda: 0)
    for name in "abac":
        ledger.charge({name: (1, 1)}, 1)
    assert (len(ledger), ledger.totals("abc", 1)) == (2, [(2, 2), (0, 0), (1, 1)])


@pytest.mark.parametrize("half_life", ["1.5d", "36H", "2160m", "129600", 129600, timedelta(1.5)])
def test_half_lives(half_life):
    assert esfair.Amortized(half_life=half_life).half_life == 129_600


@pytest.mark.parametrize(
    "settings",
    [{"half_life": value} for value in ("0d", "", "d", "5y", "inf", None, True, -1)]
    + [{"min_ndcg": value} for value in (1.1, -0.1, "nan", "high")],
)
def test_bad_settings(settings):
    with pytest.raises(ValueError, match="expected a"):
        esfair.Amortized(**settings)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scores": [1, -1]}, "0 or more"),
        ({"scores": [np.inf, 1]}, "finite"),
        ({"ids": None}, "needs ids"),
        ({"ids": [1]}, "ids has 1 rows"),
        ({"ids": [1, 1]}, "ids repeat"),
        ({"ids": [[1], [2]]}, "hashable"),
        ({"ledger": {}}, "expected an esfair.Ledger"),
        ({"rescorer": esfair.Fair(shares={"g": 0.5})}, "Fair keeps no ledger"),
    ],
)
def test_bad_input_charges_nothing(change, message):
    ledger = esfair.Ledger()
    arguments = {"scores": [2, 1], "groups": {"g": [0, 1]}, "rescorer": esfair.Amortized()}
    with pytest.raises((ValueError, TypeError), match=message):
        esfair.rerank(**arguments | {"ids": [1, 2], "ledger": ledger} | change)
    assert len(ledger) == 0


@pytest.mark.parametrize("level", ["item", "group"])
@pytest.mark.parametrize("detailed", [False, True])
def test_only_full_diagnostics_tell_whose_hit_was_served(level, detailed):
    rescorer = esfair.Amortized(level=level)

    def figures_after_one_hit(members):
        candidates = Candidates(12, [1.0] * 12, {"g": members})
        history = History(rescorer.entries(candidates, [1.0] * 10, {0: 0}))
        context = Context([1.0] * 10, 10, 10, detailed=detailed, history=history)
        return rescorer.rank(candidates, context).figures

    member, other = map(figures_after_one_hit, ([True, False] * 6, [False, True] * 6))
    assert (member != other) == detailed
