"""One viewer's dealings with the ledger over one query."""

from dataclasses import dataclass
from typing import Self

import msgspec

from esfair.rescorers.amortized import Amortized
from esfair.rescorers.base import History


class Record(msgspec.Struct, array_like=True, frozen=True):
    """What the store remembers of a viewer's order."""

    top: list[bytes]  # the hash of each hit
    charged: frozenset[int] = frozenset()  # positions, from 0

    @classmethod
    def decoded(cls, data: bytes) -> Self:
        return msgspec.msgpack.decode(data, type=cls)

    def encoded(self) -> bytes:
        return msgspec.msgpack.encode(self)


@dataclass(slots=True)
class Booking:
    rescorer: Amortized
    order: bytes  # the key of the record
    record: bytes  # as the store last showed it
    accounts: list[bytes]
    history: History
