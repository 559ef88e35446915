"""What needs a group's searches gathered by query: the intervals, and the worst queries.

Repeats of a query return much the same hits, so they are one piece of evidence and not many. With
t and b a query's shares of a pooled ratio's two sums, and h = (t + b) / 2 its weight, the variance
of the ratio's logarithm is sum(((t - b) / (1 - h))^2): the cluster sandwich, with a jackknife's
correction for heavy clusters. Student's t has one degree of freedom less than the effective number
of queries, 1 / sum(h^2).
"""

import math
from dataclasses import dataclass

from esfair.evidence.report.model import Change, Interval, WorstQuery
from esfair.evidence.report.reading import Database, Row, rows
from esfair.evidence.report.strata import pooled, pooled_change, quotient

CONFIDENCE = 0.95
WORST_PER_SIDE = 5

_SIDES = ("before", "after", "served")
_ROUNDING = 1e-9
_WIDEST = math.log(1e6)

# A comparison needs both sides, which is when a stratum has weight.
_STRATA = "strata WHERE policy = $1 AND name = $2 AND counted AND weight > 0"
_TERMS = "sum(COLUMNS('^impact_'))"
_SPREAD = """
    sum(pow((t_{side} - b_{side}) / nullif(1 - (t_{side} + b_{side}) / 2, 0), 2))
        AS variance_{side},
    1 / nullif(sum(pow((t_{side} + b_{side}) / 2, 2)), 0) AS effective_{side},
    max_by(key, impact_{side}_bottom - impact_{side}_top, {most}) AS worst_{side}
"""
_SHARES = """
    impact_{side}_top * ($3).{side}_top AS t_{side},
    impact_{side}_bottom * ($3).{side}_bottom AS b_{side}
"""
_CLUSTERS = f"""
WITH clusters AS (
    SELECT hash(query) AS key, max(members_matches) AS members, {_TERMS} FROM {_STRATA} GROUP BY key
), shares AS (
    SELECT *, {", ".join(_SHARES.format(side=side) for side in _SIDES)} FROM clusters
)
SELECT count(*) AS queries, coalesce(sum(members), 0) AS members,
    {", ".join(_SPREAD.format(side=side, most=WORST_PER_SIDE) for side in _SIDES)}
FROM shares
"""
_WORST = f"""
SELECT query, max(query_text) AS text, count(*) AS searches, {_TERMS},
    sum(members_matches) AS members, sum(others_matches) AS others
FROM {_STRATA} AND list_contains($3::UBIGINT[], hash(query))
GROUP BY query ORDER BY query
"""


@dataclass(frozen=True)
class Clusters:
    """`members` is the group's matches, with each query counted once."""

    queries: int
    effective_queries: float
    members: float
    intervals: dict[str, Interval | None]
    worst: list[WorstQuery]


def measure_clusters(database: Database, policy: str, group: str, sums: Row) -> Clusters:
    """`sums` are the totals of the group's strata."""
    scales = {
        f"{side}_{term}": quotient(1, sums[f"impact_{side}_{term}"]) or 0.0
        for side in _SIDES
        for term in ("top", "bottom")
    }
    [found] = rows(database, _CLUSTERS, policy, group, scales)
    keys = (found["worst_before"] or []) + (found["worst_after"] or [])
    defined = [side for side in _SIDES if pooled(sums, f"impact_{side}")]
    return Clusters(
        queries=found["queries"],
        effective_queries=min((found[f"effective_{s}"] for s in defined), default=0.0),
        members=found["members"],
        intervals={side: _interval(sums, found, side) for side in _SIDES},
        worst=_worst(rows(database, _WORST, policy, group, keys)),
    )


def _interval(sums: Row, found: Row, side: str) -> Interval | None:
    """None for a ratio of 0, which has no logarithm, and where the queries bound nothing."""
    from scipy.special import stdtrit

    ratio, effective = pooled(sums, f"impact_{side}"), found[f"effective_{side}"]
    if not ratio or effective < 1 + _ROUNDING:
        return None
    quantile = float(stdtrit(max(effective - 1, 1), (1 + CONFIDENCE) / 2))
    margin = quantile * math.sqrt(found[f"variance_{side}"])
    return (ratio * math.exp(-margin), ratio * math.exp(margin)) if margin < _WIDEST else None


def _worst(candidates: list[Row]) -> list[WorstQuery]:
    def short(row: Row) -> tuple[float, float]:
        # The difference of the two terms is the places due at equal rates, less those held.
        after, before = (
            round(row[f"impact_{side}_bottom"] - row[f"impact_{side}_top"], 6) + 0.0
            for side in ("after", "before")
        )
        return after, before

    return [
        WorstQuery(
            query=row["query"],
            text=row["text"],
            searches=row["searches"],
            share_of_matches=quotient(row["members"], row["members"] + row["others"]),
            impact_ratio=pooled_change(row, "impact"),
            places_short=Change(*reversed(short(row))),
        )
        for row in sorted(candidates, key=short, reverse=True)
        if max(short(row)) > 0
    ]
