"""The values that `--protected` names, held against those that a column has."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

from esfair.tables.errors import TableError

_VALUES_LISTED = 12


def protected_values(
    options: Sequence[str], counts: Counter[str], comparable: Callable[[str], str], where: str
) -> list[str]:
    """The values as typed. `counts` is keyed by what `comparable` makes of the column's."""
    values: list[str] = []
    for option in (unicodedata.normalize("NFC", option).strip() for option in options):
        # A comma separates values, unless it is part of one.
        values += [option] if comparable(option) in counts else map(str.strip, option.split(","))
    for value in values:
        if comparable(value) not in counts:
            raise TableError(f"No row has {value!r} in {where}. Its values: {listing(counts)}.")
    return values


def listing(counts: Counter[str]) -> str:
    shown = [f"{value} ({count:,})" for value, count in counts.most_common(_VALUES_LISTED)]
    if len(counts) > _VALUES_LISTED:
        shown.append(f"and {len(counts) - _VALUES_LISTED:,} more")
    return ", ".join(shown) or "none"
