import math

import pytest

from esfair.measures import ndcg


def test_gain_is_linear_and_discount_is_log2():
    second = 1 / math.log2(3)
    assert ndcg([4, 2, 1], [2, 0, 1], 2) == pytest.approx((1 + 4 * second) / (4 + 2 * second))


def test_the_plain_order_loses_nothing_at_any_depth():
    assert ndcg([4, 2, 1], [0, 1, 2], 10) == 1


def test_only_the_scores_it_needs_are_read():
    assert ndcg([2, None, 1], [2, 1, 0], 1) == 0.5


@pytest.mark.parametrize("scores", [[0, 0], [1, -1], [math.inf, 1], [1, math.nan]])
def test_undefined(scores):
    assert ndcg(scores, [1, 0], 2) is None


def test_nothing_ranked():
    assert ndcg([], [], 10) is None


def test_scores_may_come_in_any_order():
    assert ndcg([1, 4, 2], [0, 1, 2], 2) == ndcg([4, 2, 1], [2, 0, 1], 2)
    with pytest.raises(ValueError, match="one of the 3 items"):
        ndcg([1, 4, 2], [3], 1)
