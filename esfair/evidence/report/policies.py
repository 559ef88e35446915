"""Each policy's figures: what became of its searches, and what the reordering cost."""

from collections import Counter

from esfair.evidence.report.groups import measure_group, split, sum_slices, total
from esfair.evidence.report.model import Change, Policy, Relevance, Revision
from esfair.evidence.report.reading import Database, Row, instant, rows
from esfair.evidence.report.strata import pooled_change

_POLICIES = """
SELECT policy, count(*) AS searches,
    count(*) FILTER (shown IS NOT NULL AND enforced) AS enforced,
    count(*) FILTER (shown IS NOT NULL AND NOT enforced) AS shadowed,
    avg(satisfied_before::INTEGER) AS satisfied_before, avg(satisfied::INTEGER) AS satisfied_after,
    count(ndcg) AS scored, avg(ndcg) AS mean, quantile_disc(ndcg, 0.05) AS fifth, min(ndcg) AS low
FROM searches GROUP BY policy ORDER BY policy
"""
_OUTCOMES = """
SELECT policy, outcome, coalesce(reason, 'unknown') AS reason, count(*) AS searches
FROM searches GROUP BY ALL ORDER BY searches DESC, outcome, reason
"""
_REVISIONS = """
SELECT policy, revision, enforced, min(rescorer) AS rescorer,
    min(moment) AS first, max(moment) AS last, count(*) AS searches
FROM searches GROUP BY ALL ORDER BY first, revision, enforced
"""


def measure_policies(database: Database, period: str) -> dict[str, Policy]:
    slices, outcomes, revisions = (
        split(found, lambda row: row["policy"])
        for found in (
            sum_slices(database, period),
            rows(database, _OUTCOMES),
            rows(database, _REVISIONS),
        )
    )
    policies = {}
    for row in rows(database, _POLICIES):
        name = row["policy"]
        groups = split(slices[name], lambda part: part["name"])
        policies[name] = Policy(
            searches=row["searches"],
            enforced=row["enforced"],
            shadowed=row["shadowed"],
            outcomes=_tally(outcomes[name]),
            skipped=_reasons(outcomes[name], "skipped"),
            failed=_reasons(outcomes[name], "failed"),
            satisfied=Change(row["satisfied_before"], row["satisfied_after"]),
            relevance=Relevance(row["scored"], row["mean"], row["fifth"], row["low"]),
            revisions=[_revision(revision, slices[name]) for revision in revisions[name]],
            groups={
                group: measure_group(database, name, group, parts)
                for group, parts in groups.items()
            },
        )
    return policies


def _tally(outcomes: list[Row]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for row in outcomes:
        counts[row["outcome"]] += row["searches"]
    return dict(counts.most_common())


def _reasons(outcomes: list[Row], outcome: str) -> dict[str, int]:
    return {row["reason"]: row["searches"] for row in outcomes if row["outcome"] == outcome}


def _revision(row: Row, slices: list[Row]) -> Revision:
    own = [
        s for s in slices if (s["revision"], s["enforced"]) == (row["revision"], row["enforced"])
    ]
    return Revision(
        revision=row["revision"],
        rescorer=row["rescorer"],
        enforced=row["enforced"],
        first=instant(row["first"]),
        last=instant(row["last"]),
        searches=row["searches"],
        impact_ratios={
            group: pooled_change(total(parts), "impact")
            for group, parts in split(own, lambda part: part["name"]).items()
        },
    )
