"""What every registered rescorer promises. A new one needs a line in SETTINGS."""

import json
import random

import pytest

from esfair.measures import attention_weights
from esfair.rescorers.base import Candidates, Context, Matches
from esfair.rescorers.order import full_order
from esfair.rescorers.registry import RESCORERS

# Each lifts the group "g".
SETTINGS = {
    "fair": {"shares": {"g": "0.5"}},
    "exposure": {"constraint": "disparate_impact", "groups": ["g"], "min_ratio": "1.2"},
    "amortized": {"level": "group"},
    "bounds": {"min_shares": {"g": "0.5"}},
    "fair, several groups": {"shares": {"g": "0.4", "h": "0.1"}},
    "bounds, overlapping": {"min_shares": {"g": "0.5"}, "max_shares": {"h": "0.9"}},
    "bounds, impact ratio": {"impact_ratio": "0.8", "groups": ["g"]},
    "amortized, items": {},
    "mmr": {"field": "text"},
    "deltr": {
        "model": {
            "format": "esfair-deltr",
            "version": 1,
            "group": {"name": "g", "weight": 1.5},
            "features": [{"field": "_score", "weight": 1, "missing": 0}],
        }
    },
}
CONSTRAINED = [case for case in SETTINGS if RESCORERS[case.split(",")[0]].has_constraint]
K = 10


@pytest.fixture(params=[*{**RESCORERS, **SETTINGS}])
def rescorer(request):
    rescorer = RESCORERS[request.param.split(",")[0]].model_validate(SETTINGS[request.param])
    rescorer.prepare(K)
    return rescorer


def windows():
    rng = random.Random(0)
    for count in (0, 1, 2, K - 1, K, K + 1, 50):
        for values in ([True], [False], [None], [False, None], [True, False, False, False, None]):
            for _ in range(8):
                scores = sorted((float(rng.randrange(6)) for _ in range(count)), reverse=True)
                texts = {"text": [["abc"[index % 3]] for index in range(count)]}
                groups = {"g": rng.choices(values, k=count)}
                groups["h"] = [index % 4 == 0 for index in range(count)]
                yield Candidates(count, scores, groups, features=texts)


def context(wanted=K, seed=0):
    matches = Matches(1000, {"g": 450})
    return Context(attention_weights("log", K), wanted, wanted, seed, matches, detailed=True)


def test_the_order_is_a_permutation(rescorer):
    for window in windows():
        top = rescorer.rank(window, context()).top
        assert len(top) == min(K, window.count)
        assert sorted(full_order(top, window.count)) == list(range(window.count))


def test_a_seed_gives_one_order_however_much_is_wanted(rescorer):
    for seed, window in enumerate(windows()):
        placement = rescorer.rank(window, context(seed=seed))
        assert rescorer.rank(window, context(seed=seed)) == placement
        assert rescorer.rank(window, context(4, seed)).top == placement.top[:4]


@pytest.mark.parametrize("rescorer", CONSTRAINED, indirect=True)
def test_the_constraint_is_met_or_the_shortfall_reported(rescorer):
    outcomes = set()
    for window in windows():
        placement = rescorer.rank(window, context())
        assert placement.satisfied == ("shortfall" not in placement.figures["g"])
        assert placement.satisfied or placement.figures["g"]["shortfall"] > 0
        outcomes.add((placement.satisfied_before, placement.satisfied))
    assert outcomes >= {(True, True), (False, True)}
    assert (True, False) not in outcomes


@pytest.mark.parametrize("rescorer", CONSTRAINED, indirect=True)
def test_nothing_moves_without_need_or_without_a_member(rescorer):
    for window in windows():
        placement = rescorer.rank(window, context())
        if placement.satisfied_before or not any(window.groups["g"]):
            assert placement.top == list(range(min(K, window.count)))


def test_figures_are_plain_json(rescorer):
    for window in windows():
        placement = rescorer.rank(window, context())
        report = [placement.top, placement.satisfied, placement.figures, placement.details]
        assert json.loads(json.dumps(report, allow_nan=False)) == report


def test_random_rescorers_show_their_lottery(rescorer):
    for window in windows():
        placement = rescorer.rank(window, context())
        assert bool(placement.lottery) == rescorer.is_random
        if placement.lottery:
            assert sum(chance for chance, _ in placement.lottery) == pytest.approx(1)
            assert placement.top in [top for _, top in placement.lottery]


def test_the_settings_name_their_groups_and_can_move_a_hit(rescorer):
    assert rescorer.named_groups()[:1] == (() if rescorer.name in ("mmr", "amortized") else ("g",))
    assert rescorer.why_idle(K) is None
