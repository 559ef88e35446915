"""A mistake in the policy file, and the error that reports all of them at once."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from esfair.policy.validation import KeyPath

_LONGEST_QUOTE = 70


@dataclass(frozen=True, slots=True)
class Mistake:
    path: KeyPath
    text: str  # the problem, and the fix
    line: int = 1


class ConfigError(Exception):
    """The settings cannot be used. `str()` gives one line for each mistake."""

    @classmethod
    def listing(cls, mistakes: Iterable[Mistake], source: Path | None) -> "ConfigError":
        """Report mistakes in line order, as `FILE:LINE: key.path: text` if they have a file."""
        ordered = sorted(mistakes, key=lambda mistake: mistake.line)
        return cls("\n".join(dict.fromkeys(_line(mistake, source) for mistake in ordered)))


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "..."


def _line(mistake: Mistake, source: Path | None) -> str:
    place = f"{source}:{mistake.line}" if source else ""
    keys = "".join(
        f"[{part}]" if isinstance(part, int) else f".{shortened(part)}" for part in mistake.path
    )
    line = ": ".join(filter(None, (place, keys.removeprefix("."), mistake.text)))
    # Keys are the user's text: a line break would split the report, and other characters that
    # do not print are often the very mistake.
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
