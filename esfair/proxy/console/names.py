"""What to call a hit, and what to show of it: the `shown` fields, or else any not `hidden`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from esfair.evidence.comparison import Hit

_USUAL_TITLES = ("title", "name", "label")
_LONGEST_TEXT = 80
_MOST_FIELDS = 200
_DETAILS = 5


def names_of(hits: Sequence[Hit], shown: Sequence[str], hidden: Sequence[str]) -> list[str]:
    """A different name for each hit: its title, with its plain place if others share that."""
    titles = [_title(hit, shown, hidden) for hit in hits]
    counts = Counter(titles)
    return [
        title if title and counts[title] == 1 else f"{title} #{place}".strip()
        for place, title in enumerate(titles, 1)
    ]


def details_of(hit: Hit, name: str, shown: Sequence[str], hidden: Sequence[str]) -> str:
    texts = _texts(hit)
    choices = shown or [field for field in texts if field not in hidden]
    fields = [field for field in choices if field in texts and texts[field] != name]
    return " · ".join(f"{field}: {texts[field]}" for field in fields[:_DETAILS])


def _title(hit: Hit, shown: Sequence[str], hidden: Sequence[str]) -> str:
    texts = _texts(hit)
    wordy = [key for key, value in hit.source.items() if isinstance(value, str)]
    choices = shown[:1] or [*_USUAL_TITLES, *(key for key in wordy if key not in hidden)]
    return next((texts[field] for field in choices if texts.get(field)), _short(hit.id))


def _texts(hit: Hit) -> dict[str, str]:
    return dict(islice(_flattened(hit.source), _MOST_FIELDS))


def _flattened(source: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in source.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
            continue
        values = value[:_LONGEST_TEXT] if isinstance(value, list) else [value]
        if plain := [str(one) for one in values if isinstance(one, str | int | float)]:
            yield prefix + key, _short(", ".join(plain).strip())


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"
