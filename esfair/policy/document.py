"""From YAML nodes to dicts, lists and text, remembering where each value came from."""

import re
from collections.abc import Mapping

import yaml

from esfair.policy.environment import substitute
from esfair.policy.mistakes import Mistake
from esfair.policy.syntax import MAX_DEPTH, TOO_DEEP, UnreadableYamlError, line_of
from esfair.policy.validation import KeyPath

# Aliases let a small file stand for a huge one, so what they expand to is metered, in characters.
_MAX_EXPANDED_SIZE = 1_000_000
_SIZE_OF_A_NODE = 10

_NULLS = ("", "~", "null", "Null", "NULL")
_PLAIN_TAG = re.compile(r"tag:yaml\.org,2002:(str|int|float|bool|null|seq|map)")
_SURROGATE = re.compile(r"[\ud800-\udfff]")

_Entries = dict[str, tuple[yaml.Node, yaml.Node]]


class Document:
    """The file's data. Every scalar is text as typed, or None for a key with no value."""

    def __init__(self, root: yaml.Node, environ: Mapping[str, str]) -> None:
        self.lines: dict[KeyPath, int] = {(): line_of(root)}
        self.templates: dict[KeyPath, str] = {}  # as written, for values that hold a ${NAME}
        self.mistakes: list[Mistake] = []
        self.unread: set[KeyPath] = set()  # values whose mistake makes validating them pointless
        self._environ = environ
        self._size = 0
        self.data = self._read(root, (), depth=0)

    def _read(self, node: yaml.Node, path: KeyPath, depth: int) -> object:
        self._meter(node, depth)
        if not _PLAIN_TAG.fullmatch(node.tag):
            return self._refuse(path, "YAML tags are not supported; remove the !tag, or quote it")
        if isinstance(node, yaml.ScalarNode):
            return self._read_scalar(node, path)
        if isinstance(node, yaml.SequenceNode):
            items = []
            for position, item in enumerate(node.value):
                self.lines[*path, position] = line_of(item)
                items.append(self._read(item, (*path, position), depth + 1))
            return items
        mapping = {}
        for key, (key_node, value) in self._entries(node, path, depth).items():
            self.lines[*path, key] = line_of(key_node)
            mapping[key] = self._read(value, (*path, key), depth + 1)
        return mapping

    def _read_scalar(self, node: yaml.ScalarNode, path: KeyPath) -> object:
        written: str = node.value
        if node.style is None and path[-1:] == ("values",):
            # Here `null` is a value like any other, and a comma might be part of one or not.
            if "," in written:
                return self._refuse(
                    path, "write several values as [a, b], and quote one that holds a comma"
                )
        elif node.style is None and written in _NULLS and path and isinstance(path[-1], str):
            return None
        try:
            text = substitute(written, self._environ)
        except ValueError as error:
            return self._refuse(path, str(error))
        if _SURROGATE.search(text):
            return self._refuse(path, "the text is not valid Unicode; write it in UTF-8")
        if text != written:
            self.templates[path] = written
        return text

    def _entries(self, mapping: yaml.Node, path: KeyPath, depth: int) -> _Entries:
        """A mapping's keys with their nodes, after those that it merges in with `<<`."""
        own: _Entries = {}
        for key_node, value in mapping.value:
            self._meter(key_node, depth)
            key, line = key_node.value, line_of(key_node)
            if not isinstance(key, str) or _SURROGATE.search(key):
                text = "a key must be plain text; quote it, or remove the extra brackets"
                self.mistakes.append(Mistake(path, text, line))
            elif key in own:
                text = f"is on line {line_of(own[key][0])} and again on line {line}; keep one"
                self.mistakes.append(Mistake((*path, key), text, line))
            else:
                own[key] = (key_node, value)
        if "<<" not in own:
            return own
        return self._merged(*own.pop("<<"), path, depth + 1) | own

    def _merged(self, key_node: yaml.Node, value: yaml.Node, path: KeyPath, depth: int) -> _Entries:
        merged: _Entries = {}
        for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
            self._meter(source, depth)
            if isinstance(source, yaml.MappingNode):
                for key, entry in self._entries(source, path, depth).items():
                    merged.setdefault(key, entry)
            else:
                text = "only mappings can be merged; write <<: *name, for a mapping marked &name"
                self.mistakes.append(Mistake((*path, "<<"), text, line_of(key_node)))
        return merged

    def _meter(self, node: yaml.Node, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise UnreadableYamlError(line_of(node), TOO_DEEP)
        self._size += _SIZE_OF_A_NODE + len(node.value)
        if self._size > _MAX_EXPANDED_SIZE:
            raise UnreadableYamlError(
                line_of(node), "with its aliases written out the file is too large; repeat less"
            )

    def _refuse(self, path: KeyPath, text: str) -> str:
        self.mistakes.append(Mistake(path, text, self.lines[path]))
        self.unread.add(path)
        return ""
