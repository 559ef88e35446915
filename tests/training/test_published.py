"""Zehlike and Castillo's DELTR experiments: their splits, and their repository's figures."""

import math

import numpy as np
import pytest

from esfair.rescorers.fair import Fair
from esfair.tables import read_table
from esfair.training.columns import Columns
from esfair.training.evaluation import HoldOut, evaluate, named_folds
from esfair.training.fitting import Method


def methods(length, *gammas):
    """Colour-blind, ordinary, the authors' two gammas on esfair's scale, and pre-processing."""
    deltr = [Method(gamma / (length * math.log(2)) ** 2) for gamma in gammas]
    return [Method(blind=True), Method(), *deltr, Method(fair=Fair(shares={"g": "matching"}))]


def judgements(table, label, query, features):
    return Columns(label, query, "protected", ["1"], {name: name for name in features}).read(table)


@pytest.mark.parametrize(
    ("task", "gammas", "ratios", "taus"),
    [
        # The authors' ratio for pre-processing by gender, 1.01, is not reproduced: see the docs.
        ("gender", (2e5, 1e6), [0.99, 0.90, 0.95, 0.99], [0.230, 0.224, 0.229, 0.228, 0.226]),
        (
            "race_black",
            (1e5, 5e5),
            [0.87, 0.85, 0.90, 0.99, 0.87],
            [0.183, 0.194, 0.168, 0.141, 0.182],
        ),
    ],
)
def test_law_students(shared_data, task, gammas, ratios, taus):
    table = read_table(shared_data / "law_students_deltr.csv")
    data = judgements(table, "zfya", None, ["lsat_z", "ugpa_z"])
    tasks, splits = (np.array(table.columns[name])[data.rows] for name in ("task", "split"))
    training, test = (data.take((tasks == task) & (splits == s)) for s in ("train", "test"))
    results = [
        evaluate(training, HoldOut("", test), method, int)
        for method in methods(len(training), *gammas)
    ]
    # The authors' ratios come from exposures of three digits.
    assert [r.exposure_ratio for r in results[: len(ratios)]] == pytest.approx(ratios, abs=0.015)
    assert [r.kendall_tau for r in results] == pytest.approx(taus, abs=0.005)


def test_trec_experts(shared_data):
    table = read_table(shared_data / "trec_w3c_experts.csv")
    data = judgements(table, "label", "query_id", ["f1", "f2", "f3", "f4", "f5"])
    data = data.take(np.lexsort((data.rows, data.queries)))  # ties in the file's order, as theirs
    folds = named_folds(data, "test_fold", table.columns["test_fold"])
    results = [evaluate(data, folds, method, int) for method in methods(200, 2e4, 5e5)]
    blind, ordinary, small, large, _ = results
    precisions = [0.182, 0.178, 0.180, 0.180, 0.192]
    assert [r.precision for r in results] == pytest.approx(precisions, abs=0.015)
    ratios = [0.94, 0.76, 0.79, 0.83, 0.77]
    assert [r.exposure_ratio for r in results] == pytest.approx(ratios, abs=0.05)
    trade_off = [ordinary, small, large, blind]
    assert sorted(trade_off, key=lambda r: r.exposure_ratio) == trade_off
    assert sorted(trade_off, key=lambda r: -r.kendall_tau) == trade_off
