"""What a search asks of the ledger's store, as plain data. Every key is a hash."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from esfair.rescorers.equity.accounts import Account, Totals

NO_RECORD = b""


@dataclass(slots=True)
class Read:
    """Answered with `Found`."""

    now: float
    order: bytes  # the key of a viewer's record
    accounts: Sequence[bytes]


@dataclass(slots=True)
class Found:
    record: bytes  # NO_RECORD if there is none, or it has expired
    accounts: list[Account]  # empty ones for keys that the store does not hold


@dataclass(slots=True)
class Swap:
    """Replace a viewer's record, unless someone else has changed it."""

    order: bytes
    expected: bytes
    record: bytes


@dataclass(slots=True)
class Write:
    """Make the swap and add the entries, both or neither. Answered with the record it met.

    Without a swap, the entries are always added.
    """

    now: float
    half_life: float
    swap: Swap | None
    entries: Mapping[bytes, Totals] = field(default_factory=dict)


class StoreError(Exception):
    """The store failed a step. The message holds no credentials."""


class Store(Protocol):
    """Each step is atomic among all the processes that share the store, or raises StoreError."""

    async def read(self, step: Read) -> Found: ...

    async def write(self, step: Write) -> bytes: ...

    async def close(self) -> None: ...


class NoStore:
    """Stands in where no ledger is kept: every search is a first round, and nothing is charged."""

    async def read(self, step: Read) -> Found:
        return Found(NO_RECORD, [Account()] * len(step.accounts))

    async def write(self, step: Write) -> bytes:
        return step.swap.expected if step.swap else NO_RECORD

    async def close(self) -> None:
        pass
