"""Ranking with fairness constraints (Celis et al., ICALP 2018): limits on every prefix."""

from collections.abc import Mapping, Sequence
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from esfair.rescorers.base import Candidates, Context, Figures, Matches, Placement, Rescorer
from esfair.rescorers.lottery import draw
from esfair.rescorers.prefixes.impact import Rounding, owed_share
from esfair.rescorers.prefixes.limits import Limits, limits_of_shares
from esfair.rescorers.prefixes.outcomes import Outcomes
from esfair.rescorers.prefixes.problem import Solution
from esfair.rescorers.prefixes.solve import best_order, load_solvers
from esfair.rescorers.settings import as_number
from esfair.rescorers.shares import MATCHING

_QUICK_K = 500
_SMALLEST_CROWD = 10  # a miss within fewer hits would tell which of them are members


def _parse_bound(value: object) -> float | str:
    if value == MATCHING:
        return MATCHING
    share = as_number(value)
    if not 0 <= share <= 1:
        raise ValueError(
            f"got {value}, expected a share from 0 to 1 (0.4 means 40%), or {MATCHING}"
        )
    return share


Bound = Annotated[float | Literal["matching"], BeforeValidator(_parse_bound)]


class Bounds(Rescorer):
    """The most relevant order with floor(j * min) to ceil(j * max) of a group in every top j.

    `min_shares` and `max_shares` map groups to shares, or to `"matching"`. `impact_ratio` instead
    draws floors under which each of `groups` is selected, on average, at no less than that
    multiple of the rate of all other matches.
    """

    name: ClassVar[str] = "bounds"
    needs_scores: ClassVar[bool] = False

    min_shares: dict[str, Bound] = Field(default_factory=dict)
    max_shares: dict[str, Bound] = Field(default_factory=dict)
    impact_ratio: float | None = None
    groups: tuple[str, ...] | None = None

    @field_validator("min_shares", "max_shares", mode="before")
    @classmethod
    def _shares_by_group(cls, shares: object) -> object:
        if shares is not None and not isinstance(shares, Mapping):
            raise ValueError("expected groups and their shares, such as {women: 0.4}")
        return shares or {}

    @field_validator("impact_ratio", mode="before")
    @classmethod
    def _ratio(cls, value: object) -> float | None:
        if value is None:
            return None
        ratio = as_number(value)
        if not 0 < ratio <= 1:
            raise ValueError(f"got {value}, expected a ratio above 0 and at most 1, such as 0.8")
        return ratio

    @field_validator("groups", mode="before")
    @classmethod
    def _group_names(cls, names: object) -> object:
        return (names,) if isinstance(names, str) else names

    @model_validator(mode="after")
    def _one_kind_of_bound(self) -> Self:
        has_shares = bool(self.min_shares or self.max_shares)
        if self.impact_ratio is None and not has_shares:
            raise ValueError("set min_shares, max_shares or impact_ratio")
        if self.impact_ratio is not None and has_shares:
            raise ValueError("impact_ratio derives the shares: remove it, or the shares")
        if has_shares and self.groups is not None:
            raise ValueError("groups goes with impact_ratio: shares name their own groups")
        if self.groups == ():
            raise ValueError("name the groups that impact_ratio lifts, or leave groups out for all")
        for group, least in self.min_shares.items():
            most = self.max_shares.get(group, 1.0)
            if not isinstance(least, str) and not isinstance(most, str) and least > most:
                raise ValueError(
                    f"the min share of {group} ({least:g}) is above its max share ({most:g}): "
                    "lower one or raise the other"
                )
        return self

    @property
    def needs_window(self) -> bool:
        return bool(self.max_shares) or len(self.named_groups()) > 1

    @property
    def is_random(self) -> bool:
        return self.impact_ratio is not None

    def rank(self, candidates: Candidates, context: Context) -> Placement | None:
        if not candidates.complete and (self.needs_window or candidates.count < context.wanted):
            return None
        names, rounding = self.named_groups(), self._rounding(context)
        limits = self._limits(context, rounding)
        if self.impact_ratio is None:
            targets = [self._shares(group, context.matches)[0] for group in names]
            return self._place(candidates, context, targets, limits)

        # The owed share would give away a small group's exact count among the matches.
        placement = self._place(candidates, context, [self.impact_ratio] * len(names), limits)
        if placement and rounding and candidates.complete:
            placement.lottery = Outcomes(
                rounding.draws,
                lambda drawn: (
                    self._solve(candidates, context.attention, rounding.limits(drawn)).top
                ),
            )
        return placement

    def named_groups(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.min_shares, *self.max_shares, *(self.groups or ())]))

    def for_groups(self, defined: Sequence[str]) -> Self:
        return self if self.named_groups() else self.model_copy(update={"groups": tuple(defined)})

    def least_shares(self) -> Mapping[str, Bound]:
        return self.min_shares

    def minimums(self, context: Context) -> Mapping[str, Sequence[int]]:
        pairs = zip(
            self.named_groups(), self._limits(context, self._rounding(context)), strict=True
        )
        return {group: limits.floors for group, limits in pairs}

    def matching_groups(self) -> tuple[str, ...]:
        return tuple(
            group
            for group in self.named_groups()
            if self.is_random
            or MATCHING in (self.min_shares.get(group), self.max_shares.get(group))
        )

    def prepare(self, k: int) -> None:
        if len(self.named_groups()) > 1:
            load_solvers()

    def is_slow(self, k: int, window: int, group_count: int) -> bool:
        # Only the hits show whether several groups overlap.
        return len(self.named_groups()) > 1 or k > _QUICK_K

    def why_idle(self, k: int) -> str | None:
        if self.matching_groups():
            return None
        limits = [limits_of_shares(k, *self._shares(g, Matches())) for g in self.named_groups()]
        if any(floors[-1] > 0 or ceilings[-1] < k for floors, ceilings in limits):
            return None
        return (
            f"Every top {k} is within these shares once they are rounded to whole hits, so no hit "
            "can move: raise k or min_shares, lower max_shares, or use impact_ratio."
        )

    def _limits(self, context: Context, rounding: Rounding | None) -> Sequence[Limits]:
        if rounding:
            return rounding.limits(draw(rounding.draws, context.seed))
        shares = [self._shares(group, context.matches) for group in self.named_groups()]
        return [limits_of_shares(context.k, *pair) for pair in shares]

    def _rounding(self, context: Context) -> Rounding | None:
        if (ratio := self.impact_ratio) is None:
            return None
        counts, total = context.matches.members, context.matches.total
        owed = [owed_share(ratio, counts[group], total) for group in self.named_groups()]
        return Rounding(owed, context.k)

    def _shares(self, group: str, matches: Matches) -> tuple[float, float]:
        def resolve(shares: Mapping[str, Bound], unbounded: float) -> float:
            share = shares.get(group, unbounded)
            if not isinstance(share, str):
                return share
            return matching if 0 < (matching := matches.share(group)) < 1 else unbounded

        least, most = resolve(self.min_shares, 0.0), resolve(self.max_shares, 1.0)
        if least <= most:
            return least, most
        # A matching share has crossed the other bound, which is a number and wins.
        return (most, most) if self.min_shares[group] == MATCHING else (least, least)

    def _solve(
        self, candidates: Candidates, attention: Sequence[float], limits: Sequence[Limits]
    ) -> Solution:
        memberships = [candidates.groups[group] for group in self.named_groups()]
        return best_order(memberships, limits, candidates.scores, attention[: candidates.count])

    def _place(
        self,
        candidates: Candidates,
        context: Context,
        targets: Sequence[float],
        limits: Sequence[Limits],
    ) -> Placement | None:
        # With several bounds a later position can decide an earlier one, so all k are filled.
        attention = context.attention if self.needs_window else context.attention[: context.wanted]
        top, is_optimal = self._solve(candidates, attention, limits)
        depth = min(context.depth, len(top))
        is_crowd = not self.needs_window or context.depth >= min(context.k, _SMALLEST_CROWD)
        placement = Placement(top[: context.wanted], True, True, {})
        for group, target, table in zip(self.named_groups(), targets, limits, strict=True):
            members = candidates.groups[group]
            # Counted from the order itself, whichever solver made it.
            before, after = table.misses(members, range(depth)), table.misses(members, top)
            if any(after) and not candidates.complete:
                return None
            after = after[:depth]
            figures: Figures = {
                "target": target,
                "required": table.floors[depth - 1] if depth else 0,
            }
            if group in self.max_shares:
                figures["allowed"] = table.ceilings[depth - 1] if depth else 0
            if any(after):
                placement.satisfied = False
                figures["shortfall"] = max(after) if is_crowd or context.detailed else None
            if not is_optimal:
                figures["best_effort"] = 1
            placement.satisfied_before &= not any(before)
            placement.figures[group] = figures
            if context.detailed:
                placement.details[group] = {
                    "first_unmet_before": _first_unmet(before),
                    "first_unmet_after": _first_unmet(after),
                }
        return placement


def _first_unmet(misses: Sequence[int]) -> int | None:
    return next((position for position, miss in enumerate(misses, 1) if miss), None)
