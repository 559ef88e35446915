"""The label's two parts about groups: the three tests, and diversity."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from esfair.evidence.label.scoring import TOP
from esfair.measures.columns import INSIDE, UNKNOWN, Codes
from esfair.measures.rank_tests import pairwise_test, proportion_test
from esfair.measures.ranked_fairness import fair_p_value

ALPHA = 0.05
_DEEPEST_TEST = 100
_SMALL_SIDE = 10


@dataclass(frozen=True)
class Tests:
    """One group against the other items whose attribute is known. All tests are one-sided."""

    count: int
    members: int
    k: int
    members_in_top: int
    fair_p_value: float
    proportion_z: float | None
    proportion_p_value: float
    pairs_above: int
    pairs: int
    pairwise_p_value: float
    is_pairwise_exact: bool


@dataclass(frozen=True)
class Fairness:
    group: str
    tests: Tests | None  # None if the group, or the rest, is empty
    rejected_by: Sequence[str]
    sentence: str


@dataclass(frozen=True)
class Share:
    group: str
    top: float
    overall: float


@dataclass(frozen=True)
class Diversity:
    attribute: str
    shares: Sequence[Share]
    sentence: str


def fairness(group: str, codes: Codes) -> Fairness:
    inside = codes[codes != UNKNOWN] == INSIDE
    count, members = len(inside), int(inside.sum())
    k = max(min(math.ceil(count / 2), _DEEPEST_TEST), 1)
    proportion, pairwise = proportion_test(inside, k), pairwise_test(inside)
    if proportion is None or pairwise is None:
        side = "outside" if members else "in"
        return Fairness(group, None, [], f"No item is known to be {side} {group}: nothing to test.")
    tests = Tests(
        count=count,
        members=members,
        k=k,
        members_in_top=int(inside[:k].sum()),
        fair_p_value=fair_p_value(inside[:k], members / count),
        proportion_z=proportion.z,
        proportion_p_value=proportion.p_value,
        pairs_above=pairwise.above,
        pairs=pairwise.pairs,
        pairwise_p_value=pairwise.p_value,
        is_pairwise_exact=pairwise.is_exact,
    )
    p_values = {
        "FA*IR": tests.fair_p_value,
        "proportion": proportion.p_value,
        "pairwise": pairwise.p_value,
    }
    rejected_by = [name for name, p_value in p_values.items() if p_value <= ALPHA]
    sentence = (
        f"The group {group} has {members:,} of {count:,} items and {tests.members_in_top} of the "
        f"top {k}, and is the higher in {pairwise.above / pairwise.pairs:.0%} of pairs with "
        f"other items. {_finding(rejected_by)}"
    )
    if unknown := len(codes) - count:
        sentence += f" Left out as unknown: {unknown:,}."
    if min(members, count - members) < _SMALL_SIDE:
        sentence += f" With fewer than {_SMALL_SIDE} items on one side, the tests are rough."
    return Fairness(group, tests, rejected_by, sentence)


def diversity(attribute: str, groups: Mapping[str, Codes]) -> Diversity:
    """Shares are of all items. An item may be in several groups, or in none."""
    shares = [
        Share(name, float(np.mean(codes[:TOP] == INSIDE)), float(np.mean(codes == INSIDE)))
        for name, codes in groups.items()
    ]
    top = min(TOP, *map(len, groups.values()))
    widest = min(shares, key=lambda share: share.top - share.overall)
    sentence = f"No share is smaller in the top {top} than overall."
    if widest.top < widest.overall:
        sentence = (
            f"The widest shortfall is for {widest.group}, with {widest.top:.0%} of the top {top} "
            f"and {widest.overall:.0%} of all items."
        )
    if absent := [share.group for share in shares if share.overall and not share.top]:
        sentence += f" Absent from the top {top}: {', '.join(absent)}."
    return Diversity(attribute, shares, sentence)


def _finding(rejected_by: Sequence[str]) -> str:
    if not rejected_by:
        return "No test finds it placed lower than chance would explain, which certifies nothing."
    if len(rejected_by) == 1:
        subject = f"The {rejected_by[0]} test finds"
    else:
        subject = f"The {', '.join(rejected_by[:-1])} and {rejected_by[-1]} tests find"
    return f"{subject} it placed lower than chance would explain."
