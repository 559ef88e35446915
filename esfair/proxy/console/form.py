"""What the visitor typed, and the search that it stands for."""

from dataclasses import dataclass, fields
from typing import Any, Self
from urllib.parse import parse_qsl

import msgspec

from esfair.policy.indices import unmet_naming_rule
from esfair.policy.policy import Policy
from esfair.search.words import filled, placeholders, words_query

_LARGEST_FILLING = 100_000  # characters, over all the placeholders
_NEVER_SHOWN = ("aggs", "aggregations", "suggest", "highlight", "profile")


class FormError(Exception):
    """The form cannot be used. `field` names the control, and the message has the fix."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


@dataclass(frozen=True)
class Form:
    """Each control's text. Blank means the default."""

    query: str = ""
    policy: str = ""
    target: str = ""
    search: str = ""
    shown: str = ""
    viewer: str = ""
    trial: str = ""
    first: str = ""
    second: str = ""
    # The button that was pressed:
    example: str = ""
    explain: str = ""

    @classmethod
    def posted(cls, data: bytes) -> Self:
        given = dict(parse_qsl(data.decode(errors="replace")))
        return cls(**{field.name: given.get(field.name, "") for field in fields(cls)})

    @property
    def shown_fields(self) -> list[str]:
        return _split(self.shown)

    def indices(self, policy: Policy) -> str:
        names = _split(self.target)
        for name in names:
            if rule := unmet_naming_rule(name):
                raise FormError("target", f"Indices: got {name!r}, expected {rule}.")
        return ",".join(names or policy.indices)

    def body(self) -> dict[str, Any]:
        try:
            template = msgspec.json.decode(self.search.strip() or "{}", type=dict[str, Any])
            written = msgspec.json.encode(template).decode()
        except (msgspec.DecodeError, RecursionError) as error:
            raise FormError("search", f"The search body is not a JSON object: {error}") from None
        if '"fair_rescorer"' in written:
            raise FormError("search", "Remove fair_rescorer, and use the trial settings instead.")
        words = self.query.strip()
        if written.count("{{") * len(words) > _LARGEST_FILLING:
            raise FormError("query", "The query is too long for this search body.")
        shown = {key: value for key, value in template.items() if key not in _NEVER_SHOWN}
        body = filled(shown, {"query": words})
        if words and "query" not in placeholders(template):
            found = words_query(words)
            is_narrowed = "query" in body
            body["query"] = (
                {"bool": {"must": body["query"], "filter": found}} if is_narrowed else found
            )
        return body


def _split(names: str) -> list[str]:
    return [name.strip() for name in names.split(",") if name.strip()]
