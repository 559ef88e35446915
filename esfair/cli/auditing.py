"""What `esfair audit` and `esfair tune` share: their options and the run."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from esfair.cli.options import search_option, table_option
from esfair.cli.output import failing, stop, tell

if TYPE_CHECKING:
    from esfair.evidence.audit import Audit, Plan
    from esfair.policy.config import Config
    from esfair.policy.policy import Policy

_MOST_LISTED = 5

QueriesArgument = Annotated[
    Path, Argument(help="Lines of text (.txt), search bodies (.ndjson), or a table (.csv).")
]
TemplateOption = Annotated[
    Path | None, search_option(metavar="FILE", help='A search body with "{{query}}" for the text.')
]
ColumnOption = Annotated[
    str | None, table_option(metavar="NAME", help="A table's column of text. Default: query.")
]
SizeOption = Annotated[
    int, search_option(min=1, max=10_000, help="Hits shown, for searches that give no size.")
]
ViewersOption = Annotated[
    int, search_option(min=1, max=10_000, help="Viewers of each query, if each has an own order.")
]
SeedOption = Annotated[int, search_option(help="Names the viewers, and so settles their orders.")]
ConcurrencyOption = Annotated[int, search_option(min=1, max=64, help="Searches under way at once.")]
MaxUnmeasuredOption = Annotated[
    int, Option(min=0, help="Searches that may fail or be skipped in one pass over the queries.")
]
GroupOption = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="A group whose impact ratio counts. May repeat. Default: all."),
]


def choose_groups(policy: "Policy", names: Sequence[str] | None) -> list[str]:
    if unknown := [name for name in names or () if name not in policy.groups]:
        stop(f"The policy has no group {unknown[0]}. It has: {', '.join(policy.groups)}.")
    return list(dict.fromkeys(names or policy.groups))


def run(config: "Config", policies: "Sequence[Policy]", plan: "Plan", file: Path) -> "list[Audit]":
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from esfair.cli.config_file import refuse_bad_certificates
    from esfair.cluster.upstream import UpstreamError
    from esfair.evidence.audit import AuditError, run_audits
    from esfair.evidence.report import ReportError

    refuse_bad_certificates(config)
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with (
        failing(AuditError, UpstreamError, ReportError),
        Progress(*columns, console=console, disable=not console.is_terminal) as progress,
    ):
        task = progress.add_task("Queries", total=len(plan.queries))
        source = f"an audit of {plan.target} with the queries in {file.name}"
        return run_audits(config, policies, plan, source, partial(progress.advance, task))


def is_complete(audit: "Audit", allowed: int) -> bool:
    """Says which searches were not measured, and whether those that were can stand for all."""
    missing = audit.unmeasured.total()
    if missing:
        tell(f"{missing:,} of {audit.report.searches:,} searches were not measured:")
        for label, why in sorted(audit.unmeasured)[:_MOST_LISTED]:
            tell(f"  {label[:80]!r}: {why}")
        if len(audit.unmeasured) > _MOST_LISTED:
            tell(f"  and {len(audit.unmeasured) - _MOST_LISTED:,} more queries")
    if audit.matchless:
        examples = ", ".join(repr(label[:80]) for label in sorted(audit.matchless)[:_MOST_LISTED])
        tell(f"Queries that matched nothing: {len(audit.matchless):,}, such as {examples}.")
    groups = audit.figures.groups
    for name, group in groups.items():
        if group.uncounted_searches:
            tell(f"The cluster could not count {name} in {group.uncounted_searches:,} searches.")
    if not any(group.members.matches + group.others.matches for group in groups.values()):
        tell("No search had matches to measure. Check the index, the fields and the queries.")
        return False
    return missing <= allowed


def cell(value: float | None, form: str) -> str:
    return "n/a" if value is None else format(value, form)
