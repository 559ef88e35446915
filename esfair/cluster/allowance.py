"""A bound on the bytes that all requests together hold in memory."""

from dataclasses import dataclass


class OverloadedError(Exception):
    """The worker has no room for this request just now."""


@dataclass(slots=True)
class Buffers:
    limit: int
    largest_response: int
    held: int = 0


@dataclass(slots=True)
class Allowance:
    """One request's part of the buffers."""

    buffers: Buffers
    held: int = 0

    def take(self, size: int) -> None:
        buffers = self.buffers
        # A request that is alone may go over: refusing it would be no help, then or later.
        if buffers.held + size > buffers.limit and buffers.held > self.held:
            raise OverloadedError("esfair's buffers are full (`limits.buffer_memory`).")
        buffers.held += size
        self.held += size

    def release(self) -> None:
        self.buffers.held -= self.held
        self.held = 0
