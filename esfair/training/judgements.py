"""Judged items as arrays: what training and evaluation work on."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from esfair.measures.columns import INSIDE, Codes, Flags, Floats, Indexes


@dataclass(frozen=True, eq=False)
class Judgements:
    """One entry per item, with each query's items next to each other."""

    fields: tuple[str, ...]  # where a search finds each feature
    values: Floats  # a column per feature, with NaN where it is missing
    labels: Floats  # higher is more relevant
    membership: Codes
    queries: Indexes
    rows: Indexes  # each item's place in its file, from 0
    missing: float | None = None  # what a missing value stands for; None for the feature's mean

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def protected(self) -> Flags:
        flags: Flags = self.membership == INSIDE
        return flags

    @cached_property
    def starts(self) -> Indexes:
        return np.flatnonzero(np.diff(self.queries, prepend=-1))

    @cached_property
    def sizes(self) -> Indexes:
        return np.diff(self.starts, append=len(self))

    @cached_property
    def lists(self) -> list[slice]:
        """Each query's items."""
        return [slice(*ends) for ends in pairwise([*self.starts.tolist(), len(self)])]

    @cached_property
    def stand_ins(self) -> Floats:
        """For each feature, the value that takes the place of a missing one."""
        if self.missing is not None:
            return np.full(len(self.fields), self.missing)
        counts = np.count_nonzero(~np.isnan(self.values), axis=0)
        means: Floats = np.nansum(self.values, axis=0) / np.maximum(counts, 1)
        return means

    def filled_values(self) -> Floats:
        return np.where(np.isnan(self.values), self.stand_ins, self.values)

    def sums(self, column: Floats | Flags) -> Floats:
        """The total over each query."""
        return np.add.reduceat(column, self.starts, dtype=np.float64)

    def spread(self, per_query: Floats | Indexes) -> Floats:
        """Each query's figure, once for each of its items."""
        return np.repeat(per_query, self.sizes, axis=0).astype(np.float64, copy=False)

    def take(self, items: Flags | Indexes) -> Self:
        return replace(
            self,
            values=self.values[items],
            labels=self.labels[items],
            membership=self.membership[items],
            queries=self.queries[items],
            rows=self.rows[items],
        )

    def grouped(self, seed: int) -> Self:
        """Gather each query's items, in random order.

        Files are often sorted by label or by group, and either would otherwise settle every tie.
        """
        chance = np.random.default_rng(seed).random(len(self))
        return self.take(np.lexsort((chance, self.queries)))
