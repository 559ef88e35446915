"""A report's figures. Their names are the JSON's, and an undefined figure is None.

`before` is the plain order and `after` the policy's. `served` is what clients got: `after` where
the policy was enforced, and `before` where it was shadowed. "Others" are the documents that are
known not to be in the group, so unknowns are on neither side.
"""

from datetime import datetime

from msgspec import Struct

FORMAT_VERSION = 1

Interval = tuple[float, float]


class Change(Struct, frozen=True):
    before: float | None
    after: float | None


class ImpactRatio(Struct, frozen=True):
    """The group's selection rate over that of the others, with 95% intervals."""

    before: float | None
    before_interval: Interval | None
    after: float | None
    after_interval: Interval | None
    served: float | None
    served_interval: Interval | None


class Headcount(Struct, frozen=True):
    """Documents among all matches and among the hits shown, summed over searches."""

    matches: int
    before: int
    after: int


class Exposure(Struct, frozen=True):
    """`share` of the attention that known hits got, and the `ratio` of attention per match."""

    share: Change
    ratio: Change


class Unknowns(Struct, frozen=True):
    """Documents without the attribute, and the impact ratio if they are counted as others."""

    count: Headcount
    share_of_matches: float | None
    impact_ratio_as_others: Change


class TrendPoint(Struct, frozen=True):
    start: datetime
    searches: int
    impact_ratio: Change


class WorstQuery(Struct, frozen=True):
    """`places_short` is how many more places equal selection rates would have given the group."""

    query: str | None
    text: str | None
    searches: int
    share_of_matches: float | None
    impact_ratio: Change
    places_short: Change


class Group(Struct, frozen=True):
    """One group's figures, over the `searches` in which its matches were counted."""

    searches: int
    uncounted_searches: int
    queries: int
    effective_queries: float
    small_group: bool
    few_queries: bool
    share_of_matches: float | None
    members: Headcount
    others: Headcount
    selection_rate: Change
    others_selection_rate: Change
    impact_ratio: ImpactRatio
    exposure: Exposure
    unknowns: Unknowns
    trend: list[TrendPoint]
    worst_queries: list[WorstQuery]


class Relevance(Struct, frozen=True):
    """The NDCG of the policy's order, where the plain order has 1."""

    searches: int
    mean_ndcg: float | None
    fifth_percentile_ndcg: float | None
    lowest_ndcg: float | None


class Revision(Struct, frozen=True):
    """One revision of a policy in one mode, with each group's impact ratio under it."""

    revision: str
    rescorer: str
    enforced: bool
    first: datetime
    last: datetime
    searches: int
    impact_ratios: dict[str, Change]


class Policy(Struct, frozen=True):
    """Of all `searches`, those with an order to measure were either `enforced` or `shadowed`."""

    searches: int
    enforced: int
    shadowed: int
    outcomes: dict[str, int]
    skipped: dict[str, int]
    failed: dict[str, int]
    satisfied: Change
    relevance: Relevance
    revisions: list[Revision]
    groups: dict[str, Group]


class Log(Struct, frozen=True):
    """All that was read, whatever the range. `damaged_files` could be unzipped only in part."""

    files: list[str]
    damaged_files: list[str]
    records: int
    unreadable_lines: int
    first: datetime | None
    last: datetime | None


class Report(Struct, frozen=True):
    """The searches from `since` up to, but not including, `until`."""

    version: int
    source: str | None
    since: datetime | None
    until: datetime | None
    first: datetime | None
    last: datetime | None
    searches: int
    trend_period: str
    warnings: list[str]
    log: Log
    policies: dict[str, Policy]
