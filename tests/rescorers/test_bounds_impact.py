"""`impact_ratio` on generated searches, in which members score lower than everyone else."""

import pickle
import random
from collections import Counter

import pytest

from esfair import Bounds, rerank
from esfair.measures import attention_weights
from esfair.rescorers.base import Candidates, Context, Matches
from esfair.rescorers.prefixes.solve import best_order

K, WINDOW = 20, 100
ONE_GROUP = Bounds(impact_ratio=0.8, groups=["g"])


def context(matches, seed=0, wanted=K):
    return Context(attention_weights("log", K), wanted, wanted, seed, matches)


def ratio(selected_members, selected, members, total):
    return (selected_members / members) / ((selected - selected_members) / (total - members))


def late_members(labels):
    """A window whose first half is in no group."""
    tail = [labels[n % len(labels)] for n in range(WINDOW // 2)]
    hits = [""] * (WINDOW // 2) + tail
    return Candidates(WINDOW, None, {g: [g in hit for hit in hits] for g in "".join(labels)})


def expected_count(placement, members, depth):
    return sum(chance * sum(members[i] for i in top[:depth]) for chance, top in placement.lottery)


def test_a_group_owed_less_than_a_place_reaches_the_ratio_over_many_searches():
    rng, floors = random.Random(0), Bounds(min_shares={"g": "matching"})
    selected, members, total, searches = Counter(), 0, 0, 4000
    for seed in range(searches):
        count = rng.randint(100, 140)
        inside = set(rng.sample(range(K, WINDOW), rng.randint(2, 4)))
        window = Candidates(WINDOW, None, {"g": [n in inside for n in range(WINDOW)]})
        asked = context(Matches(count, {"g": len(inside)}), seed)
        members, total = members + len(inside), total + count
        for name, rescorer in {"impact": ONE_GROUP, "floors": floors}.items():
            top = rescorer.rank(window, asked).top
            for depth in (10, K):
                selected[name, depth] += len(inside.intersection(top[:depth]))
    for depth in (10, K):
        assert 0.8 <= ratio(selected["impact", depth], searches * depth, members, total) < 1
        assert ratio(selected["floors", depth], searches * depth, members, total) < 0.5


@pytest.mark.parametrize("members", [1, 7, 30, 333, 900])
def test_every_prefix_is_owed_the_ratio_on_average(members):
    window = late_members(["g"])
    placement = ONE_GROUP.rank(window, context(Matches(1000, {"g": members})))
    for depth in range(1, K + 1):
        count = expected_count(placement, window.groups["g"], depth)
        assert ratio(count, depth, members, 1000) >= 0.84 - 1e-9
        assert ratio(count - 1 / 256, depth, members, 1000) < 0.84


@pytest.mark.parametrize(
    ("labels", "members"),
    [
        ("ab", {"a": 600, "b": 300}),
        ("abcd", {"a": 20, "b": 300, "c": 250, "d": 330}),
        (["a", "b", "ab"], {"a": 700, "b": 600}),
    ],
)
def test_several_groups_each_reach_the_ratio_and_every_draw_fits(labels, members):
    rescorer, window = Bounds(impact_ratio=0.8, groups=list(members)), late_members(labels)
    matches = Matches(1000, members)
    placement = rescorer.rank(window, context(matches))
    placement.lottery = list(placement.lottery)
    for group, count in members.items():
        for depth in (10, K):
            selected = expected_count(placement, window.groups[group], depth)
            assert ratio(selected, depth, count, 1000) >= 0.8
    assert all(rescorer.rank(window, context(matches, seed)).satisfied for seed in range(30))


def test_seeds_draw_the_lottery_and_pages_share_a_draw():
    window, matches, seeds = late_members(["g"]), Matches(1000, {"g": 30}), 3000
    drawn, chances = Counter(), Counter()
    for seed in range(seeds):
        placement = ONE_GROUP.rank(window, context(matches, seed))
        assert ONE_GROUP.rank(window, context(matches, seed, wanted=7)).top == placement.top[:7]
        drawn[tuple(placement.top)] += 1 / seeds
    for chance, top in placement.lottery:
        chances[tuple(top)] += chance
    assert drawn == pytest.approx(chances, abs=0.025)


def test_the_library_counts_matches_beyond_the_window_and_reports_a_window_without_members():
    members = [None] * 50 + [False] * 50 + [True] * 100
    ranking = rerank(range(200, 0, -1), {"g": members}, Bounds(impact_ratio=0.8), window=100)
    assert ranking.order == list(range(200))
    assert not ranking.satisfied
    assert ranking.groups["g"]["shortfall"] == ranking.groups["g"]["required"] in (9, 10)


@pytest.mark.parametrize("members", [[], [True] * 30, [False] * 30])
def test_nobody_to_compare_constrains_nothing(members):
    ranking = rerank(range(len(members), 0, -1), {"g": members}, ONE_GROUP)
    assert ranking.satisfied_before
    assert ranking.order == list(range(len(members)))


def test_the_library_solves_the_other_draws_only_for_the_exposure(monkeypatch):
    solves = []
    monkeypatch.setattr(
        "esfair.rescorers.bounds.best_order", lambda *given: solves.append(1) or best_order(*given)
    )
    ranking = rerank(range(100, 0, -1), {"g": [False] * 70 + [True] * 30}, ONE_GROUP)
    assert len(solves) == 1
    copy = pickle.loads(pickle.dumps(ranking))
    assert len(solves) > K
    assert copy.exposure.tolist() == ranking.exposure.tolist()
    assert copy.exposure.sum() == pytest.approx(sum(attention_weights("log", K)))
