"""FA*IR (Zehlike et al., CIKM 2017): enough of a group in every prefix of the top k."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from pydantic import field_validator

from esfair.measures.multinomial import MultinomialTest, cached_test
from esfair.measures.ranked_fairness import cached_table, fair_p_value, first_unmet
from esfair.rescorers.base import (
    Candidates,
    Context,
    Figures,
    Matches,
    Membership,
    Placement,
    Rescorer,
)
from esfair.rescorers.multinomial import MOST_GROUPS, check_size, place, resolve_shares
from esfair.rescorers.settings import as_number
from esfair.rescorers.shares import MATCHING, Share

_LARGEST_QUICK_TABLE = 100
_LARGEST_QUICK_JOINT_TEST = 80  # groups times k


class Fair(Rescorer):
    """Lift a protected hit wherever a prefix would otherwise fail the FA*IR test.

    `shares` maps each group to its target share, or to `"matching"`. Several groups are tested
    jointly, and a hit counts for the first that it is in. `alpha` is the test's significance,
    which holds for all k prefixes together if `adjust` is true.
    """

    name: ClassVar[str] = "fair"
    needs_scores: ClassVar[bool] = False
    needs_window: ClassVar[bool] = False

    shares: dict[str, Share]
    alpha: float = 0.1
    adjust: bool = True

    @field_validator("shares", mode="before")
    @classmethod
    def _some_groups(cls, shares: object) -> object:
        if not isinstance(shares, Mapping) or not shares:
            raise ValueError("expected a group and its share, such as {women: 0.4}")
        if len(shares) > MOST_GROUPS:
            raise ValueError(f"got {len(shares)} groups, expected at most {MOST_GROUPS}")
        return shares

    @field_validator("shares")
    @classmethod
    def _leave_a_remainder(cls, shares: dict[str, Share]) -> dict[str, Share]:
        total = sum(share for share in shares.values() if not isinstance(share, str))
        if len(shares) > 1 and round(total, 9) >= 1:
            raise ValueError(
                f"the shares add up to {total:g}, expected less than 1: "
                "lower them, or leave out the group that needs no lift"
            )
        return shares

    @field_validator("alpha", mode="before")
    @classmethod
    def _significance(cls, value: object) -> float:
        alpha = as_number(value)
        if not 0 < alpha < 1:
            raise ValueError(f"got {value}, expected a number above 0 and below 1, such as 0.1")
        return alpha

    def rank(self, candidates: Candidates, context: Context) -> Placement | None:
        if candidates.count < context.wanted and not candidates.complete:
            return None
        if len(self.shares) > 1:
            return self._rank_jointly(candidates, context)
        group, share = self._only_target(context.matches)
        table = self._table(context.k, share)
        members = candidates.groups[group]
        minimums = table[: min(context.wanted, candidates.count)]

        unmet_before = first_unmet(members, minimums)
        if unmet_before is None:
            top, unmet = list(range(len(minimums))), None
        else:
            top, unmet = _fill(members, minimums)
        if unmet is not None and not candidates.complete:
            return None

        depth = min(context.depth, len(top))
        required = table[depth - 1] if depth else 0
        figures: Figures = {"target": share, "required": required}
        satisfied = unmet is None or unmet > depth
        if not satisfied:
            figures["shortfall"] = required - sum(1 for index in top[:depth] if members[index])
        placement = Placement(
            top, satisfied, unmet_before is None or unmet_before > depth, {group: figures}
        )
        if context.detailed:
            placement.details[group] = _details(members, top[:depth], share, table)
        return placement

    def named_groups(self) -> tuple[str, ...]:
        return tuple(self.shares)

    def least_shares(self) -> Mapping[str, Share]:
        return self.shares

    def minimums(self, context: Context) -> Mapping[str, Sequence[int]]:
        if len(self.shares) == 1:
            group, share = self._only_target(context.matches)
            return {group: self._table(context.k, share)}
        tested = _testable(resolve_shares(self.shares, context.matches))
        floors = self._joint_test(context.k, tuple(tested.values())).floors
        return dict.fromkeys(self.shares, (0,) * context.k) | dict(zip(tested, floors, strict=True))

    def matching_groups(self) -> tuple[str, ...]:
        return tuple(group for group, share in self.shares.items() if share == MATCHING)

    def check_k(self, k: int) -> None:
        if len(self.shares) > 1:
            check_size(len(self.shares), k, MATCHING in self.shares.values())

    def prepare(self, k: int) -> None:
        self.check_k(k)
        self.why_idle(k)  # builds whatever does not depend on a search

    def is_slow(self, k: int, window: int, group_count: int) -> bool:
        has_matching = MATCHING in self.shares.values()
        if len(self.shares) > 1:
            return has_matching or len(self.shares) * k > _LARGEST_QUICK_JOINT_TEST
        return has_matching and k > _LARGEST_QUICK_TABLE

    def why_idle(self, k: int) -> str | None:
        shares = tuple(share for share in self.shares.values() if not isinstance(share, str))
        if len(shares) < len(self.shares):
            return None
        if len(shares) > 1:
            rejects = self._joint_test(k, shares).first_unmet([None] * k)
        else:
            rejects = self._table(k, shares[0])[-1]
        if rejects:
            return None
        return (
            f"With a share of {' and '.join(f'{share:g}' for share in shares)} and alpha "
            f"{self.alpha:g}, a top {k} with no hit from {' or '.join(self.shares)} passes the "
            "test, so no hit can move: raise k, the share or alpha."
        )

    def _only_target(self, matches: Matches) -> tuple[str, float]:
        [(group, share)] = self.shares.items()
        return group, matches.share(group) if isinstance(share, str) else share

    def _rank_jointly(self, candidates: Candidates, context: Context) -> Placement | None:
        targets = resolve_shares(self.shares, context.matches)
        tested = _testable(targets)
        test = self._joint_test(context.k, tuple(tested.values()))
        placement = place(test, list(tested), candidates, context)
        if placement:
            for group, share in targets.items():
                placement.figures.setdefault(group, {"target": share, "required": 0})
        return placement

    def _joint_test(self, k: int, shares: tuple[float, ...]) -> MultinomialTest:
        self.check_k(k)
        return cached_test(k, shares, self.alpha, self.adjust)

    def _table(self, k: int, share: float) -> tuple[int, ...]:
        # A matching share of 0 or 1 leaves nobody to lift, or nobody to lift them over.
        return cached_table(k, share, self.alpha, self.adjust) if 0 < share < 1 else (0,) * k


def _testable(targets: Mapping[str, float]) -> dict[str, float]:
    return {group: share for group, share in targets.items() if 0 < share < 1}


def _fill(members: Membership, minimums: Sequence[int]) -> tuple[list[int], int | None]:
    """The filled positions, and the first of them, from 1, that was owed a hit and got none."""
    top: list[int] = []
    unmet = None
    protected = 0
    head = 0  # the best candidate not yet placed, once lifted ones are skipped
    scanned = 0  # every protected candidate before this index is placed
    for minimum in minimums:
        if protected < minimum and unmet is None:
            for index in range(max(scanned, head), len(members)):
                if members[index]:
                    top.append(index)
                    protected += 1
                    scanned = index + 1
                    break
            else:
                unmet = len(top) + 1
            if unmet is None:
                continue
        while head < scanned and members[head]:
            head += 1
        if members[head]:
            protected += 1
        top.append(head)
        head += 1
    return top, unmet


def _details(members: Membership, top: list[int], share: float, table: Sequence[int]) -> Figures:
    before, after = members[: len(top)], [members[index] for index in top]
    testable = 0 < share < 1
    return {
        "p_value_before": fair_p_value(before, share, len(table)) if testable else None,
        "p_value_after": fair_p_value(after, share, len(table)) if testable else None,
        "first_unmet_before": first_unmet(before, table),
        "first_unmet_after": first_unmet(after, table),
    }
