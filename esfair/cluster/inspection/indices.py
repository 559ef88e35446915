"""Which indices a policy covers, which of them it shares, and how deep they may be searched."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress

from esfair.cluster.caller import Caller
from esfair.cluster.inspection.findings import Finding, Level, counted, listed
from esfair.cluster.inspection.questions import Target, UnansweredError
from esfair.cluster.resolution import UnresolvedError, field_caps
from esfair.policy.policy import Policy
from esfair.policy.validation import did_you_mean, either
from esfair.search.coverage import Coverage, by_precedence, included_names
from esfair.search.fields import FieldCaps, names_to_ask_about


async def cover(caller: Caller, policy: Policy) -> tuple[Target, FieldCaps, list[Finding]]:
    """Each entry is tried alone, since one that is refused would spoil the whole list."""
    found: list[str] = []
    problems: list[str] = []
    for entry in policy.indices:
        if problem := await _problem_with(caller, entry):
            problems.append(problem)
        elif found or not entry.startswith("-"):
            found.append(entry)
    target = Target(caller, ",".join(found))
    caps = FieldCaps([])
    if found:
        caps = await field_caps(caller, target.expression, names_to_ask_about(policy.fields))
    if caps.indices:
        covers = f"Covers {counted(len(caps.indices), 'index', 'indices')}: {listed(caps.indices)}."
        findings = [Finding("note", covers), *(Finding("warning", text) for text in problems)]
    else:
        why = " ".join(problems) or "Its exclusions remove all that its other entries match."
        findings = [Finding("error", f"Covers no index that can be read. {why}")]
    return target, caps, findings


async def _problem_with(caller: Caller, entry: str) -> str | None:
    name = entry.removeprefix("-")
    try:
        if (await field_caps(caller, name, ["_index"])).indices:
            return None
    except UnresolvedError as error:
        if error.is_blocked:
            return f"Skipped `{entry}`: an index there is closed or blocked."
        if error.status != 404:
            return f"Skipped `{entry}`: {UnansweredError(error.status)}"
    names = await _existing_names(caller)
    if name in names:
        return f"`{entry}` exists, but is closed or hidden from these credentials."
    return f"`{entry}` matches no index{did_you_mean(name, names) or '.'}"


async def _existing_names(caller: Caller) -> list[str]:
    """As many as the caller may list. They only serve as hints."""
    with suppress(UnansweredError):
        kinds = await Target(caller, "").ask("_resolve/index/*", expand_wildcards="open,closed")
        return [entry["name"] for entries in kinds.values() for entry in entries]
    with suppress(UnresolvedError):
        return (await field_caps(caller, "*", ["_index"])).indices
    return []


def overlap_findings(own: Coverage, earlier: list[Coverage]) -> Iterator[Finding]:
    shared: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for index in sorted(own.covered):
        if rivals := tuple(other.policy.name for other in earlier if index in other.covered):
            shared[rivals].append(index)
    policies = {coverage.policy.name: coverage.policy for coverage in (*earlier, own)}
    for rivals, indices in shared.items():
        contenders = {name: policies[name] for name in (*rivals, own.policy.name)}
        yield _overlap(own.policy, contenders, indices)


def _overlap(policy: Policy, contenders: Mapping[str, Policy], indices: list[str]) -> Finding:
    rivals = [name for name in contenders if name != policy.name]
    won: dict[str, list[str]] = defaultdict(list)
    for target in dict.fromkeys([*included_names(policy.indices), *indices]):
        won[by_precedence(contenders, target)[0].name].append(f"`{target}`")
    exceptions = "".join(
        f" `{name}` wins when a search names {either(targets)}."
        for name, targets in won.items()
        if name != rivals[0]
    )
    level: Level = "note" if won.keys() == {policy.name} else "warning"
    return Finding(
        level,
        f"Shares {listed(indices)} with the earlier {'policies' if rivals[1:] else 'policy'} "
        f"{', '.join(f'`{name}`' for name in rivals)}.{exceptions} "
        f"`{rivals[0]}` wins {'otherwise' if exceptions else 'every search there'}.",
    )


async def result_limits(target: Target) -> dict[str, int]:
    """The `max_result_window` of each index that sets one."""
    answer = await target.ask("_settings/index.max_result_window")
    settings = {index: told["settings"].get("index") for index, told in answer.items()}
    return {index: int(own["max_result_window"]) for index, own in settings.items() if own}


def limit_findings(policy: Policy, limits: Mapping[str, int]) -> Iterator[Finding]:
    for limit in sorted({limit for limit in limits.values() if limit < policy.window}):
        indices = listed(index for index in limits if limits[index] == limit)
        yield Finding(
            "warning",
            f"`max_result_window` is {limit} in {indices}, so the proxy shrinks the window from "
            f"{policy.window} to {limit} there. Raise that setting, or lower `window`.",
        )
