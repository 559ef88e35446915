"""One policy of a file, written out again for each value of one of its rescorer's settings."""

from collections.abc import Mapping
from copy import deepcopy
from decimal import Decimal, DecimalException
from functools import reduce
from operator import getitem
from typing import Any, ClassVar

import yaml

from esfair.policy.document import Document
from esfair.policy.policy import Policy
from esfair.policy.syntax import compose

MOST_VALUES = 50


class SweepError(Exception):
    """The setting or its values cannot be swept. The message names the fix."""


class _AsTyped(yaml.SafeDumper):
    """The policy file's reader takes every scalar as text, so few of them need quotes."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def represent_text(self, text: str) -> yaml.ScalarNode:
        is_special = text in ("", "~", "null", "Null", "NULL") or "," in text
        return self.represent_scalar("tag:yaml.org,2002:str", text, '"' if is_special else None)

    def represent_nothing(self, _: None) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", "null")


_AsTyped.add_representer(str, _AsTyped.represent_text)
_AsTyped.add_representer(type(None), _AsTyped.represent_nothing)


def parse_values(written: str) -> list[str]:
    """`a,b,c` as they stand, or `FIRST:LAST:STEP` spelled out."""
    if ":" in written:
        values = _steps(written)
    else:
        values = list(dict.fromkeys(filter(None, map(str.strip, written.split(",")))))
    if not 1 <= len(values) <= MOST_VALUES:
        raise SweepError(f"--values takes from 1 to {MOST_VALUES} values.")
    return values


def _steps(written: str) -> list[str]:
    try:
        first, last, step = map(Decimal, written.split(":"))
        count = int(min((last - first) // step, Decimal(MOST_VALUES))) + 1
        return [f"{(first + number * step).normalize():f}" for number in range(count)]
    except (ValueError, OverflowError, DecimalException):
        raise SweepError("Write --values like 0.3,0.4,0.5 or, in steps, 0.3:0.5:0.1.") from None


def policy_files(
    text: bytes, environ: Mapping[str, str], policy: str, setting: str, values: list[str]
) -> dict[str, str]:
    """For each value, a file of the upstream and that policy. `text` must be a valid file.

    `${NAME}` stays as it was written, and the sections that can hold secrets are left out.
    """
    document = Document(compose(text), environ)
    data: Any = document.data
    for (*parents, last), template in document.templates.items():
        reduce(getitem, parents, data)[last] = template
    files = {}
    for value in values:
        settings = deepcopy(data["policies"][policy])
        _assign(settings["rescorer"], setting, value)
        whole = {"upstream": data["upstream"], "policies": {policy: settings}}
        files[value] = yaml.dump(
            whole, Dumper=_AsTyped, sort_keys=False, allow_unicode=True, default_flow_style=False
        )
    return files


def _assign(rescorer: dict[str, Any], setting: str, value: str) -> None:
    key, dot, group = setting.removeprefix("rescorer.").partition(".")
    if key in Policy.model_fields.keys() - {"groups"}:  # a rescorer may have its own `groups`
        raise SweepError(f"{key} is a key of the policy. Only its rescorer's keys can be tuned.")
    current = rescorer.get(key)
    if not dot and isinstance(current, dict):
        example = f"{key}.{next(iter(current), 'GROUP')}"
        raise SweepError(f"{key} has a value for each group. Name one, like --setting {example}.")
    if dot and not isinstance(current, dict | None):
        raise SweepError(f"{key} has one value for all groups. Write --setting {key}.")
    rescorer[key] = {**(current or {}), group: value} if dot else value
