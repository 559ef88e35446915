"""One policy: the indices it covers, its groups, and how their hits are reordered."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from operator import or_
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializeAsAny,
    TypeAdapter,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from esfair.measures.attention import attention_weights
from esfair.measures.catalog import MEASURES, Needs, is_much_work
from esfair.policy.durations import Duration
from esfair.policy.groups import (
    AllGroup,
    Group,
    ValueGroup,
    check_parts,
    parse_group,
    parts_first,
)
from esfair.policy.indices import Indices, unmet_naming_rule
from esfair.policy.measures import parse_measures
from esfair.policy.rescorer import check_named_groups, parse_rescorer
from esfair.policy.validation import (
    Name,
    Section,
    did_you_mean,
    expected,
    fold_words,
    not_empty,
    problem,
)
from esfair.rescorers.base import Rescorer
from esfair.rescorers.order import DEFAULT_K, MAX_WINDOW, resolve_window

_NAME_WRITTEN_AS_KEY = object()
_WEIGHTS = TypeAdapter(tuple[float, ...])

Positions = Annotated[int, Field(ge=1, le=MAX_WINDOW)]


class Policy(Section):
    """The settings under one name in `policies`.

    The order of the fields matters: a validator sees those above its own, if they were valid.
    """

    name: Name
    indices: Indices = Field(default=None, validate_default=True)
    groups: Annotated[
        dict[Name, Annotated[Group, BeforeValidator(parse_group)]],
        AfterValidator(not_empty),
        AfterValidator(check_parts),
    ]
    k: Positions = DEFAULT_K
    window: Positions = Field(default=None, validate_default=True)
    rescorer: Annotated[SerializeAsAny[Rescorer], BeforeValidator(parse_rescorer)]
    mode: Literal["enforce", "shadow"] = "enforce"
    rollout: Annotated[float, Field(ge=0, le=1)] = 1.0
    time_budget: Duration = 1.0
    on_error: Literal["pass", "reject"] = "pass"
    on_unsupported: Literal["pass", "reject"] = "pass"
    sorted: Literal["skip", "reorder"] = "skip"
    scores: Literal["descending", "original"] = "descending"
    diagnostics: Literal["summary", "none", "full"] = "summary"
    measures: Annotated[tuple[str, ...], BeforeValidator(parse_measures)] = ()
    attention: Literal["log", "geometric"] | tuple[float, ...] = "log"

    _is_logged: bool = False  # not a setting: it is no key of the file and no part of `revision`

    @cached_property
    def is_logged(self) -> bool:
        """Whether searches are recorded, for which every group is counted among the matches."""
        return self._is_logged

    def logged(self) -> "Policy":
        policy = self.model_construct(**{key: getattr(self, key) for key in Policy.model_fields})
        policy._is_logged = True
        return policy

    @cached_property
    def weights(self) -> tuple[float, ...]:
        """The attention that each of the k positions gets."""
        return tuple(map(float, attention_weights(self.attention, self.k)))

    @cached_property
    def fields(self) -> tuple[str, ...]:
        """The distinct fields that the groups read."""
        groups = self.groups.values()
        return tuple(dict.fromkeys(g.field for g in groups if not isinstance(g, AllGroup)))

    @cached_property
    def fixed_shares(self) -> dict[str, float]:
        """The target shares that the rescorer gives as numbers."""
        shares = self.rescorer.least_shares()
        return {name: share for name, share in shares.items() if not isinstance(share, str)}

    @cached_property
    def counted_groups(self) -> tuple[str, ...]:
        """The groups whose count among all matches the rescorer or a measure needs."""
        counted = self.rescorer.matching_groups()
        return tuple(
            name
            for name in self.groups
            if name in counted
            or Needs.MATCHES in self._measures_need
            or (Needs.TARGET in self._measures_need and not self.fixed_shares.get(name))
        )

    @cached_property
    def needs_window(self) -> bool:
        return self.rescorer.needs_window or Needs.WINDOW in self._measures_need

    @cached_property
    def is_slow(self) -> bool:
        """Whether one search can take too long for the event loop."""
        return (
            self.rescorer.is_slow(self.k, self.window, len(self.groups))
            or Needs.THREAD in self._measures_need
            or is_much_work(len(self.measures) * len(self.groups), self.k, self.window)
        )

    @cached_property
    def _measures_need(self) -> Needs:
        return reduce(or_, [MEASURES[name] for name in self.measures], Needs.NOTHING)

    @cached_property
    def revision(self) -> str:
        """Six hex digits that follow what the policy does, however the file spells it."""
        # Defaults stay out, so that a release with a new key keeps the revisions in old logs.
        settings = self.model_dump(mode="json", exclude={"name", "groups"}, exclude_defaults=True)
        settings["groups"] = {name: _meaning(group) for name, group in self.groups.items()}
        # The one order that has an effect: a hit in several groups counts for the first named.
        settings["method"] = [self.rescorer.name, *self.rescorer.named_groups()]
        return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:6]

    @cached_property
    def _groups_parts_first(self) -> tuple[tuple[str, Group], ...]:
        return tuple((name, self.groups[name]) for name in parts_first(self.groups))

    def memberships(self, values: Mapping[str, Sequence[object]]) -> tuple[bool | None, ...]:
        """For each group in order, whether a hit with these field values is in it."""
        decided: dict[str, bool | None] = dict.fromkeys(self.groups)
        for name, group in self._groups_parts_first:
            if isinstance(group, AllGroup):
                decided[name] = group.membership(decided)
            else:
                decided[name] = group.membership(values.get(group.field, ()))
        return tuple(decided.values())

    @model_validator(mode="before")
    @classmethod
    def _ignore_case_of_words(cls, settings: object) -> object:
        return fold_words(cls, settings) if isinstance(settings, Mapping) else settings

    @field_validator("name", mode="before")
    @classmethod
    def _refuse_name_as_key(cls, name: object) -> object:
        if name is _NAME_WRITTEN_AS_KEY:
            raise problem("a policy's name is its key under policies; remove this key")
        return name

    @field_validator("indices", mode="wrap")
    @classmethod
    def _default_to_name(
        cls, indices: object, validate: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> object:
        if indices is not None:
            return validate(indices)
        if "name" not in info.data:
            return ()
        name = info.data["name"]
        # An alias may have capitals, but a policy called Jobs is far likelier to be a label.
        if rule := unmet_naming_rule(name) or (name != name.lower() and "in lower case"):
            raise problem(f"without indices the policy's name must be {rule}; add indices: [...]")
        return validate([name])

    @field_validator("window", mode="wrap")
    @classmethod
    def _resolve_window(
        cls, window: object, validate: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> int:
        size = None if window is None else validate(window)
        try:
            return resolve_window(info.data.get("k", 1), size)
        except ValueError:
            raise expected("at least k; raise window or lower k") from None

    @field_validator("rescorer")
    @classmethod
    def _check_named_groups(cls, rescorer: Rescorer, info: ValidationInfo) -> Rescorer:
        if "k" in info.data:
            rescorer.check_k(info.data["k"])
        if "groups" in info.data:
            check_named_groups(rescorer, info.data["groups"])
            return rescorer.for_groups(tuple(info.data["groups"]))
        return rescorer

    @field_validator("measures")
    @classmethod
    def _need_full_diagnostics(cls, names: tuple[str, ...], info: ValidationInfo) -> object:
        if names and info.data.get("diagnostics", "full") != "full":
            raise problem("can reveal which hit is in a group; add diagnostics: full to allow that")
        return names

    @field_validator("attention", mode="before")
    @classmethod
    def _check_attention(cls, model: object, info: ValidationInfo) -> object:
        words = ("log", "geometric")
        if isinstance(model, list | tuple):
            model = _WEIGHTS.validate_python(model)
            attention_weights(model, info.data.get("k", len(model)))
        elif model not in words:
            raise expected(f"log, geometric or a list of weights{did_you_mean(model, words)}")
        return model


def with_name(name: object, settings: object) -> object:
    """Give a policy's settings the key that they stand under as their name."""
    if not isinstance(settings, Mapping):
        return settings
    return {**settings, "name": _NAME_WRITTEN_AS_KEY if "name" in settings else name}


def _meaning(group: Group) -> object:
    if isinstance(group, ValueGroup):
        return {"field": group.field, "values": sorted(group.folded_values)}
    if isinstance(group, AllGroup):
        return {"all": sorted(set(group.all))}
    return group.model_dump()
