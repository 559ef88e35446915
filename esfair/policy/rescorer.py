"""The `rescorer` section: its `type` picks the method, which validates the other keys itself."""

from collections.abc import Collection, Mapping

from pydantic import ValidationInfo

from esfair.policy.groups import undefined_group
from esfair.policy.validation import (
    KeyPath,
    did_you_mean,
    either,
    expected,
    fold_words,
    objections_below,
    problem,
)
from esfair.rescorers.base import Rescorer
from esfair.rescorers.registry import RESCORERS


def rescorer_kind(settings: Mapping[str, object]) -> type[Rescorer] | None:
    word = settings.get("type")
    return RESCORERS.get(word.lower()) if isinstance(word, str) else None


def parse_rescorer(settings: object, info: ValidationInfo) -> Rescorer:
    if isinstance(settings, Rescorer):
        return settings
    if not isinstance(settings, Mapping):
        raise expected("a mapping such as {type: fair, shares: {women: 0.4}}")
    if "type" not in settings:
        raise problem(f"has no type; add {either(f'type: {name}' for name in RESCORERS)}")
    kind = rescorer_kind(settings)
    if kind is None:
        word = settings["type"]
        objection = expected(either(RESCORERS) + did_you_mean(word, RESCORERS))
        raise objections_below([(("type",), word, objection)])
    own_settings = {key: value for key, value in settings.items() if key != "type"}
    return kind.model_validate(fold_words(kind, own_settings), context=info.context)


def check_named_groups(rescorer: Rescorer, defined: Collection[str]) -> None:
    objections = [
        (_place_of(name, rescorer), name, undefined_group(name, defined))
        for name in rescorer.named_groups()
        if name not in defined
    ]
    if objections:
        raise objections_below(objections)


def _place_of(group: str, rescorer: Rescorer) -> KeyPath:
    for key, setting in rescorer:
        if isinstance(setting, Mapping) and group in setting:
            return (key, group)
        if isinstance(setting, list | tuple) and group in setting:
            return (key, setting.index(group))
    return ()
