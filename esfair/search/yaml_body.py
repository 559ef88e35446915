"""A YAML request body as the JSON that the cluster would take it for.

The cluster's YAML has JSON's types: `2024-01-01` and `1:30` are text to it, unlike to PyYAML.
"""

import json
import re
from dataclasses import dataclass

import yaml

from esfair.search.limits import MAX_DEPTH, MAX_YAML_BYTES, check_size, too_deep

_WORDS = {"": "null", "~": "null"} | {
    spelling: word
    for word in ("true", "false", "null")
    for spelling in (word, word.title(), word.upper())
}
_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
# Clusters differ on these words, and on octal, hexadecimal, 1_000, .5 and .inf.
_DOUBTFUL_WORDS = frozenset({"yes", "no", "on", "off"})
_OTHER_NUMBER = re.compile(r"[-+]?(0[xob]\w+|[0-9_.]*[0-9][0-9_.]*([eE][-+]?[0-9]+)?|\.inf|\.nan)")


@dataclass(slots=True)
class _Collection:
    is_mapping: bool
    entries: int = 0

    @property
    def expects_key(self) -> bool:
        return self.is_mapping and self.entries % 2 == 0

    def next_separator(self) -> str:
        separator = "," if self.expects_key or not self.is_mapping else ":"
        self.entries += 1
        return separator if self.entries > 1 else ""


def yaml_as_json(text: str) -> str:
    """Raises ValueError for bad YAML, and for YAML whose meaning to the cluster is in doubt."""
    check_size(len(text), MAX_YAML_BYTES, "YAML bodies")
    pieces: list[str] = []
    enclosing = [_Collection(is_mapping=False)]
    try:
        for event in yaml.parse(text, yaml.BaseLoader):
            if isinstance(event, yaml.CollectionEndEvent):
                pieces.append("}" if enclosing.pop().is_mapping else "]")
            elif isinstance(event, yaml.NodeEvent):
                is_key = enclosing[-1].expects_key
                pieces += enclosing[-1].next_separator(), _opening(event, is_key)
                if isinstance(event, yaml.CollectionStartEvent):
                    enclosing.append(_Collection(isinstance(event, yaml.MappingStartEvent)))
                if len(enclosing) > MAX_DEPTH:
                    raise too_deep()
    except yaml.YAMLError as error:
        raise ValueError("not YAML") from error
    return "".join(pieces)


def _opening(event: yaml.NodeEvent, is_key: bool) -> str:
    if isinstance(event, yaml.AliasEvent) or getattr(event, "tag", None):
        raise ValueError("aliases and tags are not read")
    if not isinstance(event, yaml.ScalarEvent):
        return "{" if isinstance(event, yaml.MappingStartEvent) else "["
    text = str(event.value)
    if is_key or event.style:
        return json.dumps(text)
    if _JSON_NUMBER.fullmatch(text):
        return text
    if text.count(".") < 2 and _OTHER_NUMBER.fullmatch(text.lower()):
        raise ValueError("a number is not in JSON's notation")
    if text.lower() in _DOUBTFUL_WORDS:
        raise ValueError("a word may be text or a boolean")
    return _WORDS.get(text) or json.dumps(text)
