"""Counts of outcomes, and a log line when a policy starts to fail."""

import logging
import time
from collections import Counter

from esfair.search.outcome import Outcome
from esfair.search.reasons import FailedError

_QUIET_SECONDS = 60

logger = logging.getLogger(__name__)


class Tally:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._quiet_until: dict[tuple[str, str], float] = {}

    def count(self, outcome: Outcome) -> None:
        error = outcome.left_plain
        self.counts[f"{outcome.name}:{error.reason}" if error else outcome.name] += 1
        if isinstance(error, FailedError):
            key, now = (outcome.policy.name, error.reason), time.monotonic()
            if now >= self._quiet_until.get(key, 0):
                self._quiet_until[key] = now + _QUIET_SECONDS
                # The message stays out: the cluster's errors can quote the query.
                logger.warning("Policy %s failed on a search: %s", *key)
