"""The search that typed words stand for, in the commands and on the web page."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

_PLACEHOLDER = re.compile(r'\{\{ *+([^{}"\\]{1,200}?) *\}\}')
_as_json = partial(json.dumps, ensure_ascii=False)


def words_query(words: str, fields: Sequence[str] | None = None) -> dict[str, object]:
    """No character is an operator. Without fields, the index's default ones are searched."""
    where = {"fields": list(fields)} if fields else {}
    # Lenient, or one numeric field would make the cluster refuse every word.
    return {"multi_match": {"query": words, **where, "lenient": True}}


def placeholders(template: Mapping[str, Any]) -> set[str]:
    return set(_PLACEHOLDER.findall(_as_json(template)))


def filled(template: Mapping[str, Any], texts: Mapping[str, str]) -> dict[str, Any]:
    """In JSON a placeholder can stand only inside a string, so escaped text stays text."""

    def escaped(found: re.Match[str]) -> str:
        return _as_json(texts[found[1]])[1:-1] if found[1] in texts else found[0]

    search: dict[str, Any] = json.loads(_PLACEHOLDER.sub(escaped, _as_json(template)))
    return search
