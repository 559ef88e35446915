"""DELTR (Zehlike and Castillo, WWW 2020) at search time: order the window by a trained model."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import ValidationInfo, field_validator

from esfair.measures.columns import Floats
from esfair.measures.exposure import demographic_parity_ratio
from esfair.rescorers.base import (
    Candidates,
    Context,
    Membership,
    Placement,
    Rescorer,
    UnusableFeaturesError,
    UnusableScoresError,
)
from esfair.rescorers.deltr_model import MAX_SIZE, SCORE, Model, check_model, parse_model

_MOST_QUICK_VALUES = 4000


class Deltr(Rescorer):
    """Fill the top k with the hits that `model` scores highest. Ties keep the plain order.

    Exposure was weighed in training. No constraint applies to a single search, so none can fail.
    """

    name: ClassVar[str] = "deltr"
    has_constraint: ClassVar[bool] = False

    model: Model

    @field_validator("model", mode="before")
    @classmethod
    def _load(cls, model: object, info: ValidationInfo) -> Model:
        if isinstance(model, Model):
            return model
        if isinstance(model, Mapping):
            return check_model(model)
        if not isinstance(model, str | Path) or not str(model).strip() or "\0" in str(model):
            raise ValueError("expected the path of a model from `esfair train`")
        try:
            return parse_model(cls._read(Path(model), info))
        except OSError as error:
            raise ValueError(f"cannot read the model file: {error.strerror}") from None

    @classmethod
    def _read(cls, path: Path, info: ValidationInfo) -> bytes:
        """This layer opens no files: whoever validates a policy file lends it a reader."""
        if not info.context or not info.context.get("read_file"):
            raise ValueError("no file can be read here; give esfair.Deltr(model=PATH) instead")
        content: bytes = info.context["read_file"](info.context["folder"] / path, MAX_SIZE)
        return content

    def rank(self, candidates: Candidates, context: Context) -> Placement:
        group = self.model.group.name
        members = candidates.groups[group]
        values = np.column_stack([_column(candidates, f.field) for f in self.model.features])
        with np.errstate(over="ignore", invalid="ignore"):
            scores = self.model.scores(values, np.array(members, dtype=bool))
        if not np.isfinite(scores).all():
            raise UnusableFeaturesError("a hit's values are too large for the model to add up")
        top = (-scores).argsort(kind="stable")[: context.wanted].tolist()
        placement = Placement(top, satisfied=True, satisfied_before=True, figures={group: {}})
        if context.detailed:
            shown = top[: context.depth]
            placement.details[group] = {
                "exposure_ratio_before": _exposure_ratio(range(len(shown)), members, context),
                "exposure_ratio_after": _exposure_ratio(shown, members, context),
            }
        return placement

    def named_groups(self) -> tuple[str, ...]:
        return (self.model.group.name,)

    def feature_fields(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(f.field for f in self.model.features if f.field != SCORE))

    def is_slow(self, k: int, window: int, group_count: int) -> bool:
        return window * len(self.model.features) > _MOST_QUICK_VALUES


def _column(candidates: Candidates, field: str) -> Floats:
    if field != SCORE:
        return np.array([_number(values, field) for values in candidates.features[field]])
    if candidates.scores is None:
        raise UnusableScoresError("the model reads _score, and the hits have none")
    return np.array(candidates.scores)


def _number(values: Sequence[Any], field: str) -> float:
    """A hit's one value, or NaN for none. A cluster accepts "3" as a number, and keeps it so."""
    if len(values) > 1:
        raise UnusableFeaturesError(f"a hit has several values in `{field}`; the model needs one")
    if not len(values) or values[0] == "":
        return math.nan
    [value] = values
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise UnusableFeaturesError(f"a hit's `{field}` is not a finite number")
    return number


def _exposure_ratio(top: Sequence[int], members: Membership, context: Context) -> float | None:
    exposure = np.zeros(len(members))
    exposure[list(top)] = context.attention[: len(top)]
    return demographic_parity_ratio(exposure, members)
