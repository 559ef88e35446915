"""The model that `esfair train` writes and the `deltr` rescorer applies: one weight per feature."""

import json
from collections.abc import Mapping
from typing import Annotated, Final, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from esfair.measures.columns import Flags, Floats

FORMAT: Final = "esfair-deltr"
VERSION: Final = 1
MAX_FEATURES = 1000
MAX_SIZE = 1024 * 1024
SCORE = "_score"  # the feature that is the cluster's score, not a field

_FIX = "write one with `esfair train --output`"


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Feature(_Part):
    field: Annotated[str, Field(min_length=1)]
    weight: float  # per unit of the field, as the documents hold it
    missing: float  # the value of a document that lacks the field


class ProtectedGroup(_Part):
    name: str  # of the policy's group
    weight: float  # added for a hit that is known to be in it


class Model(_Part):
    """A linear scoring function. `training` records how it came about and has no effect."""

    format: Literal["esfair-deltr"] = FORMAT
    version: int = VERSION
    group: ProtectedGroup
    features: Annotated[tuple[Feature, ...], Field(min_length=1, max_length=MAX_FEATURES)]
    training: dict[str, JsonValue] = {}

    def scores(self, values: Floats, protected: Flags) -> Floats:
        """Score items whose `values` have one row each, a column per feature, NaN where missing."""
        filled = np.where(np.isnan(values), [feature.missing for feature in self.features], values)
        # Not a matrix product, whose rounding can differ between rows and so split a tie.
        total: Floats = (filled * [feature.weight for feature in self.features]).sum(axis=1)
        return total + self.group.weight * protected


def parse_model(content: bytes) -> Model:
    """Read a model file's bytes. Raises ValueError, with a message that quotes none of them."""
    if len(content) > MAX_SIZE:
        raise ValueError(f"the file is too large to be a model; {_FIX}")
    try:
        data = json.loads(content)
    except (ValueError, RecursionError):
        raise ValueError(f"the model file is not valid JSON; {_FIX}") from None
    return check_model(data)


def check_model(data: object) -> Model:
    if not isinstance(data, Mapping) or data.get("format") != FORMAT:
        raise ValueError(f"this is not a DELTR model of esfair's; {_FIX}")
    version = data.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"the model has no format version; {_FIX}")
    if version > VERSION:
        raise ValueError(
            f"the model has format version {version}, and this esfair reads up to {VERSION}; "
            "upgrade esfair, or train the model again"
        )
    try:
        return Model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise ValueError(f"the model is malformed at {place!r} ({first['msg']}); {_FIX}") from None
