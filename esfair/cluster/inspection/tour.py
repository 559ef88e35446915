"""The order of an inspection: the file, the nodes, then each policy."""

from collections.abc import AsyncIterator

from esfair.cluster.caller import Caller
from esfair.cluster.inspection.census import SAMPLE_SIZE, Census
from esfair.cluster.inspection.fields import inspect_field
from esfair.cluster.inspection.findings import Chapter, Finding
from esfair.cluster.inspection.groups import group_findings
from esfair.cluster.inspection.indices import cover, limit_findings, overlap_findings, result_limits
from esfair.cluster.inspection.nodes import usable_nodes
from esfair.cluster.inspection.questions import Target, UnansweredError
from esfair.cluster.inspection.settings import file_findings, settings_findings
from esfair.cluster.node import Headers
from esfair.cluster.normalizers import with_normalizers
from esfair.cluster.resolution import LENIENT, UnresolvedError
from esfair.cluster.upstream import Upstream, UpstreamError
from esfair.policy.config import Config
from esfair.policy.policy import Policy
from esfair.search.attributes import AttributeReader
from esfair.search.coverage import Coverage
from esfair.search.fields import FieldCaps


async def inspect(config: Config, headers: Headers | None) -> AsyncIterator[Chapter]:
    """With None for headers, the cluster is left alone."""
    yield Chapter("File", [Finding("note", "No mistakes in its keys."), *file_findings(config)])
    urls: list[str] = []
    findings = [Finding("note", "Not asked, so indices, fields and groups are unchecked.")]
    if headers is not None:
        urls, findings = await usable_nodes(config.upstream, headers)
    yield Chapter("Cluster", findings)

    if headers is None or not urls:
        for policy in config.policies.values():
            yield _chapter(policy, [])
        return
    async with Upstream(config.upstream.model_copy(update={"urls": urls})) as upstream:
        earlier: list[Coverage] = []
        for policy in config.policies.values():
            found = _against_cluster(Caller(upstream, headers), policy, earlier)
            yield _chapter(policy, [finding async for finding in found])


def _chapter(policy: Policy, findings: list[Finding]) -> Chapter:
    title = f"Policy {policy.name} ({policy.rescorer.name}, k {policy.k}, window {policy.window})"
    findings = [*findings, *settings_findings(policy)]
    return Chapter(title, findings or [Finding("note", "These settings can move hits.")])


async def _against_cluster(
    caller: Caller, policy: Policy, earlier: list[Coverage]
) -> AsyncIterator[Finding]:
    """Adds the policy's coverage to `earlier`."""
    try:
        target, caps, findings = await cover(caller, policy)
        coverage = Coverage(policy, caps, frozenset(caps.indices))
        for finding in [*findings, *overlap_findings(coverage, earlier)]:
            yield finding
        earlier.append(coverage)
        if caps.indices:
            full = await with_normalizers(caller, target.expression, LENIENT, coverage)
            async for finding in _contents(target, policy, full.caps or caps):
                yield finding
    except (UpstreamError, UnresolvedError) as error:
        yield Finding("error", f"Could not finish this policy: {error}.")


async def _contents(target: Target, policy: Policy, caps: FieldCaps) -> AsyncIterator[Finding]:
    limits: dict[str, int] = {}
    try:
        limits = await result_limits(target)
    except UnansweredError as error:
        yield Finding("note", f"Skipped `max_result_window`: {error}")
    for finding in limit_findings(policy, limits):
        yield finding

    accesses = []
    for field in policy.fields:
        access, findings = await inspect_field(target, policy, caps, field)
        accesses += [access] if access else []
        for finding in findings:
            yield finding

    reader = AttributeReader(policy, tuple(accesses))
    census = Census(target, policy, reader, min([SAMPLE_SIZE, *limits.values()]))
    try:
        findings = await group_findings(census, policy)
    except UnansweredError as error:
        findings = [error.finding("the groups' sizes")]
    for finding in findings:
        yield finding
