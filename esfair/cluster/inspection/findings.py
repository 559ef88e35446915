"""What an inspection reports. Texts may quote the cluster, so they are not yet safe to print."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

_LONGEST_LIST = 8

Level = Literal["note", "warning", "error"]


@dataclass(frozen=True, slots=True)
class Finding:
    level: Level
    text: str


@dataclass(frozen=True, slots=True)
class Chapter:
    title: str
    findings: list[Finding]


def listed(names: Iterable[str]) -> str:
    """A pattern can cover thousands of indices, so only the first few are named."""
    ordered = sorted(names)
    more = len(ordered) - _LONGEST_LIST
    return ", ".join(ordered[:_LONGEST_LIST]) + (f" and {more:,} more" if more > 0 else "")


def counted(count: int, one: str, several: str = "") -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"
