"""Which keys belong where, and so what to tell the author of one that does not."""

from collections.abc import Mapping

from esfair.policy.config import Config, Listen, Upstream
from esfair.policy.groups import AllGroup, RangeGroup, ValueGroup
from esfair.policy.policy import Policy
from esfair.policy.rescorer import rescorer_kind
from esfair.policy.validation import KeyPath, closest, either
from esfair.rescorers.base import Rescorer
from esfair.rescorers.registry import RESCORERS


def _keys_of(rescorer: type[Rescorer]) -> tuple[str, ...]:
    return tuple(field.alias or name for name, field in rescorer.model_fields.items())


_TOP_KEYS = tuple(Config.model_fields)
_UPSTREAM_KEYS = ("url", *sorted(Upstream.model_fields))
_LISTEN_KEYS = tuple(sorted(Listen.model_fields))
_POLICY_KEYS = tuple(key for key in Policy.model_fields if key != "name")
_GROUP_KEYS = tuple(ValueGroup.model_fields | RangeGroup.model_fields | AllGroup.model_fields)

_HOMES: Mapping[str, tuple[str, ...]] = {
    "to the top level": _TOP_KEYS,
    "under upstream": _UPSTREAM_KEYS,
    "under listen": _LISTEN_KEYS,
    "directly under a policy's name": _POLICY_KEYS,
    "under a group's name": _GROUP_KEYS,
    "under rescorer": ("type",),
    **{f"under rescorer, with type: {n}": _keys_of(r) for n, r in RESCORERS.items()},
}

_EXAMPLES = {
    "upstream": "upstream: http://localhost:9200",
    "urls": "url: http://localhost:9200",
    "policies": "policies, with a name for each policy under it",
    "groups": "groups: {women: {field: gender, values: [f]}}",
    "field": "the field to read, like field: gender",
    "values": "values: [...], or a range with lt, lte, gt or gte",
    "rescorer": "rescorer: {type: fair, shares: {women: 0.4}}",
    "shares": "shares: {women: 0.4}",
    "model": "model: model.json, a file from esfair train",
    "constraint": "constraint: demographic_parity, disparate_treatment or disparate_impact",
}


def explain_missing_key(key: str) -> str:
    return f"is missing; add {_EXAMPLES.get(key, 'it')}"


def intended_key(key: str, path: KeyPath, section: Mapping[str, object]) -> str | None:
    """The key that an unknown one in the section at `path` is probably a misspelling of."""
    return None if _homes_of(key) else closest(key, _valid_keys(path, section))


def explain_unknown_key(key: str, path: KeyPath, section: Mapping[str, object]) -> str:
    valid = _valid_keys(path, section)
    if key in valid and valid is _GROUP_KEYS:
        return "a group has a field with values, a field with a range, or all; keep one kind"
    if key in valid:
        return "url and urls are the same setting; keep one"
    if homes := _homes_of(key):
        return f"does not belong here; move it {either(homes)}"
    if ":" in key:
        return "unknown key; put a space after the colon"
    if intended := intended_key(key, path, section):
        return f"unknown key; did you mean {intended!r}?"
    return f"unknown key; the keys here are {', '.join(valid)}"


def _homes_of(key: str) -> list[str]:
    return [home for home, keys in _HOMES.items() if key in keys]


def _valid_keys(path: KeyPath, section: Mapping[str, object]) -> tuple[str, ...]:
    match path:
        case ("upstream",):
            return _UPSTREAM_KEYS
        case ("listen",):
            return _LISTEN_KEYS
        case ("policies", _):
            return _POLICY_KEYS
        case ("policies", _, "groups", _):
            return _GROUP_KEYS
        case ("policies", _, "rescorer") if kind := rescorer_kind(section):
            return ("type", *_keys_of(kind))
    return _TOP_KEYS
