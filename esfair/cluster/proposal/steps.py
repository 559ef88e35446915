"""The order of a proposal: reach the cluster, survey the index, choose, write, then check."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from esfair.cluster.caller import Caller
from esfair.cluster.inspection.findings import Finding
from esfair.cluster.inspection.indices import cover
from esfair.cluster.inspection.nodes import usable_nodes
from esfair.cluster.inspection.questions import UnansweredError
from esfair.cluster.inspection.settings import file_findings
from esfair.cluster.inspection.tour import inspect
from esfair.cluster.node import Headers
from esfair.cluster.proposal.choice import Choice, guess_values
from esfair.cluster.proposal.draft import caveat, draft, listing
from esfair.cluster.proposal.survey import MOST_FIELDS_ASKED, Candidate, Survey
from esfair.cluster.proposal.wording import NoProposalError, escaped, quoted
from esfair.cluster.resolution import UnresolvedError, field_caps
from esfair.cluster.upstream import Upstream, UpstreamError
from esfair.policy.config import Config
from esfair.policy.loader import ConfigError, build_config, parse_config

_ASK_FOR_GROUP = "Name the group with --field FIELD --protected VALUE."


@dataclass(frozen=True, slots=True)
class Proposal:
    text: str
    summary: list[str]  # the file's comments on fields and values
    warnings: list[str]


def settings_for(index: str, group: str, url: str, ca_file: Path | None) -> Config:
    """Holds the options to the rules of a policy file. Raises ConfigError."""
    policy = {
        "indices": index,
        "groups": {group: {"field": "any", "values": "any"}},
        "rescorer": {"type": "fair", "shares": {group: "matching"}},
    }
    upstream = {"url": url, "ca_file": ca_file and ca_file.absolute()}
    return build_config({"upstream": upstream, "policies": {"main": policy}})


async def propose(
    settings: Config, headers: Headers, field: str | None, protected: list[str]
) -> Proposal:
    """A file in which `esfair check` finds no error. Raises NoProposalError."""
    policy = settings.policies["main"]
    _stop_at_errors(file_findings(settings))
    _, greetings = await usable_nodes(settings.upstream, headers)
    # The advice about `check`'s own options does not apply here.
    _stop_at_errors(Finding(f.level, f.text.partition(" Check `upstream`,")[0]) for f in greetings)
    try:
        async with Upstream(settings.upstream) as upstream:
            target, _, findings = await cover(Caller(upstream, headers), policy)
            _stop_at_errors(findings)
            caps = await field_caps(target.caller, target.expression, ["*"])
            survey = await Survey.of(target, caps)
            candidates = [await survey.describe(field)] if field else await survey.candidates()
    except (UpstreamError, UnresolvedError, UnansweredError) as error:
        raise NoProposalError(escaped(f"Could not read the index: {error}")) from None
    shares = listing(candidates, survey.documents)
    choice = _choose(survey, candidates, field, protected)
    text = draft(settings.upstream, policy, choice, caveat(choice) + shares)
    return Proposal(text, shares, caveat(choice) + await _check(text, headers, shares))


def _choose(
    survey: Survey, candidates: list[Candidate], field: str | None, protected: list[str]
) -> Choice:
    if protected:
        return Choice(candidates[0], protected)
    for candidate in candidates:
        if (field or candidate.is_likely) and (choice := guess_values(candidate)):
            return choice
    lines = listing(candidates, survey.documents)
    if field:
        lines += ["These values suggest no group. Name it with --protected VALUE."]
    else:
        names = ", ".join(map(quoted, survey.fields[:MOST_FIELDS_ASKED])) or "none"
        more = ", ..." if len(survey.fields) > MOST_FIELDS_ASKED else ""
        lines += [f"All fields: {names}{more}"]
        lines += [f"No field's name and values suggest a protected group. {_ASK_FOR_GROUP}"]
    raise NoProposalError("\n".join(lines))


async def _check(text: str, headers: Headers, shares: list[str]) -> list[str]:
    try:
        config = parse_config(text, Path("proposal"), environ={})
    except ConfigError as error:
        raise NoProposalError(str(error)) from None
    findings = [f async for chapter in inspect(config, headers) for f in chapter.findings]
    _stop_at_errors(findings, shares)
    return [escaped(finding.text) for finding in findings if finding.level == "warning"]


def _stop_at_errors(findings: Iterable[Finding], preamble: Iterable[str] = ()) -> None:
    if errors := [escaped(finding.text) for finding in findings if finding.level == "error"]:
        raise NoProposalError("\n".join([*preamble, *errors]))
