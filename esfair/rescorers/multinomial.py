"""FA*IR for several groups: the plain order, with a lift wherever the joint test needs one."""

import math
from collections.abc import Mapping, Sequence
from itertools import compress

from esfair.measures.multinomial import (
    Label,
    MultinomialTest,
    can_go_on,
    neediest,
    with_one_more,
)
from esfair.rescorers.base import Candidates, Context, Figures, Matches, Placement

MOST_GROUPS = 8
# Limits on groups times k. Matching shares can need a new test for every search.
_LARGEST_TEST = 1000
_LARGEST_MATCHING_TEST = 200
_MOST_PERCENT = 99  # the test needs some chance of a hit from no group


def check_size(group_count: int, k: int, has_matching: bool) -> None:
    limit = _LARGEST_MATCHING_TEST if has_matching else _LARGEST_TEST
    if group_count * k > limit:
        raise ValueError(
            f"FA*IR with {group_count} groups{' and matching shares' if has_matching else ''} "
            f"takes a k of at most {limit // group_count}, got {k}: lower k or name fewer groups"
        )


def resolve_shares(shares: Mapping[str, float | str], matches: Matches) -> dict[str, float]:
    """Each group's target. Matching shares shrink in proportion if they leave nothing over."""
    targets = {g: matches.share(g) if isinstance(s, str) else s for g, s in shares.items()}
    percents = {
        group: round(100 * targets[group])
        for group, share in shares.items()
        if isinstance(share, str) and targets[group] < 1
    }
    fixed = sum(share for share in shares.values() if not isinstance(share, str))
    room = max(math.floor(round(_MOST_PERCENT - 100 * fixed, 6)), 0)
    if (total := sum(percents.values())) > room:
        targets |= {group: percent * room // total / 100 for group, percent in percents.items()}
    return targets


def place(
    test: MultinomialTest, groups: Sequence[str], candidates: Candidates, context: Context
) -> Placement | None:
    """Rank under `test`, whose shares are those of `groups`."""
    labels = _labels(groups, candidates)
    top = _fill(test, labels, min(context.wanted, candidates.count), candidates.complete)
    if top is None:
        return None
    depth = min(context.depth, len(top))
    before, after = labels[:depth], [labels[index] for index in top[:depth]]
    unmet_before = test.first_unmet(before)
    unmet = unmet_before if after == before else test.first_unmet(after)
    shortfall = test.shortfall(after) if unmet else (0,) * len(groups)

    placement = Placement(top, unmet is None, unmet_before is None, {})
    for group, share, floor, missing in zip(
        groups, test.shares, test.floors, shortfall, strict=True
    ):
        figures: Figures = {"target": share, "required": floor[depth - 1] if depth else 0}
        if missing:
            figures["shortfall"] = missing
        if test.standard_error:
            figures["alpha_standard_error"] = test.standard_error
        placement.figures[group] = figures
        if context.detailed:
            placement.details[group] = {
                "level": test.level,
                "first_unmet_before": unmet_before,
                "first_unmet_after": unmet,
            }
    return placement


def _labels(groups: Sequence[str], candidates: Candidates) -> list[Label]:
    """The first of the groups that each candidate is in."""
    labels: list[Label] = [None] * candidates.count
    for label in reversed(range(len(groups))):
        for index in compress(range(candidates.count), candidates.groups[groups[label]]):
            labels[index] = label
    return labels


def _fill(
    test: MultinomialTest, labels: Sequence[Label], length: int, complete: bool
) -> list[int] | None:
    """The first `length` positions, or None if one is owed to a group with no hit in sight."""
    top: list[int] = []
    waiting, waiting_labels = list(range(len(labels))), list(labels)
    counts = (0,) * len(test.shares)
    has_run_out = False
    while len(top) < length:
        position = len(top) + 1
        label = waiting_labels[0]
        if not can_go_on(test, with_one_more(counts, label), position):
            groups = neediest(test, counts, position)
            # Another group may stand in for the neediest, but only while that can save the test.
            helpful = (
                group
                for group in (() if has_run_out else groups)
                if can_go_on(test, with_one_more(counts, group), position)
            )
            label = next((g for g in helpful if not complete or g in waiting_labels), groups[0])
        counts = with_one_more(counts, label)
        if label in waiting_labels:
            place_in_line = waiting_labels.index(label)
            top.append(waiting.pop(place_in_line))
            del waiting_labels[place_in_line]
        elif complete:
            # The missing hit stays counted, or other groups would be lifted for it without end.
            has_run_out = True
        else:
            return None
    return top
