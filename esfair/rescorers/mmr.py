"""Maximal marginal relevance (Carbonell and Goldstein, SIGIR 1998): variety, and no share."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from pydantic import ConfigDict, Field, field_validator

from esfair.measures.columns import Floats
from esfair.rescorers.base import (
    Candidates,
    Context,
    Placement,
    Rescorer,
    UnusableFeaturesError,
    UnusableScoresError,
)
from esfair.rescorers.settings import as_proportion
from esfair.rescorers.similarity import Similarity, similarity_of

_TIE = 1e-12  # equal gains differ by rounding, and must keep the plain order


class MMR(Rescorer):
    """Fill each position with the hit that best combines its score and being unlike those above.

    `field` holds a vector or text. `lambda_`, which a policy spells `lambda`, is the weight of the
    score: 1 keeps the plain order. Groups play no part.
    """

    model_config = ConfigDict(populate_by_name=True, serialize_by_alias=True)

    name: ClassVar[str] = "mmr"
    has_constraint: ClassVar[bool] = False

    field: str = Field(min_length=1)
    lambda_: float = Field(default=0.5, alias="lambda")

    @field_validator("lambda_", mode="before")
    @classmethod
    def _weight(cls, value: object) -> float:
        return as_proportion(value, example=0.5)

    def rank(self, candidates: Candidates, context: Context) -> Placement | None:
        if not candidates.complete:
            return None
        top = list(range(min(context.wanted, candidates.count)))
        if candidates.count > 1:
            rows = candidates.features[self.field]
            movable = [index for index, row in enumerate(rows) if len(row)]
            if not movable:
                raise UnusableFeaturesError(f"no hit has a value in {self.field}")
            similarity = similarity_of([rows[index] for index in movable], self.field)
            picks = _picks(_relevance(candidates)[movable], similarity, self.lambda_)
            # A hit without the field would look unlike all others, so it keeps its place instead.
            top = [movable[next(picks)] if len(rows[index]) else index for index in top]
        return Placement(top, satisfied=True, satisfied_before=True, figures={})

    def named_groups(self) -> tuple[str, ...]:
        return ()

    def feature_fields(self) -> tuple[str, ...]:
        return (self.field,)

    def is_slow(self, k: int, window: int, group_count: int) -> bool:
        return True  # the work grows with the field's length, which no setting bounds

    def why_idle(self, k: int) -> str | None:
        if self.lambda_ == 1:
            return "With lambda 1 only the score counts, so no hit can move: lower lambda."
        if k == 1:
            return "The best hit always stays first, so with k 1 no hit can move: raise k."
        return None


def _relevance(candidates: Candidates) -> Floats:
    """The scores, scaled so that the window's run from 0 to 1."""
    if candidates.scores is None:
        raise UnusableScoresError("mmr needs scores, and these hits have none")
    scores = np.array(candidates.scores, dtype=np.float64) / 2  # so that the range is finite
    if not np.isfinite(scores).all():
        raise UnusableScoresError("mmr needs finite scores, and one is missing or infinite")
    return (scores - float(scores.min())) / (float(np.ptp(scores)) or 1.0)


def _picks(relevance: Floats, similarity: Similarity, weight: float) -> Iterator[int]:
    merit = weight * relevance
    gains, closest = merit, np.full(len(merit), -np.inf)
    while True:
        pick = int(np.argmax(gains >= gains.max() - _TIE))
        yield pick
        merit[pick] = -np.inf
        closest = np.maximum(closest, similarity(pick))
        gains = merit - (1 - weight) * closest
