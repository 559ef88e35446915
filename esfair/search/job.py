"""A search joined with its policy: whether it may be reordered, and with what window and seed."""

from dataclasses import dataclass, field
from typing import Any

from esfair.policy.policy import Policy
from esfair.rescorers.base import Matches
from esfair.search.attributes import AttributeReader
from esfair.search.bodies import unreadable
from esfair.search.booking import Booking
from esfair.search.coverage import Coverage
from esfair.search.exchange import Fetch
from esfair.search.plugin import PluginRescorer
from esfair.search.reasons import Reason, SkippedError
from esfair.search.request import Search, digest
from esfair.search.retrieval import FOLLOWS_SIZE, retrieval_depths
from esfair.search.visibility import Route, attribute_route

ORDER_LIFETIME_SECONDS = 300
# With the first and none of the second, the cluster only suggests.
_SUGGESTING = frozenset({"suggest", "suggest_field"})
_SEARCHING = frozenset({"query", "q", "aggs", "aggregations", "knn", "retriever"})


@dataclass(slots=True)
class Job:
    search: Search
    coverage: Coverage
    policy: Policy
    reader: AttributeReader
    route: Route
    params: dict[str, str]  # for every fetch: no paging, and pinned to one copy of each shard
    canonical_query: bytes
    start: int
    size: int
    window: int
    has_own_depth: bool
    sorted_by_score: bool
    now: float
    seed: int
    order_id: str | None  # names the order that callers without a viewer share
    # Learnt from the cluster's answers:
    matches: Matches = field(default_factory=Matches)
    features: dict[str, list[list[Any]]] = field(default_factory=dict)
    booking: Booking | None = None  # learnt from the ledger

    @property
    def reach(self) -> int:
        return self.start + self.size

    @property
    def requested(self) -> PluginRescorer | None:
        """The request's own rescorer, unless one of the operator's policies overrules it."""
        requested = self.search.requested
        return requested if requested and requested.policy() == self.policy else None

    @property
    def share_depth(self) -> int | None:
        """Set when a `matching` share is that of the top hits, and not of all matches."""
        return self.requested.share_depth if self.requested else None

    def pinned_request(self) -> Fetch:
        """The client's own request, on the copies that the window is read from."""
        return Fetch(self.search.params | self.params, dict(self.search.body))

    @property
    def has_cursor(self) -> bool:
        return "search_after" in self.search.body


def prepare_job(search: Search, coverage: Coverage, now: float, deepest: int) -> Job:
    """Raises SkippedError or FailedError if the search cannot be reordered."""
    policy = coverage.policy
    start, size = search.paging()
    sorted_by_score = search.is_sorted_by_score()
    _refuse_non_rankings(search, policy, size, sorted_by_score)
    if start and "search_after" in search.body:
        raise unreadable("it has both `from` and `search_after`")

    if "retriever" in search.body and search.standard_retriever().keys() & {
        "search_after",
        "collapse",
    }:
        raise SkippedError(
            Reason.NOT_COVERED,
            "esfair reads `search_after` and `collapse` only outside a retriever.",
        )

    query = search.canonical_query()
    depths = retrieval_depths(search, query)
    if FOLLOWS_SIZE in depths and (start or "search_after" in search.body):
        raise SkippedError(
            Reason.RETRIEVAL_DEPTH,
            "This search retrieves as many candidates as its `size`, so its pages are not slices "
            "of one order. Set `k` or `pagination_depth`.",
        )
    window = min(policy.window, deepest)
    for depth in depths:
        window = min(window, depth or size)

    query_id = digest(policy.name.encode(), query)
    params = {name: text for name, text in search.params.items() if name not in ("from", "size")}
    if not params.get("preference") and "pit" not in search.body:
        # Copies of a shard differ in scores and tie order, and all pages must come from one.
        params["preference"] = query_id.hex()
    is_per_viewer = policy.rescorer.is_random or policy.rescorer.keeps_ledger
    seed, order_id = _draw(query_id, search, now) if is_per_viewer else (0, None)
    reader = coverage.reader()
    return Job(
        search=search,
        coverage=coverage,
        policy=policy,
        reader=reader,
        route=attribute_route(search, reader),
        params=params,
        canonical_query=query,
        start=start,
        size=size,
        window=window,
        has_own_depth=bool(depths),
        sorted_by_score=sorted_by_score,
        now=now,
        seed=seed,
        order_id=order_id,
    )


def _refuse_non_rankings(search: Search, policy: Policy, size: int, by_score: bool) -> None:
    if "scroll" in search.params:
        raise SkippedError(Reason.SCROLL, "A scroll is an export, and stays in plain order.")
    if size == 0 or (search.mentions(_SUGGESTING) and not search.mentions(_SEARCHING)):
        raise SkippedError(Reason.NO_HITS_REQUESTED, "The search asks for no hits.")
    if not by_score and policy.sorted == "skip":
        raise SkippedError(Reason.FIELD_SORT, "The policy leaves a search sorted by a field alone.")
    if not by_score and policy.rescorer.needs_scores:
        raise SkippedError(
            Reason.FIELD_SORT,
            f"The search is sorted by a field, and `{policy.rescorer.name}` needs scores.",
        )
    if policy.rescorer.keeps_ledger and not search.returns_ids():
        raise SkippedError(
            Reason.IDS_HIDDEN,
            f"The search asks for hits without ids, and `{policy.rescorer.name}` needs them.",
        )


def _draw(query_id: bytes, search: Search, now: float) -> tuple[int, str | None]:
    if viewer := search.named_viewer():
        name = viewer.encode(errors="surrogateescape")
        return int.from_bytes(digest(query_id, b"viewer", name)), None
    # Each query renews at a moment of its own, so that not every order changes at once.
    period = (int(now) + int.from_bytes(query_id)) // ORDER_LIFETIME_SECONDS
    order = digest(query_id, b"period", str(period).encode())
    return int.from_bytes(order), order.hex()
