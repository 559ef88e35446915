"""The label's three parts about the score: recipe, ingredients and stability."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from esfair.measures.columns import Floats

TOP = 10
UNSTABLE_SLOPE = 0.25
_SHOWN_INGREDIENTS = 3
_CURVE_POINTS = 200
_WEAK_FIT = 0.25
_NO_EFFECT = 1e-9  # in standard deviations of the score


@dataclass(frozen=True)
class Spread:
    low: float
    median: float
    high: float


@dataclass(frozen=True)
class Attribute:
    name: str
    weight: float | None
    top: Spread | None  # None where no item has a value
    overall: Spread | None


@dataclass(frozen=True)
class Recipe:
    attributes: Sequence[Attribute]
    sentence: str


@dataclass(frozen=True)
class Ingredients:
    attributes: Sequence[Attribute]  # the strongest has a weight of 1 or -1
    explained: float | None  # the fit's R squared
    sentence: str


@dataclass(frozen=True)
class Stability:
    top_slope: float | None
    overall_slope: float | None
    is_top_stable: bool | None
    is_overall_stable: bool | None
    curve: Sequence[tuple[int, float]]  # places and scores, thinned past the first places
    sentence: str


def attribute(name: str, weight: float | None, values: Floats) -> Attribute:
    return Attribute(name, weight, _spread(values[:TOP]), _spread(values))


def ingredients(scores: Floats | None, numbers: Mapping[str, Floats]) -> Ingredients:
    """Regress the score on standardised columns, in which a missing value is the mean."""
    if scores is None or scores.min() == scores.max():
        return Ingredients([], None, "There are no differing scores to account for.")
    known = {name: np.isfinite(values) for name, values in numbers.items()}
    names = [n for n, values in numbers.items() if known[n].any() and np.ptp(values[known[n]])]
    if not names:
        return Ingredients([], None, "No numeric attribute varies, so none can be weighed.")
    if len(scores) < len(names) + 2:
        return Ingredients([], None, f"There are too few items to weigh {len(names)} attributes.")
    design = np.column_stack([_standardised(numbers[name]) for name in names])
    target = _standardised(scores)
    weights, _, rank, _ = np.linalg.lstsq(design, target)
    strongest = [
        i for i in np.argsort(-abs(weights), kind="stable") if abs(weights[i]) > _NO_EFFECT
    ]
    if not strongest:
        return Ingredients([], 0.0, "No numeric attribute goes with the score.")
    explained = 1 - float(np.mean((target - design @ weights) ** 2))
    shown = [
        attribute(names[i], float(weights[i] / abs(weights).max()), numbers[names[i]])
        for i in strongest[:_SHOWN_INGREDIENTS]
    ]
    sentence = (
        f"Of the numeric attributes, {shown[0].name} goes most strongly with the score, which "
        f"{'rises' if weights[strongest[0]] > 0 else 'falls'} with it. A linear fit on "
        f"{', '.join(names) if len(names) <= TOP else f'all {len(names)}'} accounts for "
        f"{explained:.0%} of the score's variation. That shows association, not cause."
    )
    if explained < _WEAK_FIT:
        sentence += " With so weak a fit, these weights say little about the ranking."
    if rank < len(names):
        sentence += " Some attributes repeat others, so their weights are shared out arbitrarily."
    return Ingredients(shown, explained, sentence)


def stability(scores: Floats | None) -> Stability:
    if scores is None or len(scores) < 2:
        return Stability(None, None, None, None, [], "A slope needs two items with scores.")
    top, overall = _slope(scores[:TOP]), _slope(scores)
    is_top_stable, is_stable = abs(top) > UNSTABLE_SLOPE, abs(overall) > UNSTABLE_SLOPE
    spaced = np.linspace(0, len(scores) - 1, _CURVE_POINTS).round().astype(int)
    positions = np.union1d(spaced, np.arange(min(_CURVE_POINTS, len(scores))))
    words = {True: "stable", False: "unstable"}
    sentence = (
        f"The score changes by {top:.3g} a place in the top {min(TOP, len(scores))} "
        f"({words[is_top_stable]}) and by {overall:.3g} overall ({words[is_stable]}), on a scale "
        f"from {scores.min():.4g} to {scores.max():.4g}."
    )
    curve = [(int(position) + 1, float(scores[position])) for position in positions]
    return Stability(top, overall, is_top_stable, is_stable, curve, sentence)


def _spread(values: Floats) -> Spread | None:
    known = values[np.isfinite(values)]
    return Spread(*map(float, np.quantile(known, [0, 0.5, 1]))) if len(known) else None


def _standardised(values: Floats) -> Floats:
    known = np.isfinite(values)
    scaled = values / abs(values[known]).max()  # squares of large values would overflow
    centred = np.where(known, scaled - scaled[known].mean(), 0.0)
    return centred / float(centred.std())


def _slope(scores: Floats) -> float:
    places = np.arange(len(scores)) - (len(scores) - 1) / 2
    return float((places / (places @ places)) @ (scores - scores[0]))
