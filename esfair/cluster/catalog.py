"""Recent resolutions, kept apart by caller, so that most searches need no question first."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from esfair.cluster.caller import Caller
from esfair.cluster.normalizers import with_normalizers
from esfair.cluster.resolution import (
    INDEX_OPTIONS,
    UnresolvedError,
    field_caps,
    guess,
    point_in_time_target,
    resolve,
)
from esfair.policy.policy import Policy
from esfair.search.coverage import Coverage
from esfair.search.fields import names_to_ask_about
from esfair.search.ledger_steps import NoStore, Store
from esfair.search.plans.planner import Planner
from esfair.search.plugin import PluginRescorer
from esfair.search.request import Search

_MOST_ENTRIES = 2048
_LOOKUP_TIMEOUT_SECONDS = 5.0
_SHORTEST_LIFE_SECONDS = 1.0
_LONGEST_LIFE_SECONDS = 60.0
# Slow look-ups, as on thousands of indices, are trusted for longer to spare the cluster.
_LIFE_PER_SECOND_OF_LOOKUP = 20

logger = logging.getLogger(__name__)


class Subject(NamedTuple):
    """What a search is on."""

    target: str
    options: tuple[tuple[str, str], ...] = ()
    pit_id: str | None = None
    requested: PluginRescorer | None = None  # applies if none of the operator's policies does

    @classmethod
    def of(cls, target: str, params: Mapping[str, str], search: Search | None = None) -> "Subject":
        requested = search.requested if search else None
        if pit_id := search and search.pit_id():
            return cls("", (), pit_id, requested)
        options = tuple([(n, params[n]) for n in INDEX_OPTIONS if n in params]) if params else ()
        return cls(target, options, None, requested)


@dataclass(slots=True)
class _Entry:
    coverage: Coverage | None
    asked_at: float
    renew_at: float
    expires_at: float
    is_unresolved: bool = False


class Catalog:
    def __init__(self, policies: Mapping[str, Policy], store: Store | None = None) -> None:
        self.policies = policies
        self.store = store or NoStore()
        self.planners: defaultdict[str, Planner] = defaultdict(Planner)
        self._has_failed = False
        self._entries: dict[Hashable, _Entry] = {}
        self._lookups: dict[Hashable, asyncio.Task[Coverage | None]] = {}

    async def coverage(
        self, caller: Caller, subject: Subject, *, since: float = 0.0
    ) -> Coverage | None:
        """The policy that covers a search. With `since`, as the cluster said after that time."""
        if not self.policies and not subject.requested:
            return None
        key = (caller.identity(), subject)
        entry, now = self._entries.get(key), time.monotonic()
        if entry is None or now >= entry.expires_at or entry.asked_at < since:
            # Other searches may be waiting for the same answer when this one's client hangs up.
            return await asyncio.shield(self._look_up(key, caller, subject))
        if now >= entry.renew_at:
            self._look_up(key, caller, subject)
        return entry.coverage

    def is_unresolved(self, caller: Caller, subject: Subject) -> bool:
        """Whether the last look-up found no policy only because the cluster would not answer."""
        entry = self._has_failed and self._entries.get((caller.identity(), subject))
        return bool(entry and entry.is_unresolved)

    def forget(self) -> None:
        """Indices, aliases or mappings have changed. Look-ups under way land in the old table."""
        self._entries, self._lookups = {}, {}

    def _look_up(
        self, key: Hashable, caller: Caller, subject: Subject
    ) -> asyncio.Task[Coverage | None]:
        lookups = self._lookups

        def finish(task: asyncio.Task[Coverage | None]) -> None:
            del lookups[key]
            if not task.cancelled():
                task.exception()  # a renewal has nobody to tell; the next search asks again

        if key not in lookups:
            lookups[key] = asyncio.create_task(self._renew(self._entries, key, caller, subject))
            lookups[key].add_done_callback(finish)
        return lookups[key]

    async def _renew(
        self, entries: dict[Hashable, _Entry], key: Hashable, caller: Caller, subject: Subject
    ) -> Coverage | None:
        asked_at = time.monotonic()
        known = entries[key].coverage if key in entries else None
        target: str | None = subject.target
        is_whole = True
        try:
            # Searches share this look-up, so one that hung would hold up all that come later.
            async with asyncio.timeout(_LOOKUP_TIMEOUT_SECONDS):
                if subject.pit_id:
                    target, is_whole = await point_in_time_target(caller, subject.pit_id)
                coverage = None if target is None else await self._resolve(caller, subject, target)
            if not (coverage or is_whole):
                raise UnresolvedError(503)  # the covered index may be one that did not answer
        except (UnresolvedError, TimeoutError) as error:
            status = error.status if isinstance(error, UnresolvedError) else 504
            if status not in (400, 401, 403, 404):  # with those, the search is refused as well
                logger.warning("A search's indices could not be resolved", extra={"status": status})
                if known:
                    return known
            self._has_failed = True
            _store(entries, key, _Entry(None, asked_at, 0, 0, is_unresolved=True))
            guessed = guess(self.policies, target or "")
            if guessed is None and subject.requested:
                return Coverage(subject.requested.policy(), None, frozenset())
            return guessed
        if coverage and known and coverage.is_same_as(known):
            coverage = known  # with its reader
        entry = _entry(coverage, subject, asked_at)
        if coverage is None and not subject.pit_id and guess(self.policies, subject.target):
            entry.expires_at = 0  # the index that would be covered may be made at any moment
        _store(entries, key, entry)
        return coverage

    async def _resolve(self, caller: Caller, subject: Subject, target: str) -> Coverage | None:
        options = dict(subject.options)
        coverage = await resolve(caller, self.policies, target, options) if self.policies else None
        if coverage is None and subject.requested:
            policy = subject.requested.policy()
            caps = await field_caps(caller, target, names_to_ask_about(policy.fields), options)
            coverage = Coverage(policy, caps, frozenset(caps.indices)) if caps.indices else None
        return coverage and await with_normalizers(caller, target, options, coverage)


def _store(entries: dict[Hashable, _Entry], key: Hashable, entry: _Entry) -> None:
    entries.pop(key, None)
    entries[key] = entry
    if len(entries) > _MOST_ENTRIES:
        del entries[next(iter(entries))]


def _entry(coverage: Coverage | None, subject: Subject, asked_at: float) -> _Entry:
    earned = (time.monotonic() - asked_at) * _LIFE_PER_SECOND_OF_LOOKUP
    life = min(max(earned, _SHORTEST_LIFE_SECONDS), _LONGEST_LIFE_SECONDS)
    if subject.pit_id:
        life = _LONGEST_LIFE_SECONDS  # its indices never change
    # A target that the policy names stays covered wherever it points, and its hits show a move.
    is_named = coverage is not None and subject.target in coverage.policy.indices
    expiry = asked_at + (_LONGEST_LIFE_SECONDS if is_named else life)
    return _Entry(coverage, asked_at, asked_at + life * 0.8, expiry)
