import pytest

from esfair.rescorers.base import Matches
from esfair.rescorers.order import full_order, resolve_window


def test_the_rest_follow_in_plain_order():
    assert full_order([3, 0], 6) == [3, 0, 1, 2, 4, 5]
    assert full_order([], 2) == [0, 1]


@pytest.mark.parametrize(("k", "window", "used"), [(20, None, 100), (300, None, 300), (5, 5, 5)])
def test_window(k, window, used):
    assert resolve_window(k, window) == used


@pytest.mark.parametrize(("k", "window"), [(0, None), (10_001, None), (20, 19), (20, 10_001)])
def test_window_out_of_range(k, window):
    with pytest.raises(ValueError, match="to 10,000"):
        resolve_window(k, window)


@pytest.mark.parametrize(
    ("members", "total", "share"), [(1, 3, 0.33), (1, 8, 0.13), (1, 201, 0), (5, 5, 1), (0, 0, 0)]
)
def test_matching_share(members, total, share):
    assert Matches(total, {"g": members}).share("g") == share
