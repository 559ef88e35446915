import csv
import json
import random
from itertools import product

import numpy as np
import pytest

from esfair import Fair, rerank
from esfair.measures import attention_weights
from esfair.measures.multinomial import cached_test
from esfair.rescorers.base import Candidates, Context, Matches

PAIR = Fair(shares={"a": 0.3, "b": 0.3})


def rank(rescorer, hits, k, wanted=None, depth=None, complete=True, **context):
    """Each hit is the letters of its groups, or ? if they are unknown."""
    groups = {g: [None if hit == "?" else g in hit for hit in hits] for g in rescorer.shares}
    wanted = wanted or k
    return rescorer.rank(
        Candidates(len(hits), None, groups, complete),
        Context((1.0,) * k, wanted, depth or wanted, **context),
    )


def passes(rescorer, hits, k):
    test = cached_test(k, tuple(rescorer.shares.values()), rescorer.alpha, rescorer.adjust)
    counts = [tuple(hits[:i].count(g) for g in rescorer.shares) for i in range(len(hits) + 1)]
    return all(test.cdf(x)[i] > test.limit for i, x in enumerate(counts))


def random_cases(count):
    rng = random.Random(0)
    for _ in range(count):
        shares = rng.choice([(0.3, 0.3), (0.1, 0.6), (0.3, 0.2, 0.4), (0.16,) * 4])
        rescorer = Fair(shares=dict(zip("abcd", shares, strict=False)), adjust=rng.random() < 0.7)
        weights = [rng.random() ** 2 for _ in range(4)] + [1, 0.1]
        yield (
            rng,
            rescorer,
            rng.choices("abcd-?", weights, k=rng.randint(0, 40)),
            rng.randint(1, 18),
        )


@pytest.mark.parametrize("adjust", [True, False])
def test_every_plain_order_that_passes_is_kept_and_every_other_is_mended(adjust):
    rescorer = Fair(shares={"a": 0.3, "b": 0.4}, adjust=adjust)
    for start in product("ab-", repeat=7):
        hits = [*start, *"ab" * 7]
        placement = rank(rescorer, hits, 7)
        assert placement.satisfied_before == passes(rescorer, start, 7)
        assert placement.satisfied_before == (placement.top == list(range(7)))
        assert placement.satisfied
        assert passes(rescorer, [hits[index] for index in placement.top], 7)


def test_the_verdict_is_the_test_and_groups_keep_their_order():
    outcomes = set()
    for _, rescorer, hits, k in random_cases(600):
        placement = rank(rescorer, hits, k, detailed=True)
        top = placement.top
        assert len(set(top)) == len(top) == min(k, len(hits))
        assert placement.satisfied == passes(rescorer, [hits[index] for index in top], k)
        assert placement.satisfied != any("shortfall" in f for f in placement.figures.values())
        for kind in set(hits):
            placed = [index for index in top if hits[index] == kind]
            assert placed == [i for i, hit in enumerate(hits) if hit == kind][: len(placed)]
        report = [placement.figures, placement.details]
        assert json.loads(json.dumps(report, allow_nan=False)) == report
        outcomes.add((placement.satisfied_before, placement.satisfied))
    assert outcomes == {(True, True), (False, True), (False, False)}


def test_a_prefix_gives_the_windows_answer_or_none_when_it_cannot():
    for rng, rescorer, hits, k in random_cases(1000):
        wanted, seen = rng.randint(1, k), rng.randint(0, len(hits))
        asked = {"k": k, "wanted": wanted, "depth": rng.randint(1, wanted), "detailed": True}
        whole = rank(rescorer, hits, **asked)
        assert whole.top == rank(rescorer, hits, k).top[:wanted]
        with_plenty = rank(rescorer, [*hits[:seen], *"abcd" * k], **asked)
        enough = max(with_plenty.top) < seen
        assert rank(rescorer, hits[:seen], complete=False, **asked) == (whole if enough else None)


def test_groups_that_fall_due_together_are_lifted_early():
    # An unprotected first hit passes, but then no second hit can.
    rescorer = Fair(shares=dict.fromkeys("abcde", 1 / 6), adjust=False)
    assert passes(rescorer, "-", 10)
    assert not any(passes(rescorer, ["-", hit], 10) for hit in "abcde-")
    placement = rank(rescorer, "-" * 10 + "abcde" * 5, 10)
    assert (placement.top[0], placement.satisfied) == (10, True)


def test_a_test_that_no_order_passes_reports_a_shortfall():
    rescorer = Fair(shares=dict.fromkeys("abc", 0.3), alpha=0.9, adjust=False)
    placement = rank(rescorer, "-" * 6 + "abc" * 6, 6)
    assert (placement.top, placement.satisfied) == ([6, 7, 8, 9, 10, 11], False)
    assert placement.figures["a"]["shortfall"] > 0


def test_an_absent_group_does_not_hand_the_page_to_another():
    hits = "-" * 40 + "a" * 40
    placement = rank(PAIR, hits, 40)
    assert not placement.satisfied
    assert placement.figures["b"]["shortfall"] >= placement.figures["b"]["required"] > 0
    assert 0 < sum(hits[index] == "a" for index in placement.top) <= 12


def test_a_hit_counts_for_the_first_group_that_it_is_in():
    hits = ["-"] * 20 + ["ab"] * 10
    assert rank(PAIR, hits, 20) == rank(PAIR, [hit[0] for hit in hits], 20)
    assert "shortfall" in rank(Fair(shares={"b": 0.3, "a": 0.3}), hits, 20).figures["a"]


@pytest.mark.parametrize(
    ("share", "members", "targets"),
    [
        ("matching", (30, 20), (0.3, 0.2)),
        ("matching", (50, 50), (0.49, 0.49)),
        ("matching", (90, 60), (0.59, 0.39)),
        ("matching", (100, 40), (1.0, 0.4)),
        ("matching", (0, 100), (0.0, 1.0)),
        (0.7, (10, 60), (0.7, 0.29)),
    ],
)
def test_matching_shares_make_room(share, members, targets):
    rescorer, hits = Fair(shares={"a": share, "b": "matching"}), "-" * 20 + "ab" * 20
    placement = rank(
        rescorer, hits, 20, matches=Matches(100, dict(zip("ab", members, strict=True)))
    )
    assert tuple(placement.figures[group]["target"] for group in "ab") == targets
    fixed = {group: p for group, p in zip("ab", targets, strict=True) if 0 < p < 1}
    assert placement.top == (rank(Fair(shares=fixed), hits, 20).top if fixed else list(range(20)))


def test_an_estimated_level_says_so():
    many = Fair(shares=dict.fromkeys("abcdef", 0.1))
    assert rank(many, "a", 20).figures["a"]["alpha_standard_error"] == pytest.approx(0.003)
    assert "alpha_standard_error" not in rank(PAIR, "a", 20).figures["a"]


def test_limits_and_idleness():
    matching = Fair(shares={"a": 0.3, "b": "matching"})
    with pytest.raises(ValueError, match="2 groups takes a k of at most 500, got 501"):
        rank(PAIR, "ab", 501)
    with pytest.raises(ValueError, match="matching shares takes a k of at most 100"):
        matching.prepare(101)
    assert matching.is_slow(20, 100, 2)
    assert not PAIR.is_slow(20, 100, 2)
    assert "no hit from a or b" in Fair(shares={"a": 0.05, "b": 0.05}).why_idle(10)
    assert PAIR.why_idle(10) is None


def exposure_gains(path, column, k, shares, **settings):
    """Each group's change in attention, the unprotected first, and the loss of NDCG."""
    with path.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    scores = np.array([float(row["score"]) for row in rows])
    codes = np.array([int(row[column]) for row in rows])
    targets = {str(code): share for code, share in enumerate(shares, start=1)}
    groups = {name: codes == int(name) for name in targets}
    ranking = rerank(scores, groups, Fair(shares=targets, **settings), k=k)
    assert ranking.satisfied
    plain = codes[np.argsort(-scores, kind="stable")[:k]]
    before = np.bincount(plain, attention_weights("log", k), len(shares) + 1)
    return np.bincount(codes, ranking.exposure) - before, 1 - ranking.ndcg


# The figures below are those of Zehlike et al., "Fair Top-k Ranking with multiple protected
# groups", in the manuscript in their Multinomial_FA-IR repository.
@pytest.mark.parametrize(
    ("column", "k", "shares", "gains", "loss", "tolerance"),
    [
        ("group_age", 500, (0.333, 0.333), (-13.53, -7.34, 20.87), 0.0580, 1.3),
        ("group_age", 500, (0.573, 0.218), (-22.06, 7.95, 14.11), 0.0354, 0.8),
        ("group_worst_three", 300, (0.25,) * 3, (-30.72, 10.30, 10.18, 10.25), 0.1808, 0.2),
        ("group_worst_three", 300, (0.028, 0.012, 0.134), (-5.33, 0.84, 0.41, 4.08), 0.018, 0.02),
    ],
)
def test_published_compas_figures(shared_data, column, k, shares, gains, loss, tolerance):
    ours, our_loss = exposure_gains(shared_data / "compas_multinomial.csv", column, k, shares)
    assert ours == pytest.approx(gains, abs=tolerance)
    assert our_loss == pytest.approx(loss, abs=0.0015)


def test_german_credit_is_moved_less_than_published(shared_data):
    data = (shared_data / "german_credit_multinomial.csv", "group", 50)
    adjusted, loss = exposure_gains(*data, (0.166,) * 5)
    unadjusted, unadjusted_loss = exposure_gains(*data, (0.166,) * 5, adjust=False)
    assert unadjusted[0] < -4.46 < adjusted[0] < 0
    assert unadjusted_loss > 0.1685 > loss
    # At parity the plain order passes, where the authors report a loss of 0.0185.
    gains, loss = exposure_gains(*data, (0.217, 0.063, 0.044, 0.032, 0.061))
    assert [*gains, loss] == pytest.approx([0] * 7)
