"""What each group's count means for the policy."""

from collections.abc import Iterator

from esfair.cluster.inspection.census import Census, Count
from esfair.cluster.inspection.findings import Finding, Level, counted
from esfair.policy.groups import AllGroup
from esfair.policy.mistakes import shortened
from esfair.policy.policy import Policy
from esfair.policy.validation import either
from esfair.rescorers.exposure import Exposure


async def group_findings(census: Census, policy: Policy) -> list[Finding]:
    total = await census.total()
    if not total:
        return [Finding("warning", "There are no documents, so the groups were not counted.")]
    findings = []
    for name in filter(census.can_read, policy.groups):
        count = await census.count(name)
        findings.append(Finding("note", _figures(policy, name, count, total)))
        if count.why_sampled and name in policy.counted_groups:
            problem = f"The share of `{name}` cannot be `matching`: give a number."
            findings.append(Finding("error", f"{problem} {count.why_sampled}"))
        if count.unmatched_values or not count.members:
            findings.append(await _unmatched(census, policy, name, count, total))
        elif _is_constrained(policy, name):
            findings += _without_others(policy, name, count, total)
    return findings


def _is_constrained(policy: Policy, name: str) -> bool:
    return name in (policy.rescorer.named_groups() or policy.groups)


def _is_partial(count: Count, total: int) -> bool:
    """A sample can miss a rare value, so it proves nothing unless it holds every document."""
    return count.why_sampled is not None and count.documents < total


def _figures(policy: Policy, name: str, count: Count, total: int) -> str:
    role = "" if _is_constrained(policy, name) else " (only measured)"
    pool = counted(count.documents, "sampled document" if count.why_sampled else "document")
    fields = "a field that would decide it" if _is_combined(policy, name) else "the field"
    text = (
        f"Group `{name}`{role}: {count.members:,} of {pool} "
        f"({count.members / (count.documents or 1):.1%}); {count.unknown:,} without {fields}."
    )
    if count.why_sampled:
        text += f" The cluster cannot count this group, so these are drawn from all {total:,}."
    return text


def _is_combined(policy: Policy, name: str) -> bool:
    return isinstance(policy.groups[name], AllGroup)


async def _unmatched(
    census: Census, policy: Policy, name: str, count: Count, total: int
) -> Finding:
    is_partial = _is_partial(count, total)
    nothing = "no sampled document" if is_partial else "no document"
    level: Level = "warning"
    if count.members:
        text = f"Group `{name}`: {nothing} has {either(map(repr, count.unmatched_values))}."
    elif _is_constrained(policy, name) and not is_partial:
        level, text = "error", f"Group `{name}` matches {nothing}, so it has no hit to lift."
    else:
        text = f"Group `{name}` matches {nothing}."
    group = policy.groups[name]
    if not isinstance(group, AllGroup):
        text += await _existing_values(census, group.field)
    return Finding(level, text)


async def _existing_values(census: Census, field: str) -> str:
    common = await census.common_values(field)
    if not common.counts:
        return ""
    values = ", ".join(f"{shortened(repr(value))} ({count:,})" for value, count in common.counts)
    return f" Most common in `{field}`{', in a sample' if common.is_sampled else ''}: {values}."


def _without_others(policy: Policy, name: str, count: Count, total: int) -> Iterator[Finding]:
    if count.members + count.unknown < count.documents:
        return
    is_partial = _is_partial(count, total)
    everyone = f"Group `{name}` holds every {'sampled ' if is_partial else ''}document"
    if count.unknown:
        everyone += " whose attribute is known"
    # An exposure ratio leaves unknown hits out, while other rescorers can lift a hit over them.
    if count.unknown and not isinstance(policy.rescorer, Exposure):
        yield Finding("warning", f"{everyone}, so its hits can only pass unknown ones.")
    else:
        yield Finding(
            "warning" if is_partial else "error",
            f"{everyone}, so there are no others to compare it with, and it moves no hit.",
        )
