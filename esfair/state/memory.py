"""The library's ledger."""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Mapping

from esfair.rescorers.equity.accounts import MOST_ACCOUNTS, Account, Totals


class Ledger:
    """The running totals of `Amortized`, in memory. Pass the same one to each call of `rerank`.

    It holds a million accounts, and then drops those charged longest ago. `clock` gives the time
    in seconds, by which history fades. Use a ledger from one thread at a time.
    """

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._accounts: OrderedDict[Hashable, Account] = OrderedDict()

    def __len__(self) -> int:
        return len(self._accounts)

    def totals(self, names: Iterable[Hashable], half_life: float) -> list[Totals]:
        """Each account's attention and relevance, faded to the present.

        An item's account is named by its id. A group has two: `(name, True)` for its members and
        `(name, False)` for the other items.
        """
        now, empty = self._clock(), Account()
        return [self._accounts.get(name, empty).totals(now, half_life) for name in names]

    def charge(self, entries: Mapping[Hashable, Totals], half_life: float) -> None:
        now, empty = self._clock(), Account()
        for name, entry in entries.items():
            self._accounts[name] = self._accounts.pop(name, empty).plus(entry, now, half_life)
        while len(self._accounts) > MOST_ACCOUNTS:
            self._accounts.popitem(last=False)
