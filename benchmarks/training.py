"""DELTR training on generated judgements, against the fairsearchdeltr library."""

import time
from statistics import median

import numpy as np

from benchmarks.peers import peer_seconds
from benchmarks.tables import duration, heading, row, times
from esfair.training.fitting import Method, fit
from esfair.training.judgements import Judgements

PEER_ITERATIONS = 10  # of its default 3,000, which would take most of an hour


def run(scale: float) -> None:
    rounds = max(int(5 * scale), 1)
    heading("DELTR training, generated data", "Input", "fairsearchdeltr", "esfair", "Faster")
    small = _generate(queries=5, items=20, features=3)
    theirs, ours = _peer(small), _ours(small, rounds)
    row(
        "5 queries of 20 items, 3 features and the flag",
        f"{duration(theirs)} for {PEER_ITERATIONS} iterations",
        f"{duration(ours)} to convergence",
        times(theirs / ours),
    )
    for queries, items, features in ((50, 200, 5), (1000, 100, 50)):
        ours = _ours(_generate(queries, items, features), rounds)
        task = f"{queries:,} queries of {items} items, {features} features and the flag"
        row(task, "not run", f"{duration(ours)} to convergence", "")


def _generate(queries: int, items: int, features: int) -> Judgements:
    """The labels mark the group down, so that the exposure term has work to do."""
    draw = np.random.default_rng(0)
    count = queries * items
    values = draw.normal(size=(count, features))
    protected = draw.random(count) < 0.4
    labels = values.sum(axis=1) / features**0.5 - protected + draw.normal(0, 0.5, count)
    query = np.arange(count) // items
    fields = tuple(f"f{number}" for number in range(features))
    data = Judgements(fields, values, labels, protected.astype(np.uint8), query, np.arange(count))
    return data.take(np.lexsort((-labels, query)))  # the other library needs the best first


def _ours(data: Judgements, rounds: int) -> float:
    timings = []
    for _ in range(rounds):
        began = time.perf_counter()
        fit(data, Method(gamma=1), "protected")
        timings.append(time.perf_counter() - began)
    return median(timings)


def _peer(data: Judgements) -> float:
    rows = np.column_stack([data.queries, data.rows, data.protected, data.values, data.labels])
    names = ["query", "item", "protected", *data.fields, "label"]
    return peer_seconds(
        "fairsearchdeltr==1.0.2",
        "from fairsearchdeltr import Deltr; from pandas import DataFrame; "
        f"data = DataFrame({rows.tolist()}, columns={names})",
        f"Deltr('protected', 1, {PEER_ITERATIONS}).train(data)",
    )
