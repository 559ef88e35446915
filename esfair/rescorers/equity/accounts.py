"""What a ledger holds for one item or group, and how it fades."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

Totals = tuple[float, float]  # attention received, and relevance earned

MOST_ACCOUNTS = 1_000_000


class Account(NamedTuple):
    attention: float = 0.0
    relevance: float = 0.0
    charged_at: float = 0.0

    def totals(self, now: float, half_life: float) -> Totals:
        # Another machine's clock may be ahead, and must not make history grow.
        left = 0.5 ** (max(now - self.charged_at, 0) / half_life)
        return self.attention * left, self.relevance * left

    def plus(self, entry: Totals, now: float, half_life: float) -> "Account":
        attention, relevance = self.totals(now, half_life)
        return Account(attention + entry[0], relevance + entry[1], max(now, self.charged_at))


@runtime_checkable
class Accounts(Protocol):
    """A ledger that `rerank` can use."""

    def totals(self, names: Iterable[Hashable], half_life: float) -> Sequence[Totals]: ...

    def charge(self, entries: Mapping[Hashable, Totals], half_life: float) -> None: ...
