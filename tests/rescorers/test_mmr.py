import math
import random
from collections import Counter

import numpy as np
import pytest
from pydantic import ValidationError

from esfair import MMR, rerank
from esfair.rescorers.base import (
    Candidates,
    Context,
    UnusableFeaturesError,
    UnusableScoresError,
)


def order(scores, column, weight=0.5, k=20):
    groups = {"g": [False] * len(scores)}
    rescorer = MMR(field="f", lambda_=weight)
    return rerank(scores, groups, rescorer, k=k, features={"f": column}).order


def by_definition(scores, vectors, weight):
    def cosine(a, b):
        return math.fsum(map(float.__mul__, a, b)) / (math.hypot(*a) * math.hypot(*b) or 1)

    def gain(index):
        relevance = (scores[index] - min(scores)) / (max(scores) - min(scores))
        closest = max((cosine(vectors[index], vectors[other]) for other in chosen), default=0)
        return round(weight * relevance - (1 - weight) * closest, 11)

    chosen = []
    while len(chosen) < len(scores):
        chosen.append(max((i for i in range(len(scores)) if i not in chosen), key=gain))
    return chosen


def test_worked_example():
    similarity = [[1, 0.9, 0.1, 0.3], [0.9, 1, 0.2, 0.3], [0.1, 0.2, 1, 0.8], [0.3, 0.3, 0.8, 1]]
    assert order([0.9, 0.85, 0.6, 0.5], np.linalg.cholesky(similarity)) == [0, 2, 1, 3]


@pytest.mark.parametrize("weight", [0, 0.3, 0.7, 1])
def test_vectors_and_texts_follow_the_definition(weight):
    rng = random.Random(0)
    for _ in range(30):
        scores = sorted((rng.uniform(-5, 5) for _ in range(10)), reverse=True)
        vectors = [[rng.gauss(0, 1) for _ in range(3)] for _ in scores]
        expected = by_definition(scores, vectors, weight)
        assert order(scores, vectors, weight) == expected
        assert order(scores, np.array(vectors) * 1e200, weight, k=4)[:4] == expected[:4]

        texts = [rng.choices("abcdéf", k=rng.randint(0, 5)) for _ in scores]
        holders = Counter(word for text in texts for word in set(text))
        vectors = [[t.count(w) * math.log(1 + 10 / n) for w, n in holders.items()] for t in texts]
        written = [", ".join(rng.choice([word, word.upper()]) for word in t) for t in texts]
        assert order(scores, written, weight) == by_definition(scores, vectors, weight)


def test_a_hit_without_the_field_keeps_its_place():
    assert order([5, 4, 3, 2, 1], ["a", None, "a", None, "b"], 0.3) == [0, 1, 4, 3, 2]


def test_short_lists_and_ties():
    assert order([], []) == []
    assert order([1], [None]) == [0]
    assert order([1, 1, 1], ["a", "a", "b"]) == [0, 2, 1]
    assert order([1, 1, 1], ["", "!", ""]) == order([1, 1, 1], [[0, 0]] * 3) == [0, 1, 2]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["a", [1, 2]], "only text or only numbers, and has int, str"),
        ([[True, False]] * 2, "and has bool"),
        ([[1, 2], [1, 2, 3]], "one length"),
        ([[1, 2], [1, math.nan]], "missing or infinite"),
        ([[1, 2], [1, 10**400]], "too large"),
        ([1, 2], "single numbers"),
        ([None, None], "no hit has a value in f"),
    ],
)
def test_unusable_fields(column, message):
    with pytest.raises(UnusableFeaturesError, match=message):
        order([2, 1], column)


@pytest.mark.parametrize("scores", [None, [math.inf, 1.0]])
def test_unusable_scores(scores):
    candidates = Candidates(2, scores, {}, features={"f": [["a"], ["b"]]})
    with pytest.raises(UnusableScoresError):
        MMR(field="f").rank(candidates, Context((1.0, 1.0), 2, 2))


def test_settings():
    assert MMR(field="f", **{"lambda": "0.3"}) == MMR(field="f", lambda_=0.3)
    assert "lower lambda" in MMR(field="f", lambda_=1).why_idle(20)
    assert MMR(field="f").why_idle(20) is None
    with pytest.raises(ValidationError, match="from 0 to 1"):
        MMR(field="f", lambda_=2)
