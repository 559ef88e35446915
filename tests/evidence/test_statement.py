"""The statement says what the policy does, for every rescorer and way of running it."""

import pytest

import esfair
from esfair.evidence.statement import statement_text
from esfair.policy.loader import build_policy
from esfair.rescorers.registry import RESCORERS

GROUPS = {
    "women": {"field": "gender", "values": ["f", "w"]},
    "young": {"field": "age", "gte": 18, "lt": 25},
    "both": {"all": ["women", "young"]},
}
FAIR = {"type": "fair", "shares": {"women": 0.4}}
MODEL = {
    "format": "esfair-deltr",
    "version": 1,
    "group": {"name": "women", "weight": -0.1},
    "features": [{"field": field, "weight": 1, "missing": 0} for field in ("_score", "grade")],
}
PARITY = {"type": "exposure", "constraint": "demographic_parity"}
CASES = [
    (FAIR, ["for “women” is a share of 40%", "We count “young” and “both”"], ["by lot"]),
    (
        {"type": "fair", "shares": {"young": "matching", "women": 0.3}},
        ["for “young” is the same share as among all matches", "first one named", "scaled down"],
        ["This asks for"],
    ),
    (PARITY, ["each of “women”, “young” and “both”", "at least 100%", "by lot"], ["We count"]),
    (PARITY | {"max_ratio": 1.25, "groups": "young"}, ["at most 125%", "moved down"], ["each of"]),
    (PARITY | {"min_ratio": 0}, ["moves no result"], []),
    (
        {"type": "bounds", "min_shares": {"women": 0.333}, "max_shares": {"young": 0.5}},
        ["“women” has at least a share of 33.3% (rounded down", "“young” has at most"],
        ["by lot"],
    ),
    ({"type": "bounds", "impact_ratio": 0.8}, ["80% as likely", "by lot"], ["We count"]),
    ({"type": "amortized"}, ["each result", "90%", "7 days", "We count “women”"], []),
    ({"type": "amortized", "level": "group", "half_life": "1h"}, ["1 hour."], ["We count"]),
    ({"type": "deltr", "model": MODEL}, ["engine's score and “grade”", "“women” lowers"], []),
    ({"type": "mmr", "field": "title", "lambda": 0.7}, ["“title”", "70%", "No share"], []),
]


def statement(rescorer=FAIR, **settings):
    return statement_text(
        build_policy("jobs", {"groups": GROUPS, "rescorer": rescorer, **settings})
    )


def test_every_rescorer_has_a_case():
    assert {rescorer["type"] for rescorer, _, _ in CASES} == set(RESCORERS)


@pytest.mark.parametrize(("rescorer", "said", "unsaid"), CASES)
def test_the_rule_follows_the_settings(rescorer, said, unsaid):
    text = statement(rescorer)
    assert [words for words in [*said, *unsaid] if words in text] == said
    assert "fair" not in text.lower()


def test_the_stated_minimum_is_what_the_worst_list_gets():
    is_woman = [place >= 50 for place in range(100)]
    rescorer = esfair.Fair(shares={"women": 0.4})
    order = esfair.rerank(range(100, 0, -1), {"women": is_woman}, rescorer, k=20).order
    assert f"at least {sum(is_woman[i] for i in order[:20])} of the first 20" in statement()


@pytest.mark.parametrize("settings", [{"mode": "shadow", "rollout": 0.3}, {"rollout": 0}])
def test_a_rule_that_nobody_gets_is_called_a_test(settings):
    text = statement(on_error="reject", **settings)
    assert "That is the order you see" in text
    assert not [words for words in ("We then apply", "of visitors", "an error") if words in text]


@pytest.mark.parametrize(
    ("rescorer", "settings", "words"),
    [
        (FAIR, {"rollout": 0.3}, "about 30% of visitors"),
        (FAIR, {"on_error": "reject"}, "If reordering fails, you get an error"),
        (FAIR, {"sorted": "reorder"}, "also covers results sorted by a field"),
        (PARITY, {"sorted": "reorder"}, "does not cover results sorted by a field"),
        (FAIR, {}, "whose “age” is at least 18 and below 25"),
        (FAIR, {}, "whose “gender” is “f” or “w”"),
    ],
)
def test_other_settings_are_stated(rescorer, settings, words):
    assert words in statement(rescorer, **settings)
