"""What one ranking costs with each method, through `esfair.rerank`, on generated hits."""

import time
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import numpy as np

import esfair
from benchmarks.tables import duration, heading, row
from esfair.rescorers.base import Rescorer

SIZES = ((20, 100), (200, 1000))
_MODEL = Path(__file__).parent.parent / "config" / "deltr-model.json"
_DISJOINT = {"a": 0.25, "b": 0.25, "c": 0.25}
_FIVE = ("women", "young", "rural", "foreign", "disabled")


def _methods() -> dict[str, Rescorer]:
    return {
        "`fair`": esfair.Fair(shares={"a": 0.4}),
        "`fair`, three groups": esfair.Fair(shares=_DISJOINT),
        "`exposure`": esfair.Exposure(constraint="disparate_treatment", groups=("a",)),
        "`exposure`, three groups": esfair.Exposure(
            constraint="disparate_treatment", groups=("a", "b", "c")
        ),
        "`bounds`, `impact_ratio`": esfair.Bounds(impact_ratio=0.8, groups=("a",)),
        "`bounds`, three disjoint groups": esfair.Bounds(
            min_shares=_DISJOINT, max_shares={"a": 0.3}
        ),
        "`bounds`, two overlapping groups": esfair.Bounds(min_shares={"a": 0.3, "women": 0.4}),
        "`bounds`, three overlapping groups": esfair.Bounds(
            min_shares={"a": 0.3, "women": 0.4, "young": 0.3}, max_shares={"women": 0.6}
        ),
        "`bounds`, five overlapping groups": esfair.Bounds(min_shares=dict.fromkeys(_FIVE, 0.3)),
        "`amortized`, items": esfair.Amortized(),
        "`amortized`, groups": esfair.Amortized(level="group"),
        "`deltr`": esfair.Deltr(model=_MODEL),
        "`mmr`, 384 dimensions": esfair.MMR(field="vector", lambda_=0.5),
    }


def run(scale: float) -> None:
    columns = [f"k = {k}, window {n:,}: median, p95" for k, n in SIZES]
    heading("One ranking", "Method", *columns)
    for title, rescorer in _methods().items():
        rounds = (max(int(count * scale), 2) for count in (200, 10))
        row(
            title,
            *(_timed(rescorer, *size, count) for size, count in zip(SIZES, rounds, strict=True)),
        )


def _timed(rescorer: Rescorer, k: int, window: int, rounds: int) -> str:
    rescorer.prepare(k)
    draw, timings = np.random.default_rng(window), []
    # The same hits come back, as they must for a ledger to have anything to even out.
    ledger: dict[str, Any] = {"ledger": esfair.Ledger(), "ids": range(window)}
    ledger = ledger if rescorer.keeps_ledger else {}
    for seed in range(rounds + 1):
        scores, groups, features = _hits(draw, window, rescorer)
        began = time.perf_counter()
        esfair.rerank(scores, groups, rescorer, k=k, seed=seed, features=features, **ledger)
        timings.append(time.perf_counter() - began)
    timings = timings[1:]  # the first pays for imports
    return (
        f"{duration(median(timings))}, {duration(quantiles(timings, n=20, method='inclusive')[-1])}"
    )


def _hits(draw: np.random.Generator, count: int, rescorer: Rescorer) -> tuple[Any, Any, Any]:
    """Every group is thinner at the top, so that each method has work to do."""
    is_protected = draw.random(count) < np.linspace(0.3, 0.95, count)
    labels = np.where(is_protected, draw.integers(3, size=count), -1)
    groups = {name: labels == number for number, name in enumerate(_DISJOINT)}
    groups["women"] = draw.random(count) < np.linspace(0.2, 0.6, count)
    for name in _FIVE[1:] if _FIVE[-1] in rescorer.named_groups() else ["young"]:
        groups[name] = draw.random(count) < np.linspace(0.1, 0.5, count)
    features = {
        field: draw.normal(size=(count, 384) if field == "vector" else count)
        for field in rescorer.feature_fields()
    }
    return np.sort(draw.uniform(5, 10, count))[::-1], groups, features
