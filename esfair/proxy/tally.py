"""Count and record each covered search, and give the headers that tell its client the outcome."""

import logging
import time
from collections.abc import Sequence

from esfair.evidence.log.writer import LogWriter
from esfair.proxy.headers import OUTCOME, REASON
from esfair.proxy.metrics import Metrics
from esfair.search.outcome import Outcome
from esfair.search.reasons import FailedError, Reason

_QUIET_SECONDS = 60
# A batch has one header for all its items, which shows the outcome that most needs attention.
_URGENCY = {"failed": 0, "skipped": 1, "reordered": 2, "shadowed": 3, "unchanged": 4}

logger = logging.getLogger(__name__)


class Tally:
    def __init__(self, metrics: Metrics) -> None:
        self.metrics = metrics
        self.log: LogWriter | None = None
        self._quiet_until: dict[tuple[str, Reason], float] = {}

    def marks(self, outcomes: Sequence[Outcome]) -> dict[str, str]:
        if not outcomes:
            return {}
        shown = outcomes[0]
        for outcome in outcomes:
            self.metrics.search(outcome)
            if self.log:
                self.log.add(outcome)
            if isinstance(outcome.left_plain, FailedError):
                self._log_failure(outcome.policy.name, outcome.left_plain.reason)
            if outcome is not shown and _URGENCY[outcome.name] < _URGENCY[shown.name]:
                shown = outcome
        if shown.left_plain:
            return {OUTCOME: shown.name, REASON: shown.left_plain.reason.value}
        return {OUTCOME: shown.name}

    def doubt(self, reason: Reason) -> dict[str, str]:
        """For a search left plain whose indices, and so whose policy, cannot be known."""
        self.metrics.unplaced_search(reason.value)
        return {OUTCOME: "skipped", REASON: reason.value}

    def _log_failure(self, policy: str, reason: Reason) -> None:
        now = time.monotonic()
        if now >= self._quiet_until.get((policy, reason), 0):
            self._quiet_until[policy, reason] = now + _QUIET_SECONDS
            # The message stays out: the cluster's errors can quote the query.
            logger.warning("Searches are failing", extra={"policy": policy, "reason": reason})
