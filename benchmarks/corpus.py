"""Generated profiles and queries. Words follow Zipf's law, and gender is drawn apart from them."""

import random
from collections.abc import Iterator
from itertools import accumulate, product
from typing import Any

WOMEN_SHARE = 0.3
MAPPINGS = {
    "properties": {
        "gender": {"type": "keyword"},
        "age": {"type": "integer"},
        "city": {"type": "keyword"},
        "headline": {"type": "text"},
        "summary": {"type": "text"},
        "history": {"type": "text", "index": False},
    }
}
_SYLLABLES = ["".join(pair) for pair in product("bdfgklmnprstvz", "aeiou")]
_WORDS = random.Random(0).sample(["".join(parts) for parts in product(_SYLLABLES, repeat=3)], 5000)
_CUMULATIVE_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))
_BYTES_PER_WORD = 7
# Common enough that every query fills a window of 1,000, and rarer than stop words.
_QUERY_WORDS = _WORDS[100:900]


def profiles(count: int, size: int = 1300) -> Iterator[dict[str, Any]]:
    """Documents of about `size` bytes. Past 1.3 kB, the rest is stored but not searched."""
    draw = random.Random(1)

    def text(words: int) -> str:
        return " ".join(draw.choices(_WORDS, cum_weights=_CUMULATIVE_WEIGHTS, k=words))

    for _ in range(count):
        yield {
            "gender": "f" if draw.random() < WOMEN_SHARE else "m",
            "age": draw.randrange(18, 66),
            "city": draw.choice(_WORDS[:50]),
            "headline": text(6),
            "summary": text(draw.randrange(120, 220)),
            "history": text((size - 1300) // _BYTES_PER_WORD),
        }


def searches(seed: int = 2) -> Iterator[dict[str, Any]]:
    """Two-word searches that never repeat. Every other one asks for highlighting."""
    draw, seen = random.Random(seed), set[frozenset[str]]()
    while True:
        words = draw.sample(_QUERY_WORDS, 2)
        if frozenset(words) not in seen:
            seen.add(frozenset(words))
            body: dict[str, Any] = {"query": {"match": {"summary": " ".join(words)}}}
            yield body | ({"highlight": {"fields": {"summary": {}}}} if len(seen) % 2 else {})
