import math

import pytest

from esfair import measures

# Singh and Joachims' job seekers, ranked by score.
SCORES = [0.82, 0.81, 0.80, 0.79, 0.78, 0.77]
MEN = [True] * 3 + [False] * 3
EXPOSURE = [1 / math.log(1 + position) for position in range(1, 7)]


def test_job_seekers():
    assert measures.group_exposure(EXPOSURE, MEN) == pytest.approx(1.024760596)
    assert measures.demographic_parity_ratio(EXPOSURE, MEN) == pytest.approx(1.815509408)
    assert measures.disparate_treatment_ratio(EXPOSURE, MEN, SCORES) == pytest.approx(1.748268319)
    assert measures.disparate_impact_ratio(EXPOSURE, MEN, SCORES) == pytest.approx(1.819288706)


def test_unknown_items_are_on_neither_side():
    assert measures.demographic_parity_ratio([9, 2, 1], [None, True, False]) == 2


def test_equal_scores_are_equal_merit_even_at_zero():
    assert measures.disparate_treatment_ratio([2, 1], [True, False], [0, 0]) == 2


def test_undefined_figures_are_none():
    assert measures.group_exposure([1], [False]) is None
    assert measures.demographic_parity_ratio([], []) is None
    assert measures.demographic_parity_ratio([1, 1], [True, None]) is None
    assert measures.demographic_parity_ratio([1, 0], [True, False]) is None
    assert measures.disparate_impact_ratio([1, 1], [True, False], [0, 1]) is None


@pytest.mark.parametrize(
    ("exposure", "members", "scores", "message"),
    [
        ([1, 1], [True], [1, 2], "members has 1 rows, expected 2"),
        ([1, 1], [True, False], [1], "scores has 1 rows, expected 2"),
        ([1, math.nan], [True, False], [1, 2], "exposure must be a finite number"),
        ([1, 1], [True, False], [1, -2], "undefined for negative scores"),
    ],
)
def test_bad_input(exposure, members, scores, message):
    with pytest.raises(ValueError, match=message):
        measures.disparate_treatment_ratio(exposure, members, scores)
