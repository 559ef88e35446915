"""Count each covered search, and give the headers that tell its client the outcome."""

import logging
import time
from collections import Counter
from collections.abc import Sequence

from esfair.proxy.headers import OUTCOME, REASON
from esfair.search.outcome import Outcome
from esfair.search.reasons import FailedError, Reason

_QUIET_SECONDS = 60
# A batch has one header for all its items, which shows the outcome that most needs attention.
_URGENCY = {"failed": 0, "skipped": 1, "reordered": 2, "shadowed": 3, "unchanged": 4}

logger = logging.getLogger(__name__)


class Tally:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._quiet_until: dict[tuple[str, str], float] = {}

    def marks(self, outcomes: Sequence[Outcome]) -> dict[str, str]:
        if not outcomes:
            return {}
        for outcome in outcomes:
            self._count(outcome)
        outcome = min(outcomes, key=lambda outcome: _URGENCY[outcome.name])
        if outcome.left_plain:
            return {OUTCOME: outcome.name, REASON: outcome.left_plain.reason.value}
        return {OUTCOME: outcome.name}

    def doubt(self, reason: Reason) -> dict[str, str]:
        """For a search left plain whose indices, and so whose policy, cannot be known."""
        self.counts[f"skipped:{reason}"] += 1
        return {OUTCOME: "skipped", REASON: reason.value}

    def _count(self, outcome: Outcome) -> None:
        error = outcome.left_plain
        self.counts[f"{outcome.name}:{error.reason}" if error else outcome.name] += 1
        if isinstance(error, FailedError):
            key, now = (outcome.policy.name, error.reason), time.monotonic()
            if now >= self._quiet_until.get(key, 0):
                self._quiet_until[key] = now + _QUIET_SECONDS
                # The message stays out: the cluster's errors can quote the query.
                logger.warning("Policy %s failed on a search: %s", *key)
