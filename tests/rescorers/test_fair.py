import random
from itertools import accumulate, permutations

import pytest
from pydantic import ValidationError

from esfair import Fair, m_table
from esfair.rescorers.base import Candidates, Context, Matches

HALF = Fair(shares={"g": 0.5})


def rank(rescorer, members, k, wanted=None, depth=None, complete=True, **context):
    wanted = wanted or k
    return rescorer.rank(
        Candidates(len(members), None, {"g": members}, complete),
        Context((1.0,) * k, wanted, depth or wanted, **context),
    )


def passes(members, order, table):
    counts = accumulate(bool(members[index]) for index in order)
    return all(count >= least for count, least in zip(counts, table, strict=False))


def test_worked_example():
    members = [False] * 8 + [True] * 4
    assert rank(HALF, members, 10).top == [0, 1, 2, 3, 8, 4, 5, 9, 6, 10]
    unadjusted = Fair(shares={"g": 0.5}, adjust=False)
    assert rank(unadjusted, members, 10).top == [0, 1, 2, 8, 3, 4, 9, 5, 10, 6]


def test_the_order_is_the_first_passing_permutation():
    rng = random.Random(0)
    for _ in range(200):
        members = rng.choices([True, False, None], k=7)
        k, share = rng.randint(1, 6), rng.choice([0.5, 0.7, 0.9])
        table = m_table(k, share, 0.3)
        best = next((o for o in permutations(range(7), k) if passes(members, o, table)), None)
        placement = rank(Fair(shares={"g": share}, alpha=0.3), members, k)
        assert placement.satisfied == (best is not None)
        assert placement.satisfied_before == passes(members, range(k), table)
        assert best is None or placement.top == list(best)


def test_a_prefix_gives_the_windows_answer_or_none_when_it_cannot():
    rng = random.Random(1)
    for _ in range(1500):
        k = rng.randint(1, 25)
        members = rng.choices([True, False, None], [rng.random(), 1, 0.2], k=rng.randint(1, 40))
        wanted, seen = rng.randint(1, k), rng.randint(0, len(members))
        share = rng.choice([0.3, 0.5, 0.8])
        asked = {"k": k, "wanted": wanted, "depth": rng.randint(1, wanted), "detailed": True}
        rescorer = Fair(shares={"g": share})
        whole = rank(rescorer, members, **asked)
        enough = seen >= wanted and members[:seen].count(True) >= m_table(k, share)[wanted - 1]
        partial = rank(rescorer, members[:seen], complete=False, **asked)
        assert partial == (whole if enough else None)
        assert whole.top == rank(rescorer, members, k).top[:wanted]


def test_a_shortfall_is_reported_only_at_the_depth_it_reaches():
    members = [False] * 11 + [True]
    deep = rank(HALF, members, 10, detailed=True)
    assert deep.top == [0, 1, 2, 3, 11, 4, 5, 6, 7, 8]
    assert deep.figures == {"g": {"target": 0.5, "required": 3, "shortfall": 2}}
    assert deep.details["g"]["first_unmet_before"] == 5
    assert deep.details["g"]["first_unmet_after"] == 8
    assert deep.details["g"]["p_value_before"] == pytest.approx(0.5**10)
    shallow = rank(HALF, members, 10, depth=7)
    assert shallow.satisfied
    assert (shallow.figures, shallow.details) == ({"g": {"target": 0.5, "required": 1}}, {})


@pytest.mark.parametrize(("share", "required"), [(0.0, 0), (0.5, 3), (1.0, 0)])
def test_matching(share, required):
    rescorer = Fair(shares={"g": "matching"})
    members = [False] * 10 + [True] * 10
    placement = rank(
        rescorer, members, 10, matches=Matches(2, {"g": int(2 * share)}), detailed=True
    )
    assert placement.figures == {"g": {"target": share, "required": required}}
    assert sum(index >= 10 for index in placement.top) == required
    assert rescorer.matching_groups() == ("g",)


def test_only_long_tables_made_on_demand_are_slow():
    matching = Fair(shares={"g": "matching"})
    assert matching.is_slow(1000, 1000, 1)
    assert not matching.is_slow(20, 1000, 1)
    assert not HALF.is_slow(1000, 1000, 1)


def test_a_table_of_zeros_is_idle():
    assert "raise k" in Fair(shares={"g": 0.1}).why_idle(10)
    assert HALF.why_idle(10) is None


def test_settings_may_be_text():
    assert Fair(shares={"g": "0.5"}, alpha="0.1", adjust="true") == HALF


@pytest.mark.parametrize(
    ("settings", "key", "message"),
    [
        ({"shares": {"g": "40"}}, ("shares", "g"), "0.4 means 40%"),
        ({"shares": {"g": "match"}}, ("shares", "g"), "or matching"),
        ({"shares": {"g": True}}, ("shares", "g"), "above 0 and below 1"),
        ({"shares": "0.4"}, ("shares",), "a group and its share"),
        ({"shares": {}}, ("shares",), "a group and its share"),
        ({"shares": {"g": 0.7, "h": 0.2, "i": 0.1}}, ("shares",), "add up to 1, expected less"),
        ({"shares": dict.fromkeys("abcdefghi", 0.1)}, ("shares",), "at most 8"),
        ({"shares": {"g": 0.2}, "alpha": "5"}, ("alpha",), "such as 0.1"),
    ],
)
def test_one_mistake_gives_one_error(settings, key, message):
    with pytest.raises(ValidationError, match=message) as caught:
        Fair(**settings)
    assert [error["loc"] for error in caught.value.errors()] == [key]
