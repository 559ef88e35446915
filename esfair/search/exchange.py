"""How this layer talks to the cluster without doing I/O.

A step of a search is a generator: it yields what it wants fetched and is sent the answer. The
caller decides how that travels, alone or in a batch, and on which thread the step runs.
"""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, TypeVar

from msgspec import Raw

from esfair.search.ledger_steps import Read, Write

T = TypeVar("T")


@dataclass(slots=True)
class Fetch:
    """A search on the client's own target."""

    params: dict[str, str]
    body: dict[str, Any]


@dataclass(slots=True)
class Answer:
    status: int
    data: bytes | Raw  # JSON when the status is 200
    seconds: float = 0.0  # how long it took, leaving out the wait behind other searches


# Asks for the client's own request. It is sent once, however often it is asked for.
OWN_REQUEST = Fetch({}, {})

# A `Fetch` is sent an `Answer`. The steps on the ledger say what they are sent.
Exchange = Generator[Fetch | Read | Write, Any, T]
