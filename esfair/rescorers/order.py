"""The frame around every method: it fills the first k places from a window of the plain order."""

from collections.abc import Sequence

DEFAULT_K = 20
DEFAULT_WINDOW = 100
MAX_WINDOW = 10_000


def resolve_window(k: int, window: int | None) -> int:
    """The window to use with `k`: the one given, once checked, or else the default."""
    if not 1 <= k <= MAX_WINDOW:
        raise ValueError(f"got k={k}, expected a whole number from 1 to {MAX_WINDOW:,}")
    if window is None:
        return max(DEFAULT_WINDOW, k)
    if not k <= window <= MAX_WINDOW:
        raise ValueError(
            f"got window={window}, expected a whole number from k ({k}) to {MAX_WINDOW:,}"
        )
    return window


def full_order(top: Sequence[int], count: int) -> list[int]:
    """`top`, followed by the other indexes below `count` in plain order."""
    placed = set(top)
    reach = max(placed, default=-1) + 1
    return [*top, *[index for index in range(reach) if index not in placed], *range(reach, count)]
