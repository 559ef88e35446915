"""The indices that a statement in SQL, PPL or ES|QL seems to read."""

import re

_NAME = r"""[`"']?[\w.*:@+-]+[`"']?"""
_SOURCES = re.compile(
    rf"(?:\b(?:from|join)\s+|\b(?:source|index)\s*+=\s*+)({_NAME}(?:\s*+,\s*+{_NAME})*+)",
    re.IGNORECASE,
)
_LONGEST_READ = 64 * 1024


def statement_target(statement: str) -> str:
    """An index expression, or nothing if none is found. It may name too much, as `FROM` recurs."""
    lists = _SOURCES.findall(statement[:_LONGEST_READ])
    names = (name.strip().strip("`\"'") for listed in lists for name in listed.split(","))
    return ",".join(dict.fromkeys(name for name in names if not name.startswith("_")))
