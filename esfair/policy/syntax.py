"""From YAML text to nodes that know their lines, with syntax errors put in plain words."""

import re

import yaml
from yaml.reader import ReaderError

MAX_SIZE = 256 * 1024
MAX_DEPTH = 20
TOO_DEEP = f"the nesting is over {MAX_DEPTH} levels deep, or an alias is inside its own anchor"

# PyYAML's complaint, something on the faulty line, and the fix. The first that fits is given.
_FIXES = (
    (r"'\\t'", "\t", "YAML takes no tabs here; use spaces"),
    ("alias", "*", 'quote a pattern that starts with *, like "*-logs"; an alias needs its &anchor'),
    ("duplicate anchor", "&", "this &anchor is already in use; rename it"),
    ("escape", "\\", "double the backslash, or put the value in single quotes"),
    ("got '{'", "${", 'inside [...] or {...} a variable needs quotes, like "${NAME}"'),
    ("", "]:", 'an IPv6 address needs quotes, like "[::1]:9201"'),
)
_GENERAL_FIX = "check the indentation, quotes and brackets, and the space after each colon"


class UnreadableYamlError(Exception):
    """A mistake that keeps the rest of the file from being read."""

    def __init__(self, line: int, text: str) -> None:
        super().__init__(text)
        self.line = line


class _Composer(yaml.BaseLoader):
    """Guesses no types, so that `NO` and `01` stay as typed, and recurses only so far."""

    depth = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise UnreadableYamlError(self.line + 1, TOO_DEEP)
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


def line_of(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def compose(text: str | bytes) -> yaml.Node:
    """The root node of the file's one document."""
    if len(text) > MAX_SIZE:
        raise UnreadableYamlError(
            1, f"the file is over {MAX_SIZE // 1024} KiB; check that it is the policy file"
        )
    try:
        composer = _Composer(text)
    except ReaderError as error:
        raise _encoding_error(error, text) from None
    documents = [node for node in _documents(composer) if node.value != ""]
    if not documents:
        raise UnreadableYamlError(1, "the file is empty; it needs upstream and policies")
    if len(documents) > 1:
        raise UnreadableYamlError(
            line_of(documents[1]), "a second YAML document starts here; remove the --- above it"
        )
    return documents[0]


def _documents(composer: _Composer) -> list[yaml.Node]:
    lines = composer.buffer.splitlines()
    documents = []
    try:
        while composer.check_node():
            documents.append(composer.get_node())
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, lines) from None
    except (ValueError, OverflowError):  # PyYAML calls chr() and int() on what it has not checked
        raise UnreadableYamlError(
            composer.line + 1, "not valid YAML: a number in an escape or directive is too large"
        ) from None
    return [node for node in documents if node is not None]


def _syntax_error(error: yaml.MarkedYAMLError, lines: list[str]) -> UnreadableYamlError:
    complaint = ", ".join(filter(None, (error.context, error.problem)))
    line = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    for pattern, sign, fix in _FIXES:
        if re.search(pattern, complaint) and sign in lines[line]:
            return UnreadableYamlError(line + 1, f"not valid YAML: {fix}")
    # Text pasted from a web page: to YAML these are letters, so it stumbles some lines later.
    for number, earlier in enumerate(lines[: line + 1], start=1):
        if "\xa0" in earlier.partition("#")[0]:
            return UnreadableYamlError(number, "not valid YAML: replace the no-break spaces")
    # An unclosed quote or bracket, or a key with no colon, is noticed only on a later line.
    if error.context_mark and re.search("flow|quoted|simple key", complaint):
        line = error.context_mark.line
    return UnreadableYamlError(line + 1, f"not valid YAML ({complaint}): {_GENERAL_FIX}")


def _encoding_error(error: ReaderError, text: str | bytes) -> UnreadableYamlError:
    # Undecodable input is counted in bytes, and a forbidden character in characters.
    if isinstance(text, bytes) and error.encoding != "unicode":
        line = text.count(b"\n", 0, error.position) + 1
        return UnreadableYamlError(line, "the file is not UTF-8; save it as UTF-8")
    characters = text.decode(errors="replace") if isinstance(text, bytes) else text
    return UnreadableYamlError(
        characters.count("\n", 0, error.position) + 1,
        f"YAML does not allow the character U+{error.character:04X}; "
        "remove it, and save the file as UTF-8",
    )
