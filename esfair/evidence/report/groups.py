"""Each group's figures, from sums of its strata by revision, mode and period."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC
from typing import Any

from esfair.evidence.report.clusters import measure_clusters
from esfair.evidence.report.model import (
    Change,
    Exposure,
    Group,
    Headcount,
    ImpactRatio,
    TrendPoint,
    Unknowns,
)
from esfair.evidence.report.reading import Database, Row, rows
from esfair.evidence.report.strata import CREATE_STRATA, pooled, pooled_change, quotient

SMALL_SHARE = 0.02
SMALL_COUNT = 30
FEW_QUERIES = 10

_SUMMED = ("members_", "others_", "unknowns_", "impact_", "exposure_", "with_unknowns_", "weight")
_SLICES = f"""
SELECT policy, name, revision, enforced, counted, date_trunc($1, make_timestamp(moment)) AS start,
    min(place) AS place, count(*) AS searches, sum(COLUMNS('^({"|".join(_SUMMED)})'))
FROM strata GROUP BY ALL ORDER BY place, name, start
"""


def sum_slices(database: Database, period: str) -> list[Row]:
    """One row of sums for each policy, group, revision, mode and period."""
    database.execute(CREATE_STRATA)
    return rows(database, _SLICES, period)


def split(slices: Iterable[Row], key: Callable[[Row], Any]) -> dict[Any, list[Row]]:
    parts = defaultdict(list)
    for row in slices:
        parts[key(row)].append(row)
    return parts


def total(slices: Iterable[Row]) -> Row:
    """Add up the slices whose matches were counted. A sum of none is 0."""
    sums: Row = defaultdict(int)
    for row in slices:
        if row["counted"]:
            for column, value in row.items():
                if column == "searches" or column.startswith(_SUMMED):
                    sums[column] += value
    return sums


def measure_group(database: Database, policy: str, name: str, slices: list[Row]) -> Group:
    sums = total(slices)
    clusters = measure_clusters(database, policy, name, sums)
    members, others = _headcount(sums, "members"), _headcount(sums, "others")
    unknowns = _headcount(sums, "unknowns")
    known = members.matches + others.matches
    share = quotient(members.matches, known)
    return Group(
        searches=sums["searches"],
        uncounted_searches=sum(row["searches"] for row in slices if not row["counted"]),
        queries=clusters.queries,
        effective_queries=clusters.effective_queries,
        small_group=share is not None and (share < SMALL_SHARE or clusters.members < SMALL_COUNT),
        few_queries=round(clusters.effective_queries, 1) < FEW_QUERIES,
        share_of_matches=share,
        members=members,
        others=others,
        selection_rate=_rates(sums, "top"),
        others_selection_rate=_rates(sums, "bottom"),
        impact_ratio=ImpactRatio(
            before=pooled(sums, "impact_before"),
            before_interval=clusters.intervals["before"],
            after=pooled(sums, "impact_after"),
            after_interval=clusters.intervals["after"],
            served=pooled(sums, "impact_served"),
            served_interval=clusters.intervals["served"],
        ),
        exposure=Exposure(
            share=Change(_attention_share(sums, "before"), _attention_share(sums, "after")),
            ratio=pooled_change(sums, "exposure"),
        ),
        unknowns=Unknowns(
            count=unknowns,
            share_of_matches=quotient(unknowns.matches, known + unknowns.matches),
            impact_ratio_as_others=pooled_change(sums, "with_unknowns"),
        ),
        trend=_trend(slices),
        worst_queries=clusters.worst,
    )


def _headcount(sums: Row, who: str) -> Headcount:
    return Headcount(*(round(sums[f"{who}_{where}"]) for where in ("matches", "before", "after")))


def _rates(sums: Row, term: str) -> Change:
    """Rates averaged with the pooled ratio's own weights, so that it is their quotient."""
    before, after = sums[f"impact_before_{term}"], sums[f"impact_after_{term}"]
    return Change(quotient(before, sums["weight"]), quotient(after, sums["weight"]))


def _attention_share(sums: Row, side: str) -> float | None:
    own = sums[f"members_attention_{side}"]
    return quotient(own, own + sums[f"others_attention_{side}"])


def _trend(slices: list[Row]) -> list[TrendPoint]:
    periods = {start: total(part) for start, part in split(slices, lambda r: r["start"]).items()}
    return [
        TrendPoint(start.replace(tzinfo=UTC), sums["searches"], pooled_change(sums, "impact"))
        for start, sums in sorted(periods.items())
        if sums["searches"]
    ]
