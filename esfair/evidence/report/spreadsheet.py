"""A report as CSV: one row for each policy and group, with the JSON's names joined by `_`."""

import csv
import io
from operator import attrgetter

from esfair.evidence.report.model import Group, Policy, Report
from esfair.tables import as_cell

_SIDES = ("before", "after")
_RATIO_SIDES = (*_SIDES, "served")
_CHANGES = (
    "selection_rate",
    "others_selection_rate",
    "exposure.share",
    "exposure.ratio",
    "unknowns.impact_ratio_as_others",
)
_GROUP = (
    *("small_group", "few_queries", "searches", "uncounted_searches"),
    *("queries", "effective_queries", "share_of_matches", "unknowns.share_of_matches"),
    *(f"{change}.{side}" for change in _CHANGES for side in _SIDES),
    *(
        f"{who}.{n}"
        for who in ("members", "others", "unknowns.count")
        for n in ("matches", *_SIDES)
    ),
)
_POLICY = (
    *("searches", "enforced", "shadowed", "skipped", "failed"),
    *("satisfied.before", "satisfied.after"),
    *("relevance.mean_ndcg", "relevance.fifth_percentile_ndcg", "relevance.lowest_ndcg"),
)
_REPORT = ("first", "last", "log.unreadable_lines", "version")
_COLUMNS = (
    *("policy", "group"),
    *(f"impact_ratio.{side}{end}" for side in _RATIO_SIDES for end in ("", ".low", ".high")),
    *_GROUP,
    *(f"policy.{path}" for path in (*_POLICY, "skipped_reasons", "failed_reasons", "revisions")),
    *_REPORT,
)


def as_csv(report: Report) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(column.replace(".", "_") for column in _COLUMNS)
    for name, policy in report.policies.items():
        shared = {"policy": name, **_policy_cells(policy), **_pick(report, _REPORT)}
        # A policy whose searches were all skipped has no groups, and still gets its row.
        groups = [{"group": g, **_group_cells(group)} for g, group in policy.groups.items()]
        for cells in groups or [{}]:
            row = shared | cells
            writer.writerow(_cell(row.get(column)) for column in _COLUMNS)
    return text.getvalue()


def _group_cells(group: Group) -> dict[str, object]:
    cells = _pick(group, _GROUP)
    for side in _RATIO_SIDES:
        name = f"impact_ratio.{side}"
        cells[name], interval = attrgetter(name, f"{name}_interval")(group)
        cells[f"{name}.low"], cells[f"{name}.high"] = interval or (None, None)
    return cells


def _policy_cells(policy: Policy) -> dict[str, object]:
    cells = _pick(policy, _POLICY)
    for outcome, reasons in (("skipped", policy.skipped), ("failed", policy.failed)):
        cells[outcome] = sum(reasons.values())
        cells[f"{outcome}_reasons"] = "; ".join(f"{code}: {n}" for code, n in reasons.items())
    # On its own, a spreadsheet would read a revision such as 12e345 as a number.
    revisions = dict.fromkeys(f"{one.revision} ({one.rescorer})" for one in policy.revisions)
    cells["revisions"] = "; ".join(revisions)
    return {f"policy.{name}": value for name, value in cells.items()}


def _pick(source: object, paths: tuple[str, ...]) -> dict[str, object]:
    return {path: attrgetter(path)(source) for path in paths}


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.6g}"
    return as_cell(value) if isinstance(value, str) else value
