"""From a search's target to the policy that covers it, by asking the cluster as the caller.

`_field_caps` expands aliases, patterns, date math and data streams as a search does, and needs
only the privilege to read.
"""

import asyncio
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from esfair.cluster.caller import Caller
from esfair.policy.policy import Policy
from esfair.search import codec
from esfair.search.address import escape
from esfair.search.coverage import (
    Coverage,
    by_precedence,
    included_names,
    overlaps_in_spelling,
    reached_through_other_aliases,
    selects,
    spelled_out,
)
from esfair.search.fields import FieldCaps, names_to_ask_about

INDEX_OPTIONS = ("ignore_unavailable", "allow_no_indices", "expand_wildcards")
_LONGEST_TARGET = 2000
LENIENT = {"ignore_unavailable": "true"}
_FIELD_CAPS = msgspec.json.Decoder(FieldCaps)


class UnresolvedError(Exception):
    """The cluster would not say which indices an expression names."""

    def __init__(self, status: int, data: bytes = b"") -> None:
        super().__init__(f"the cluster answered {status} to `_field_caps`")
        self.status = status
        # Elasticsearch 8.14 refuses a closed index here, whatever `ignore_unavailable` says.
        self.is_blocked = b'"cluster_block_exception"' in data


async def resolve(
    caller: Caller, policies: Mapping[str, Policy], target: str, options: Mapping[str, str]
) -> Coverage | None:
    """None if no policy covers the target. Raises UnresolvedError."""
    fields = names_to_ask_about(field for p in policies.values() for field in p.fields)
    caps = await field_caps(caller, target, fields, options)
    searched = frozenset(caps.indices)
    expander = _Expander(caller, policies.values())
    for policy in by_precedence(policies, target) if searched else ():
        covered = await _covered(expander, policy, target, searched)
        if doubtful := reached_through_other_aliases(policy, target, covered):
            covered -= await _behind_filters(caller, policy, target, doubtful)
        if covered:
            return Coverage(policy, caps, covered)
    if caps.failed_indices:
        raise UnresolvedError(503)  # the covered one may be among them
    return None


def guess(policies: Mapping[str, Policy], target: str) -> Coverage | None:
    """Without the cluster's word, only spelling shows that a search should not stay silent."""
    likely = (p for p in by_precedence(policies, target) if overlaps_in_spelling(p, target))
    policy = next(likely, None)
    return Coverage(policy, None, frozenset()) if policy else None


async def field_caps(
    caller: Caller, target: str, fields: Iterable[str], options: Mapping[str, str] = LENIENT
) -> FieldCaps:
    fields, names = list(fields), target.split(",")
    # A point in time or a batch's header can name more indices than fit in a URL.
    if len(target) > _LONGEST_TARGET and len(names) > 1 and ",-" not in target:
        halves = (names[: len(names) // 2], names[len(names) // 2 :])
        first, second = [await field_caps(caller, ",".join(h), fields, options) for h in halves]
        return first.merged(second)
    params = {**options, "fields": ",".join(fields), "include_unmapped": "true"}
    answer = await caller.ask(target, "_field_caps", params)
    try:
        return codec.decode(answer.data if answer.status == 200 else b"", _FIELD_CAPS)
    except ValueError:
        raise UnresolvedError(answer.status, answer.data) from None


async def point_in_time_target(caller: Caller, pit_id: str) -> tuple[str | None, bool]:
    """The indices of a point in time that hold a document, if any, and whether all answered."""
    names = {"terms": {"field": "_index", "size": 10_000}}
    probe = {"pit": {"id": pit_id}, "size": 0, "terminate_after": 1, "aggs": {"names": names}}
    answer = await caller.ask("", "_search", body=probe)
    if answer.status != 200:
        raise UnresolvedError(answer.status)
    told = codec.value_of(answer.data)
    buckets = told.get("aggregations", {}).get("names", {}).get("buckets", ())
    is_whole = not (told["_shards"]["failed"] or told["timed_out"])
    return ",".join(bucket["key"] for bucket in buckets) or None, is_whole


class _Expander:
    """The concrete indices that policies name, as far as the caller may see them."""

    def __init__(self, caller: Caller, policies: Iterable[Policy]) -> None:
        self._caller = caller
        self._known: dict[tuple[str, ...], frozenset[str]] = {}
        self.every_name = tuple(
            dict.fromkeys(name for policy in policies for name in included_names(policy.indices))
        )

    async def indices(self, expression: tuple[str, ...]) -> frozenset[str]:
        if expression not in self._known:
            self._known[expression] = await self._ask(expression)
        return self._known[expression]

    async def _ask(self, expression: tuple[str, ...]) -> frozenset[str]:
        try:
            caps = await field_caps(self._caller, ",".join(expression), ["_index"])
        except UnresolvedError as error:
            if _will_pass(error.status):
                raise
            if error.is_blocked and len(expression) == 1:
                return await _indices_behind(self._caller, expression[0])
            # One name that the caller may not see can make the cluster refuse the whole list.
            names = included_names(expression)
            parts = [self.indices((name,)) for name in names if len(expression) > 1]
            found = frozenset[str]().union(*await asyncio.gather(*parts))
            return frozenset(i for i in found if selects(("*", *expression), i))
        return frozenset(caps.indices)


def _will_pass(status: int) -> bool:
    return status == 429 or status >= 500


async def _ask_if_allowed(
    caller: Caller, target: str, endpoint: str, params: Mapping[str, str] = LENIENT
) -> Any:
    """None if the cluster refuses. Being too busy to answer is no refusal, and raises."""
    answer = await caller.ask(target, endpoint, params)
    if _will_pass(answer.status):
        raise UnresolvedError(answer.status)
    return codec.value_of(answer.data) if answer.status == 200 else None


async def _indices_behind(caller: Caller, name: str) -> frozenset[str]:
    """Those of an alias or a data stream, closed ones included."""
    told = await _ask_if_allowed(caller, "", f"_resolve/index/{escape(name)}", {}) or {}
    return frozenset[str]().union(
        *(alias["indices"] for alias in told.get("aliases", ())),
        *(stream["backing_indices"] for stream in told.get("data_streams", ())),
    )


async def _covered(
    expander: _Expander, policy: Policy, target: str, searched: frozenset[str]
) -> frozenset[str]:
    named = set(included_names(target.split(","))) <= set(policy.indices)
    if named and not any(entry.startswith("-") for entry in policy.indices):
        return searched
    spelled = spelled_out(policy, searched)
    # One question about all policies at once clears the usual search on another index.
    if spelled == searched or searched.isdisjoint(await expander.indices(expander.every_name)):
        return spelled
    return spelled | (searched & await expander.indices(policy.indices))


async def _behind_filters(
    caller: Caller, policy: Policy, target: str, indices: frozenset[str]
) -> frozenset[str]:
    """Those of the indices that the policy reaches only through filtered aliases."""
    names = ",".join(included_names(policy.indices))
    listed = await _ask_if_allowed(caller, names, "_alias")
    if listed is None:
        return indices if await _sees_more(caller, target, than=names) else frozenset()

    def is_filtered(index: str) -> bool:
        aliases = listed.get(index, {}).get("aliases", {})
        own = [settings for name, settings in aliases.items() if selects(policy.indices, name)]
        return bool(own) and all("filter" in settings for settings in own)

    return frozenset(filter(is_filtered, indices))


async def _sees_more(caller: Caller, target: str, *, than: str) -> bool:
    """A caller who may only read cannot list aliases, but a filter still shows in the counts."""
    counts = []
    # Counting twice keeps writes in between from looking like a filter.
    for expression in (than, f"{than},{target}", than):
        told = await _ask_if_allowed(caller, expression, "_count")
        counts.append(told["count"] if told else 0)
    return bool(counts[1] > max(counts[0], counts[2]))
