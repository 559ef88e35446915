"""Whose turn it is among the nodes. One that cannot be reached rests, for longer each time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")

FIRST_REST_SECONDS = 0.5
LONGEST_REST_SECONDS = 16.0


@dataclass(slots=True)
class _Rest:
    seconds: float
    until: float


class Rotation(Generic[T]):
    def __init__(self, nodes: Sequence[T]) -> None:
        self._nodes = list(nodes)
        self._turn = 0
        self._resting: dict[T, _Rest] = {}

    def next_order(self, now: float) -> list[T]:
        """The nodes to try for one request."""
        self._turn = (self._turn + 1) % len(self._nodes)
        order = self._nodes[self._turn :] + self._nodes[: self._turn]
        if not self._resting:
            return order
        live = [node for node in order if node not in self._resting]
        # A resting node is better than none, and the last to go down is likeliest to be back.
        resting = list(reversed(self._resting))
        node, rest = min(self._resting.items(), key=lambda entry: entry[1].until)
        if rest.until > now:
            return [*live, *resting]
        # Only this request tries it, so that a silent node holds up no more than one.
        rest.seconds = min(rest.seconds * 2, LONGEST_REST_SECONDS)
        rest.until = now + rest.seconds
        resting.remove(node)
        return [node, *live, *resting]

    def failed(self, node: T, now: float) -> bool:
        """True if the node had been thought alive."""
        earlier = self._resting.get(node)
        seconds = earlier.seconds if earlier else FIRST_REST_SECONDS
        self._resting[node] = _Rest(seconds, now + seconds)
        return earlier is None

    def answered(self, node: T) -> bool:
        """True if the node had been thought dead."""
        return self._resting.pop(node, None) is not None
