"""`esfair tune`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from esfair.cli import auditing, options
from esfair.cli.auditing import cell
from esfair.cli.credentials import UserOption, credential_headers
from esfair.cli.output import (
    FAILED,
    THRESHOLD_MISSED,
    refuse_bad_output,
    refusing,
    stop,
    tell,
    write_result,
)
from esfair.files import read_file, write_atomically
from esfair.terminal import printable

if TYPE_CHECKING:
    from esfair.evidence.tune import Point
    from esfair.policy.policy import Policy


def tune(
    queries: auditing.QueriesArgument,
    config: options.ConfigOption,
    setting: Annotated[
        str, Option(metavar="KEY", help="A key of the rescorer: min_ratio, shares.women.")
    ],
    values: Annotated[
        str, Option(metavar="LIST", help="0.3,0.4,0.5, or FIRST:LAST:STEP such as 0.3:0.5:0.1.")
    ],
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
    group: auditing.GroupOption = None,
    choose: Annotated[
        str | None, Option(metavar="VALUE", help="Print the policy with this value.")
    ] = None,
    min_ndcg: Annotated[
        float | None,
        Option(min=0, max=1, help="Print the policy nearest to parity that keeps this mean NDCG."),
    ] = None,
    output: Annotated[
        Path | None, options.output_option(help="Write the chart and the table as HTML.")
    ] = None,
    max_unmeasured: auditing.MaxUnmeasuredOption = 0,
) -> None:
    """Sweep one setting of a rescorer over a file of queries, and weigh fairness against NDCG."""
    from esfair.cli.config_file import choose_policy, load_config
    from esfair.evidence.audit import Plan
    from esfair.evidence.queries import QueriesError, QueryFile
    from esfair.evidence.sweep import SweepError, parse_values, policy_files
    from esfair.evidence.tune import Point, nearest_parity, render_sweep

    if choose is not None and min_ndcg is not None:
        stop("--choose and --min-ndcg each pick a value. Give one of them.")
    settings = load_config(config)
    tuned = choose_policy(settings.policies, policy)
    groups = auditing.choose_groups(tuned, group)
    refuse_bad_output(output, [queries, config, template])
    with refusing(QueriesError, SweepError):
        swept = parse_values(values) + ([] if choose is None else [choose])
        files = policy_files(config.read_bytes(), os.environ, tuned.name, setting, swept)
        variants = [_validated(text, config, f"{setting}: {v}") for v, text in files.items()]
        searches = QueryFile(queries, search_field or (), template, column, sheet).read(tell)
    target = index or ",".join(tuned.indices)
    plan = Plan(searches, target, credential_headers(user), size, viewers, seed, concurrency)
    audits = dict(zip(files, auditing.run(settings, variants, plan, queries), strict=True))
    worst = max(audits, key=lambda value: audits[value].unmeasured.total())
    if not auditing.is_complete(audits[worst], max_unmeasured):
        stop(f"With {setting}: {worst} too little was measured.", FAILED)

    points = [Point(value, audit.figures, files[value]) for value, audit in audits.items()]
    chosen = next((point for point in points if point.value == choose), None)
    # A group that is only measured may be far from parity whatever the setting.
    tuned_for = group or tuned.rescorer.named_groups() or groups
    if min_ndcg is not None:
        chosen = nearest_parity(points, tuned_for, min_ndcg)
    _print_table(setting, points, groups, chosen)
    if chosen and not chosen.beats_plain_order(tuned_for):
        tell(f"With {setting}: {chosen.value} the ratio is no nearer to 1 than in the plain order.")
    if output:
        write_atomically(output, [render_sweep(tuned.name, setting, points, groups, chosen)])
    if chosen:
        write_result(None, [chosen.policy_file.removesuffix("\n")])
    elif min_ndcg is not None:
        why = f"No value has every impact ratio defined and a mean NDCG of {min_ndcg:g}."
        stop(why, THRESHOLD_MISSED)
    else:
        tell("To print a policy, add --choose VALUE or --min-ndcg FLOOR.")


def _validated(text: str, source: Path, change: str) -> "Policy":
    """The policy that is measured is read from the very text that may be printed."""
    from esfair.policy.loader import ConfigError, parse_config

    try:
        [policy] = parse_config(text, source, os.environ, read_file).policies.values()
    except ConfigError as error:
        # The line numbers are not those of the user's file.
        mistakes = [line.removeprefix(str(source)).split(" ", 1) for line in str(error).split("\n")]
        stop("\n".join([f"With {change} the policy is not valid:", *[m[-1] for m in mistakes]]))
    return policy


def _print_table(
    setting: str, points: "Sequence[Point]", groups: Sequence[str], chosen: "Point | None"
) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    from esfair.evidence.thresholds import impact_ratio

    # A group's heading is its name alone, so that several fit in 80 columns.
    names = [Column(name, justify="right", overflow="fold") for name in groups]
    table = Table(
        Column(printable(setting), no_wrap=True),
        *[Column(heading, justify="right", no_wrap=True) for heading in ("NDCG", "met")],
        *names,
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    plain = [cell(impact_ratio(points[0].figures, name, plain=True), ".2f") for name in groups]
    table.add_row("plain order", cell(1, ".4f"), "", *plain)
    for point in points:
        table.add_row(
            printable(point.value) + (" (chosen)" if point is chosen else ""),
            cell(point.ndcg, ".4f"),
            cell(point.figures.satisfied.after, ".0%"),
            *[cell(point.ratio(name), ".2f") for name in groups],
        )
    # A policy that is printed has standard output to itself.
    console = Console(stderr=chosen is not None, markup=False, emoji=False, highlight=False)
    console.print("Mean NDCG, searches that met the constraint, and each group's impact ratio:\n")
    console.print(table)
    console.print()
