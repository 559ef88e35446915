"""How a policy reorders results, in words that a site can publish to its visitors.

Every sentence follows from the policy's settings, and none says that the results are fair.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import singledispatch

from esfair.measures.ranked_fairness import cached_table
from esfair.policy.groups import AllGroup, Group, ValueGroup
from esfair.policy.policy import Policy
from esfair.policy.validation import either
from esfair.rescorers.amortized import Amortized
from esfair.rescorers.base import Rescorer
from esfair.rescorers.bounds import Bounds
from esfair.rescorers.deltr import Deltr
from esfair.rescorers.deltr_model import SCORE
from esfair.rescorers.exposure import Exposure
from esfair.rescorers.fair import Fair
from esfair.rescorers.mmr import MMR

TITLE = "How we order search results"

_RANGE_WORDS = {"gt": "above", "gte": "at least", "lt": "below", "lte": "at most"}
_COMPARED = {
    "demographic_parity": "the average attention per result",
    "disparate_treatment": "the attention in proportion to relevance",
    "disparate_impact": "the expected clicks in proportion to relevance",
}
_NEAREST = "If the results at hand cannot meet the rule, we get as near as we can."
_BY_CHANCE = (
    "The order is drawn by lot, so two people can see different orders for the same search. "
    "The rule holds on average, and not for each list."
)


@dataclass(frozen=True)
class Section:
    heading: str
    paragraphs: tuple[str, ...]


def statement_of(policy: Policy) -> list[Section]:
    """The statement's sections, as plain text. It may build FA*IR's table, which can be slow."""
    is_applied = policy.mode == "enforce" and policy.rollout > 0
    rule = tuple(_rule(policy.rescorer, policy))
    return [
        Section("In short", tuple(_summary(policy, is_applied))),
        Section("The rule" if is_applied else "The rule that we are testing", rule),
        Section("The groups", tuple(_groups(policy))),
        Section("Exceptions", tuple(_exceptions(policy, is_applied))),
    ]


def statement_text(policy: Policy) -> str:
    """The statement as a text file, which names the policy's revision."""
    parts = [TITLE]
    for section in statement_of(policy):
        parts += [section.heading, *section.paragraphs]
    return "\n\n".join([*parts, f"Revision {policy.revision}"]) + "\n"


def _summary(policy: Policy, is_applied: bool) -> Iterator[str]:
    usual = "Our search engine first puts the results in its usual order."
    reach = (
        f"chooses the first {policy.k:,} from among the first {policy.window:,} of that order. "
        "The others follow in their usual order. No result is added or removed."
    )
    if not is_applied:
        yield f"{usual} That is the order you see."
        yield f"We are testing a rule, and only measure what it would change. It {reach}"
    else:
        yield f"{usual} We then apply a rule that {reach}"
    if is_applied and policy.rollout < 1:
        yield (
            f"For now the rule applies to about {_percent(policy.rollout)} of visitors, or of "
            "queries where we cannot tell visitors apart. The rest get the usual order."
        )
    if policy.rescorer.why_idle(policy.k):
        yield "With its present settings the rule moves no result."


@singledispatch
def _rule(rescorer: Rescorer, policy: Policy) -> Iterator[str]:
    raise NotImplementedError(f"no statement is written for the rescorer {rescorer.name}")


@_rule.register
def _fair(rescorer: Fair, policy: Policy) -> Iterator[str]:
    targets = _and(f"for {_quoted(g)} is {_share(share)}" for g, share in rescorer.shares.items())
    yield (
        f"Going down the first {policy.k:,} results, we check that a group has not fallen further "
        f"below its target share than chance would explain. The target {targets}. Where a group "
        "falls short, its next result moves up, and the results that it passes move down."
    )
    (group, share), *others = rescorer.shares.items()
    if others:
        yield "A result that is in several of these groups counts for the first one named."
        if rescorer.matching_groups():
            yield "Targets that follow the matches are scaled down if they would fill the list."
    elif not isinstance(share, str):
        least = cached_table(policy.k, share, rescorer.alpha, rescorer.adjust)[-1]
        yield f"This asks for at least {least:,} of the first {policy.k:,} from {_quoted(group)}."
    yield f"{_NEAREST} The method is called FA*IR."


@_rule.register
def _exposure(rescorer: Exposure, policy: Policy) -> Iterator[str]:
    amount = f"at least {_percent(rescorer.min_ratio)}"
    if rescorer.max_ratio is not None:
        amount += f" and at most {_percent(rescorer.max_ratio)}"
    yield (
        "Results get more attention the higher they stand, which we estimate from their position. "
        f"For {_each(rescorer.groups or policy.groups)}, we keep {_COMPARED[rescorer.constraint]} "
        f"to {amount} of that of the other results, among those of the first {policy.window:,} "
        "for which we know whether they are in the group. We give up as little relevance as we can."
    )
    if rescorer.max_ratio is not None:
        yield "A group that gets more than the upper limit is moved down."
    yield f"{_BY_CHANCE} {_NEAREST}"


@_rule.register
def _bounds(rescorer: Bounds, policy: Policy) -> Iterator[str]:
    if rescorer.impact_ratio is not None:
        yield (
            f"For {_each(rescorer.named_groups())}, we move results up until a match in the group "
            f"is at least {_percent(rescorer.impact_ratio)} as likely to be among the first "
            f"{policy.k:,} as any other match, on average. The results that they pass move down."
        )
        yield f"{_BY_CHANCE} {_NEAREST}"
        return
    limits = [
        f"{_quoted(group)} has {side} {_share(share)} (rounded {rounding} to whole results)"
        for side, rounding, shares in (
            ("at least", "down", rescorer.min_shares),
            ("at most", "up", rescorer.max_shares),
        )
        for group, share in shares.items()
    ]
    yield (
        f"We move results up and down so that, however far you read in the first {policy.k:,}, "
        f"{_and(limits)}."
    )
    yield _NEAREST


@_rule.register
def _amortized(rescorer: Amortized, policy: Policy) -> Iterator[str]:
    unit = "result" if rescorer.level == "item" else "group"
    yield (
        f"We keep a running account of the attention that each {unit} has had, estimated from "
        f"the positions shown, and of how relevant it was. A {unit} that has had less attention "
        "than its relevance earned is moved up in later searches, and others move down. So the "
        "order of a search can differ between people and over time."
    )
    yield (
        f"Each new order keeps at least {_percent(rescorer.min_ndcg)} of the usual order's "
        f"relevance score (NDCG) over the first {policy.k:,}. Past searches count half as much "
        f"after {_duration(rescorer.half_life)}."
    )


@_rule.register
def _deltr(rescorer: Deltr, policy: Policy) -> Iterator[str]:
    model = rescorer.model
    inputs = dict.fromkeys(
        "the search engine's score" if feature.field == SCORE else _quoted(feature.field)
        for feature in model.features
    )
    yield (
        f"A formula that was learnt from example rankings scores each result from {_and(inputs)}, "
        "and the highest scores come first. The method is called DELTR."
    )
    effect = "raises" if model.group.weight > 0 else "lowers"
    effect = effect if model.group.weight else "does not change"
    yield (
        f"Being in {_quoted(model.group.name)} {effect} a result's score. "
        "No share of the results is promised to any group."
    )


@_rule.register
def _mmr(rescorer: MMR, policy: Policy) -> Iterator[str]:
    yield (
        f"For variety, a result moves down if its {_quoted(rescorer.field)} is like that of a "
        f"result above it. Relevance has {_percent(rescorer.lambda_)} of the weight, and variety "
        "the rest. No share of the results is promised to any group."
    )


def _groups(policy: Policy) -> Iterator[str]:
    for name, group in policy.groups.items():
        yield f"{_quoted(name)}: results {_definition(group)}."
    used = _groups_in_rule(policy)
    if measured := [name for name in policy.groups if name not in used]:
        yield f"We count {_and(map(_quoted, measured))}, for which the rule has no aim of its own."
    yield (
        "We never guess a group. A result that lacks the information needed to place it in a "
        "group is not counted as a member."
    )


def _groups_in_rule(policy: Policy) -> Iterable[str]:
    match policy.rescorer:
        case Exposure(groups=None) | Amortized(level="group"):
            return policy.groups
    return policy.rescorer.named_groups()


def _definition(group: Group) -> str:
    if isinstance(group, AllGroup):
        return f"that are in {_and(map(_quoted, group.all))}"
    if isinstance(group, ValueGroup):
        return f"whose {_quoted(group.field)} is {either(map(_quoted, group.values))}"
    bounds = ((words, getattr(group, key)) for key, words in _RANGE_WORDS.items())
    span = _and(f"{words} {bound:.15g}" for words, bound in bounds if bound is not None)
    return f"whose {_quoted(group.field)} is {span}"


def _exceptions(policy: Policy, is_applied: bool) -> Iterator[str]:
    if policy.sorted == "reorder" and not policy.rescorer.needs_scores:
        yield "The rule also covers results sorted by a field, such as a date, but not exports."
    else:
        yield "The rule does not cover results sorted by a field, such as a date, or exports."
    if is_applied:
        ends = {"pass": "you get the usual order", "reject": "you get an error instead of results"}
        yield (
            f"If a search is of another kind that the rule cannot handle, "
            f"{ends[policy.on_unsupported]}. If reordering fails, {ends[policy.on_error]}."
        )


def _share(share: float | str) -> str:
    if isinstance(share, str):
        return "the same share as among all matches"
    return f"a share of {_percent(share)}"


def _percent(fraction: float) -> str:
    return f"{fraction * 100:.10g}%"


def _duration(seconds: float) -> str:
    units = (("day", 86_400), ("hour", 3600), ("minute", 60))
    unit, size = next((pair for pair in units if seconds % pair[1] == 0), ("second", 1))
    return f"{seconds / size:.10g} {unit}{'' if seconds == size else 's'}"


def _quoted(name: str) -> str:
    return f"\N{LEFT DOUBLE QUOTATION MARK}{name}\N{RIGHT DOUBLE QUOTATION MARK}"


def _each(groups: Iterable[str]) -> str:
    names = [_quoted(name) for name in groups]
    return f"each of {_and(names)}" if len(names) > 1 else names[0]


def _and(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
