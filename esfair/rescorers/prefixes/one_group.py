"""One group: following the plain order until a limit binds is best for every prefix at once."""

from collections import deque

from esfair.rescorers.base import Membership
from esfair.rescorers.prefixes.limits import Limits


def fill(members: Membership, limits: Limits) -> list[int]:
    inside = deque(index for index, member in enumerate(members) if member)
    outside = deque(index for index, member in enumerate(members) if not member)
    top, count = [], 0
    for floor, ceiling in zip(*limits, strict=True):
        if inside and (
            not outside or count < floor or (count < ceiling and inside[0] < outside[0])
        ):
            top.append(inside.popleft())
            count += 1
        else:
            top.append(outside.popleft())
    return top
