"""From pydantic's errors to mistakes in the words of the policy file.

This is the only place that shows a value, so it is also the place that keeps those from the
environment, and URLs with their passwords, out of messages.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from esfair.policy.keys import explain_missing_key, explain_unknown_key, intended_key
from esfair.policy.mistakes import shortened
from esfair.policy.validation import KeyPath, did_you_mean, either
from esfair.rescorers.settings import as_number

_EXPECTATIONS = {
    "bool": "true or false",
    "dict": "keys with values, written key: value",
    "finite": "a finite number",
    "float": "a number, written like 0.5",
    "int": "a whole number",
    "invalid": "text as a key",
    "model": "keys with values, written key: value",
    "string": "text",
    "tuple": "a list",
}
_OWN_QUOTE = re.compile(r"^got .*, (?=expected )", re.DOTALL)
_NUMBER = re.compile(r"[+-]?\.?[0-9][\w.+-]*")


def explain(
    error: ValidationError, data: object, templates: Mapping[KeyPath, str]
) -> Iterator[tuple[KeyPath, str]]:
    """Each mistake's place in `data` and its text. `templates` holds the `${NAME}` values."""
    missing: list[KeyPath] = []
    misspelt: set[KeyPath] = set()
    for details in error.errors():
        location = details["loc"]
        if details["type"] == "missing":
            missing.append(location)
        elif details["type"] == "extra_forbidden":
            key, path = str(location[-1]), location[:-1]
            _, section = _follow(path, data)
            if intended := intended_key(key, path, section):
                misspelt.add((*path, "urls" if intended == "url" else intended))
            yield location, explain_unknown_key(key, path, section)
        else:
            path, _ = _follow(location, data)
            yield path, _explain_value(details, path, data, templates)
    for path in missing:
        if path not in misspelt:
            yield path, explain_missing_key(str(path[-1]))


def _follow(location: KeyPath, data: Any) -> tuple[KeyPath, Any]:
    """The steps that exist in the data, and their end. Defaults and short forms add the others."""
    path: KeyPath = ()
    for step in location:
        steps = range(len(data)) if isinstance(data, list | tuple) else data
        if isinstance(steps, Mapping | range) and step in steps:
            path, data = (*path, step), data[step]
    return path, data


def _explain_value(
    details: ErrorDetails, path: KeyPath, data: object, templates: Mapping[KeyPath, str]
) -> str:
    text = _objection(details)
    if text.startswith("expected "):
        if path in templates:
            return f"got the value of {shortened(templates[path])}, {text}"
        return f"got {_describe(details['input'])}, {text}"
    if details["type"] == "value_error":
        return _hide_numbers(text, path, data, templates)
    return text


def _objection(details: ErrorDetails) -> str:
    context = details.get("ctx", {})
    match details["type"]:
        case "expected" | "problem":
            return details["msg"]
        case "value_error":
            # The layers below word their errors for library callers, with the value in front.
            return _OWN_QUOTE.sub("", str(context["error"]))
        case "literal_error":
            words = re.findall(r"'([^']*)'", context["expected"])
            return f"expected {either(words)}{did_you_mean(details['input'], words)}"
        case "greater_than_equal":
            return f"expected {context['ge']} or more"
        case "less_than_equal":
            return f"expected at most {context['le']}"
    family = details["type"].partition("_")[0]
    return f"expected {_EXPECTATIONS.get(family, 'another value')}"


def _describe(value: object) -> str:
    if value is None:
        return "no value"
    if isinstance(value, Mapping):
        return "a mapping"
    if isinstance(value, list | tuple):
        return "a list"
    if isinstance(value, str) and "@" in value:
        return "text with an @"  # a misplaced URL may hold a password
    return shortened(repr(value))


def _hide_numbers(text: str, path: KeyPath, data: object, templates: Mapping[KeyPath, str]) -> str:
    """Name the variable, where a rule that compares neighbouring numbers has quoted its value."""
    hidden = {
        f"{as_number(_follow(place, data)[1]):g}": template
        for place, template in templates.items()
        if place[:-1] in (path, path[:-1])
    }
    hidden.pop("nan", None)
    return _NUMBER.sub(lambda number: hidden.get(f"{as_number(number[0]):g}", number[0]), text)
