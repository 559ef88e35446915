"""`esfair audit`."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from esfair.cli import auditing, options
from esfair.cli.auditing import cell
from esfair.cli.credentials import UserOption, credential_headers
from esfair.cli.output import FAILED, THRESHOLD_MISSED, refuse_bad_output, refusing, tell
from esfair.cli.report import FormatOption, OutputOption, write_report

if TYPE_CHECKING:
    from esfair.evidence.report.model import Policy as Figures

_limit = partial(Option, min=0, rich_help_panel="Thresholds (a miss exits with status 3)")


def audit(
    queries: auditing.QueriesArgument,
    config: options.ConfigOption,
    search_field: options.SearchFieldOption = None,
    template: auditing.TemplateOption = None,
    column: auditing.ColumnOption = None,
    sheet: options.SheetOption = None,
    policy: options.PolicyOption = None,
    index: options.IndexOption = None,
    size: auditing.SizeOption = 10,
    viewers: auditing.ViewersOption = 10,
    seed: auditing.SeedOption = 0,
    concurrency: auditing.ConcurrencyOption = 4,
    user: UserOption = None,
    format: FormatOption = None,
    output: OutputOption = None,
    group: auditing.GroupOption = None,
    min_impact_ratio: Annotated[float | None, _limit(help="For each group, such as 0.8.")] = None,
    max_impact_ratio: Annotated[float | None, _limit(help="For each group, such as 1.25.")] = None,
    min_ndcg: Annotated[float | None, _limit(max=1, help="For the mean over searches.")] = None,
    plain: Annotated[
        bool, _limit("--plain", min=None, help="Hold the plain order to the ratios instead.")
    ] = False,
    max_unmeasured: auditing.MaxUnmeasuredOption = 0,
) -> None:
    """Run a file of queries against the cluster, with no proxy, and report on a policy."""
    from esfair.cli.config_file import choose_policy, load_config
    from esfair.evidence.audit import Plan
    from esfair.evidence.queries import QueriesError, QueryFile
    from esfair.evidence.thresholds import Thresholds

    settings = load_config(config)
    audited = choose_policy(settings.policies, policy)
    groups = auditing.choose_groups(audited, group)
    refuse_bad_output(output, [queries, config, template])
    with refusing(QueriesError):
        searches = QueryFile(queries, search_field or (), template, column, sheet).read(tell)
    target = index or ",".join(audited.indices)
    plan = Plan(searches, target, credential_headers(user), size, viewers, seed, concurrency)
    [result] = auditing.run(settings, [audited], plan, queries)
    write_report(result.report, format, output)

    thresholds = Thresholds(groups, min_impact_ratio, max_impact_ratio, min_ndcg, plain)
    misses = list(thresholds.misses(result.figures))
    tell(*_summary(audited.name, len(searches), result.figures), *misses)
    if not auditing.is_complete(result, max_unmeasured):
        raise typer.Exit(FAILED)
    raise typer.Exit(THRESHOLD_MISSED if misses else 0)


def _summary(policy: str, queries: int, figures: "Figures") -> Iterator[str]:
    ndcg = cell(figures.relevance.mean_ndcg, ".4f")
    yield f"{policy}: queries {queries:,}, searches {figures.searches:,}, mean NDCG {ndcg}"
    for name, group in figures.groups.items():
        ratio = group.impact_ratio
        before = _with_interval(ratio.before, ratio.before_interval)
        after = _with_interval(ratio.after, ratio.after_interval)
        flags = [", a small group"] * group.small_group + [", few queries"] * group.few_queries
        yield f"  {name}: impact ratio {before} before, {after} after{''.join(flags)}"


def _with_interval(value: float | None, interval: tuple[float, float] | None) -> str:
    return cell(value, ".2f") + (f" ({interval[0]:.2f} to {interval[1]:.2f})" if interval else "")
