"""`${NAME}` in a value: text from the environment."""

import re
from collections.abc import Mapping
from types import MappingProxyType

_REFERENCE = re.compile(r"\$\$\{|\$\{(?:(?P<name>[A-Za-z_][A-Za-z0-9_]*)\})?")

# For text from someone who may not see the environment, and so cannot be told to change it.
NO_ENVIRONMENT: Mapping[str, str] = MappingProxyType({})


def substitute(text: str, environ: Mapping[str, str]) -> str:
    """Replace each `${NAME}`, once, and `$${` by `${`. Raises ValueError with the fix."""
    if environ is NO_ENVIRONMENT and "${" in text.replace("$${", ""):
        raise ValueError("no variable is read here; write the value, or $${ for a literal ${")
    names = dict.fromkeys(match["name"] for match in _REFERENCE.finditer(text))
    if unset := [name for name in names if name and name not in environ]:
        raise ValueError(f"the environment has no {' and no '.join(unset)}; set it")

    def replacement(match: re.Match[str]) -> str:
        if match["name"]:
            return environ[match["name"]]
        if match[0] == "$${":
            return "${"
        raise ValueError(
            "write a variable as ${NAME}, with no default, or write $${ for a literal ${"
        )

    return _REFERENCE.sub(replacement, text)
