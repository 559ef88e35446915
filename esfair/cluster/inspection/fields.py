"""Whether the proxy can read each of a policy's fields, and how."""

from collections.abc import Iterator

from esfair.cluster.inspection.findings import Finding, listed
from esfair.cluster.inspection.questions import Target, UnansweredError
from esfair.cluster.resolution import field_caps
from esfair.policy.policy import Policy
from esfair.policy.validation import closest, did_you_mean
from esfair.search.attributes import AttributeReader
from esfair.search.fields import FieldAccess, FieldCaps, field_access
from esfair.search.group_queries import within
from esfair.search.reasons import FailedError, Reason

_DOCUMENTS_PER_INDEX = 10


async def inspect_field(
    target: Target, policy: Policy, caps: FieldCaps, field: str
) -> tuple[FieldAccess | None, list[Finding]]:
    """The access is None if the proxy would fail on this field."""
    covered = frozenset(caps.indices)
    try:
        access = field_access(policy, field, caps, covered)
    except FailedError as error:
        is_missing = error.reason is Reason.MISSING_FIELD
        return None, [Finding("error", await _missing(target, field) if is_missing else str(error))]
    findings = [_how_read(access), *_partly_mapped(field, caps, covered)]
    try:
        hiding = await _kept_out_of_source(target, policy, access) if access.source_path else []
    except UnansweredError as error:
        failure = error.finding(f"whether `{field}` is in `_source`")
        return access if error.is_refusal else None, [*findings, failure]
    if hiding and access.has_doc_values:
        problem = (
            f"The field `{field}` is kept out of `_source` in {listed(hiding)}, so a listed value "
            "that a normalizer rewrites matches no hit there."
        )
        findings.append(Finding("warning", problem))
    elif hiding:
        problem = (
            f"The field `{field}` has no usable doc values and is kept out of `_source` in "
            f"{listed(hiding)}, so it cannot be read. Map it as a keyword with doc values."
        )
        return None, [Finding("error", problem)]
    return access, findings


async def _missing(target: Target, field: str) -> str:
    mapped = (await field_caps(target.caller, target.expression, ["*"])).fields
    names = [name for name in mapped if not name.startswith("_")]
    # `gender` is far from `profile.gender` in spelling, and yet a likely slip.
    by_last_part = {name.rpartition(".")[2]: name for name in names}
    meant = by_last_part.get(closest(field, by_last_part) or "", field)
    hint = did_you_mean(field, names) or did_you_mean(meant, names) or "."
    return f"The field `{field}` is not mapped, or is hidden from these credentials{hint}"


def _how_read(access: FieldAccess) -> Finding:
    if access.source_path and access.has_doc_values:
        return Finding(
            "warning",
            f"The field `{access.field}` is also read from `_source`, which is slower: it has a "
            "normalizer that may drop accents, or these credentials cannot see its mapping. "
            "If it drops them, list the values without.",
        )
    if access.source_path:
        why = "it is nested" if access.nested_path else "it has no usable doc values"
        return Finding(
            "warning", f"The field `{access.field}` is read from `_source`, which is slower: {why}."
        )
    forms = {
        column.type if column.name == access.field else f"`{column.name}`"
        for column in access.columns
    }
    return Finding("note", f"The field `{access.field}` is read from doc values ({listed(forms)}).")


def _partly_mapped(field: str, caps: FieldCaps, covered: frozenset[str]) -> Iterator[Finding]:
    if lacking := covered.difference(*caps.types(field, covered).values()):
        yield Finding(
            "warning",
            f"The field `{field}` is not mapped in {listed(lacking)}. Hits from there count as "
            "unknown, and a search that reaches no other index is marked `failed`.",
        )


async def _kept_out_of_source(target: Target, policy: Policy, access: FieldAccess) -> list[str]:
    """The indices where documents have the field, but do not show it."""
    documents = {"top_hits": {"size": _DOCUMENTS_PER_INDEX, "_source": [access.source_path]}}
    by_index = {"terms": {"field": "_index", "size": 1000}, "aggs": {"documents": documents}}
    buckets = await target.buckets(by_index, within(access, {"exists": {"field": access.field}}))
    reader = AttributeReader(policy, (access,))
    return [
        bucket["key"]
        for bucket in buckets
        if not any(
            reader.values({}, hit.get("_source", {}))[access.field]
            for hit in bucket["documents"]["hits"]["hits"]
        )
    ]
