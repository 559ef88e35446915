"""Cosine similarity between hits, from a field that holds vectors or text."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from esfair.measures.columns import Floats, number_column
from esfair.rescorers.base import UnusableFeaturesError

Similarity = Callable[[int], Floats]  # from one hit to every hit

_WORD = re.compile(r"\w+")


def similarity_of(rows: Sequence[Sequence[Any]], field: str) -> Similarity:
    """`rows` has each hit's values in the field, and none of them is empty."""
    if all(isinstance(value, str) for row in rows for value in row):
        return _between_texts(rows)
    return _between_vectors(_read_vectors(rows, field))


def _read_vectors(rows: Sequence[Sequence[Any]], field: str) -> Floats:
    try:
        numbers = [number_column(row, field) for row in rows]
    except ValueError:
        raise _wrong_kinds(rows, field) from None
    except OverflowError:
        raise UnusableFeaturesError(f"a vector in {field} has a number that is too large") from None
    flat, lengths = np.concatenate(numbers), set(map(len, rows))
    # Looking at every value's type is slow, and only a 0 or a 1 can have been a boolean.
    if ((flat == 0) | (flat == 1)).any() and any(bool in set(map(type, row)) for row in rows):
        raise _wrong_kinds(rows, field)
    if len(lengths) > 1:
        raise UnusableFeaturesError(
            f"the vectors in {field} must have one length, and have {min(lengths)} "
            f"to {max(lengths)} numbers"
        )
    if lengths == {1}:
        raise UnusableFeaturesError(f"{field} holds single numbers, expected vectors or text")
    if not np.isfinite(flat).all():
        raise UnusableFeaturesError(f"a vector in {field} has a missing or infinite number")
    return flat.reshape(len(rows), -1)


def _wrong_kinds(rows: Sequence[Sequence[Any]], field: str) -> UnusableFeaturesError:
    found = ", ".join(sorted({type(value).__name__ for row in rows for value in row}))
    return UnusableFeaturesError(f"{field} must hold only text or only numbers, and has {found}")


def _between_vectors(vectors: Floats) -> Similarity:
    for norm in (np.inf, 2):  # by the largest entry first, so that no square overflows
        sizes = np.linalg.norm(vectors, norm, axis=1, keepdims=True)
        vectors /= np.where(sizes, sizes, 1)
    return lambda hit: vectors @ vectors[hit]


def _between_texts(rows: Sequence[Sequence[str]]) -> Similarity:
    """TF-IDF over these hits alone, so the query's words, which most share, count least."""
    bags = [Counter(_WORD.findall(" ".join(row).casefold())) for row in rows]
    vocabulary: dict[str, int] = {}
    # One entry for each word of each hit: a dense matrix would not fit for long windows.
    words = np.array([vocabulary.setdefault(w, len(vocabulary)) for b in bags for w in b], np.intp)
    hits = np.repeat(np.arange(len(bags)), [len(bag) for bag in bags])
    weights = np.array([count for bag in bags for count in bag.values()], np.float64)
    weights *= np.log1p(len(bags) / np.bincount(words))[words]
    weights /= np.sqrt(np.bincount(hits, weights**2))[hits]

    def similarity(hit: int) -> Floats:
        own = slice(*hits.searchsorted([hit, hit + 1]))
        vector = np.zeros(len(vocabulary))
        vector[words[own]] = weights[own]
        return np.bincount(hits, weights * vector[words], len(bags)).astype(np.float64)

    return similarity
