import math
from decimal import Decimal

import numpy as np
import pytest

from esfair import Exposure, Fair, measures, rerank

FAIR = Fair(shares={"g": 0.8}, alpha=0.3)  # the table for k = 3 is 1, 1, 2
SCORES = [1, 5, 3, 3, 4, 2]
MEMBERS = [True, False, None, False, False, True]
ORDER = [5, 1, 0, 4, 2, 3]


class NotAvailable:
    """Behaves as pandas' NA does."""

    def __ne__(self, other):
        return self

    def __bool__(self):
        raise TypeError("ambiguous")


class FrameColumn:
    """Like a data frame's column: it converts to an array, and its labels are not positions."""

    def __init__(self, values):
        self.values = np.array(values)

    def __array__(self, dtype=None, copy=None):
        return self.values

    def __getitem__(self, label):
        raise KeyError(label)


def test_unsorted_scores_with_a_tie():
    ranking = rerank(SCORES, {"g": MEMBERS, "h": [None] * 6}, FAIR, k=3, attention=[4, 2, 1])
    assert ranking.order == ORDER
    assert (ranking.satisfied, ranking.satisfied_before) == (True, False)
    assert ranking.exposure.tolist() == [1, 2, 0, 0, 0, 4]
    second = 1 / math.log2(3)
    assert ranking.ndcg == pytest.approx((2 + 5 * second + 0.5) / (5 + 4 * second + 1.5))
    assert ranking.groups == {
        "g": {"target": 0.8, "required": 2, "before": 0, "after": 2, "unknown": 0},
        "h": {"before": 0, "after": 0, "unknown": 3},
    }


@pytest.mark.parametrize(
    "members",
    [
        tuple(MEMBERS),
        [1, 0, math.nan, 0, 0, 1],
        [np.True_, np.False_, np.float32("nan"), False, 0.0, 1],
        np.array([1, 0, np.nan, 0, 0, 1]),
        np.ma.masked_array([1, 0, 1, 0, 0, 1], [0, 0, 1, 0, 0, 0], dtype=bool),
        FrameColumn([True, False, NotAvailable(), False, False, True]),
    ],
)
def test_ways_to_say_unknown(members):
    assert rerank(SCORES, {"g": members}, FAIR, k=6).groups["g"]["unknown"] == 1
    assert rerank(SCORES, {"g": members}, FAIR, k=3).order == ORDER


@pytest.mark.parametrize(
    "scores",
    [np.array(SCORES, dtype=np.uint8), FrameColumn(SCORES), tuple(map(Decimal, SCORES))],
)
def test_kinds_of_scores(scores):
    assert rerank(scores, {"g": MEMBERS}, FAIR, k=3).order == ORDER


def test_the_default_window_is_everything():
    scores, groups = range(500, 0, -1), {"g": np.arange(500) >= 498}
    assert rerank(scores, groups, FAIR, k=3).order[:4] == [498, 0, 499, 1]
    narrow = rerank(scores, groups, FAIR, k=3, window=100)
    assert (narrow.order, narrow.satisfied) == (list(range(500)), False)


def test_matching_is_the_share_of_the_whole_input():
    ranking = rerank(SCORES, {"g": MEMBERS}, Fair(shares={"g": "matching"}), k=2, window=2)
    assert ranking.groups["g"]["target"] == 0.33


def test_exposure_is_the_average_over_seeds():
    rescorer = Exposure(constraint="demographic_parity")
    rankings = [rerank(SCORES, {"g": MEMBERS}, rescorer, seed=seed) for seed in range(1000)]
    weights = np.array(measures.attention_weights("log", 6))
    served = np.mean([weights[np.argsort(ranking.order)] for ranking in rankings], axis=0)
    assert served == pytest.approx(rankings[0].exposure, abs=0.02)
    assert measures.demographic_parity_ratio(rankings[0].exposure, MEMBERS) == pytest.approx(1)


@pytest.mark.parametrize("rescorer", [FAIR, Exposure(constraint="disparate_impact")])
def test_nothing_to_rank(rescorer):
    ranking = rerank([], {"g": []}, rescorer)
    assert (ranking.order, ranking.satisfied, ranking.ndcg) == ([], True, None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"groups": {"g": ["f", "m"]}}, "group 'g' has 'f' in row 0"),
        ({"groups": {"g": np.array(["1", "0"])}}, "group 'g' has '1' in row 0"),
        ({"groups": {"g": [0, 2]}}, "has 2 in row 1"),
        ({"groups": {"g": np.array([0, 0.5])}}, "has 0.5 in row 1"),
        ({"groups": {"g": [[1], [0]]}}, "one True, False or None in each row"),
        ({"groups": {"g": [True]}}, "group 'g' has 1 rows, expected 2"),
        ({"groups": {"h": [0, 1]}}, "names the group 'g', but groups has only 'h'"),
        ({"groups": [0, 1]}, "must map names to columns"),
        ({"scores": [1, math.nan]}, "row 1 is missing or NaN"),
        ({"scores": [NotAvailable(), 1]}, "row 0 is missing or NaN"),
        ({"scores": [1, "2"]}, "has '2' in row 1, expected a number"),
        ({"scores": np.ones((2, 2))}, "must be one column"),
        ({"k": 0}, "got k=0"),
        ({"k": 10_001}, "got k=10001"),
        ({"window": 5}, "got window=5, expected a whole number, 20 or more"),
        ({"seed": -1}, "got seed=-1"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        rerank(**{"scores": [2, 1], "groups": {"g": [0, 1]}, "rescorer": FAIR} | change)


def test_a_rescorers_name_is_not_a_rescorer():
    with pytest.raises(TypeError, match="expected a rescorer"):
        rerank([1], {"g": [True]}, "fair")
