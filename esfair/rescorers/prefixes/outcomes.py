"""A lottery whose orders are worked out only when read, which a search in the proxy never does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Outcomes(Sequence[tuple[float, Sequence[int]]]):
    draws: Sequence[tuple[float, list[int]]]
    order_of: Callable[[list[int]], list[int]] = field(compare=False)

    def __len__(self) -> int:
        return len(self.draws)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Outcomes(self.draws[index], self.order_of)
        chance, drawn = self.draws[index]
        return chance, self.order_of(drawn)
