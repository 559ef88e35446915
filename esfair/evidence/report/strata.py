"""Each search as one stratum of a Mantel-Haenszel ratio (Mantel and Haenszel, 1959).

Of m matching members a are shown, and of n matching others c. The pooled ratio of selection rates
is sum(a n / (m + n)) / sum(c m / (m + n)): members are only ever compared with the others of the
same search. Columns that end in `_top` and `_bottom` are the terms of those two sums.
"""

from esfair.evidence.report.model import Change
from esfair.evidence.report.reading import Row

_SIDE = """
    {side} AS members_{side},
    unknown_{side} AS unknowns_{side},
    shown - {side} - unknown_{side} AS others_{side},
    attention_{side} AS members_attention_{side},
    greatest(attention - attention_{side} - unknown_attention_{side}, 0) * sign(others_{side})
        AS others_attention_{side},
    {side} * (1 - share) AS impact_{side}_top,
    others_{side} * share AS impact_{side}_bottom,
    attention_{side} * (1 - share) AS exposure_{side}_top,
    others_attention_{side} * share AS exposure_{side}_bottom,
    {side} * (1 - share_of_all) AS with_unknowns_{side}_top,
    (shown - {side}) * share_of_all AS with_unknowns_{side}_bottom
"""

# Counts that cannot all be true, as when the index changed during a search, are not `counted`.
CREATE_STRATA = f"""
CREATE VIEW strata AS
WITH flat AS (
    SELECT * EXCLUDE (groups), unnest(groups, recursive := true),
        generate_subscripts(groups, 1) AS place
    FROM searches
), pools AS (
    SELECT *,
        matches::DOUBLE AS members_matches,
        unknown_matches::DOUBLE AS unknowns_matches,
        total - members_matches - unknowns_matches AS others_matches,
        members_matches / greatest(total - unknowns_matches, 1) AS share,
        members_matches / greatest(total, 1) AS share_of_all
    FROM flat
)
SELECT policy, name, place, revision, enforced, moment, query, query_text,
    members_matches, unknowns_matches, others_matches,
    others_matches * share AS weight,
    {_SIDE.format(side="before")}, {_SIDE.format(side="after")},
    if(enforced, impact_after_top, impact_before_top) AS impact_served_top,
    if(enforced, impact_after_bottom, impact_before_bottom) AS impact_served_bottom,
    coalesce(
        unknowns_matches >= 0
        AND members_matches >= greatest(members_before, members_after)
        AND others_matches >= greatest(others_before, others_after), false) AS counted
FROM pools
"""


def quotient(top: float, bottom: float) -> float | None:
    return top / bottom if bottom else None


def pooled(sums: Row, name: str) -> float | None:
    return quotient(sums[f"{name}_top"], sums[f"{name}_bottom"])


def pooled_change(sums: Row, name: str) -> Change:
    return Change(pooled(sums, f"{name}_before"), pooled(sums, f"{name}_after"))
