import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from esfair.measures import fair_test
from esfair.measures.columns import UNKNOWN
from esfair.rescorers.fair import Fair
from esfair.training.errors import TrainingError
from esfair.training.evaluation import HoldOut, evaluate, random_folds
from esfair.training.fitting import Method, fit
from esfair.training.judgements import Judgements
from esfair.training.objective import Objective
from esfair.training.preprocessing import preprocess


def one_query(values, labels, membership):
    rows = np.arange(len(labels))
    values = np.array(values, dtype=float).reshape(len(rows), -1)
    return Judgements(("a",), values, np.array(labels, float), np.uint8(membership), 0 * rows, rows)


def weights(data, method):
    model = fit(data, method, "g")
    return [*(feature.weight for feature in model.features), model.group.weight]


def test_the_loss_is_the_authors_once_gamma_is_converted():
    data = one_query([0.9, 0.7, 0.6, 0.2], [4, 3, 2, 1], [0, 0, 1, 1])
    design = np.column_stack([data.protected, data.values])
    at = np.array([-0.5, 1])
    assert Objective(data, design, 0)(at)[0] == pytest.approx(1.099177899351441)
    loss, gradient = Objective(data, design, 10 / (4 * math.log(2)) ** 2)(at)
    assert loss == pytest.approx(1.9986471814033204)
    assert gradient == pytest.approx([-1.6165217227593025, 0.5606719219575379])


@pytest.mark.parametrize("seed", range(5))
def test_the_gradient_matches_finite_differences(judgements, seed):
    data = judgements(items=6, seed=seed)
    data.membership[::7] = UNKNOWN
    objective = Objective(data, np.column_stack([data.values, data.protected]), gamma=3)
    at = np.random.default_rng(seed).normal(size=3)
    differences = approx_fprime(at, lambda point: objective(point)[0])
    assert objective(at)[1] == pytest.approx(differences, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("membership", [[0, 0, 0], [1, 1, 1], [UNKNOWN, UNKNOWN, 1], [1, 0, 0]])
def test_no_penalty_without_both_sides_or_when_the_group_leads(membership):
    data = one_query([3, 2, 1], [3, 2, 1], membership)
    plain, penalised = (Objective(data, data.values, gamma)(np.ones(1))[0] for gamma in (0, 100))
    assert plain == penalised


def test_linear_labels_give_back_their_weights_in_any_unit(judgements):
    data = judgements()
    labels = data.values @ [2, -1] - 0.5 * data.protected
    data = replace(data, labels=labels, values=data.values * [1e6, 1e-3] + 7)
    assert weights(data, Method()) == pytest.approx([2e-6, -1e3, -0.5], rel=1e-4)


@pytest.mark.parametrize("gamma", [0.1, 1, 10])
def test_gamma_means_the_same_at_any_length_and_number_of_lists(judgements, gamma):
    short, method = judgements(items=10), Method(gamma)
    expected = weights(short, method)
    assert expected[-1] > weights(short, Method())[-1] + 0.1
    long = short.take(np.repeat(short.rows, 100))
    assert weights(long, method) == pytest.approx(expected, abs=1e-4)
    many = replace(short.take(np.tile(short.rows, 5)), queries=np.arange(300) // 10)
    assert weights(many, method) == pytest.approx(expected, abs=1e-4)


def test_fresh_samples_of_different_lengths_give_like_models(judgements):
    short, long = judgements(100, 100), judgements(5, 2000)
    assert weights(short, Method(0.3)) == pytest.approx(weights(long, Method(0.3)), abs=0.1)


def test_gamma_trades_relevance_for_exposure(judgements):
    data = judgements(20)
    results = [evaluate(data, random_folds(data, 0), Method(g), int) for g in (0, 0.1, 1, 10)]
    ratios, taus = [r.exposure_ratio for r in results], [r.kendall_tau for r in results]
    assert ratios == sorted(ratios)
    assert taus == sorted(taus, reverse=True)
    assert ratios[0] < 0.8 < 0.95 < ratios[-1]


def test_what_cannot_matter_has_no_weight(judgements):
    data = judgements()
    data.values[:, 1] = 0.1 * data.queries
    assert weights(data, Method(1, blind=True))[1:] == [0, 0]


def test_the_held_out_figures_by_hand():
    training = one_query([1, 2, 3], [1, 2, 3], [0, 0, 0])
    test = one_query([4, 3, 2, 1], [1, 3, 2, 1], [0, UNKNOWN, 1, 0])
    result = evaluate(training, HoldOut("", test), Method(), int)
    second, fourth = 1 / math.log2(3), 1 / math.log2(5)
    assert result.ndcg == pytest.approx((2 * second + 0.5) / (2 + second))
    assert result.kendall_tau == pytest.approx(1 / math.sqrt(30))
    assert result.exposure_ratio == pytest.approx(0.5 / ((1 + fourth) / 2))
    assert (result.precision, result.top_share) == (1, 0.25)


def test_a_file_sorted_by_label_does_not_flatter_a_useless_model():
    data = one_query([1] * 500, range(500, 0, -1), [0, 1] * 250).grouped(seed=0)
    assert evaluate(data, HoldOut("", data), Method(blind=True), int).precision <= 0.2


def test_folds_keep_queries_whole_and_test_each_row_once(judgements):
    data = judgements(12)
    splits = list(random_folds(data, 0).splits(data))
    assert all(not set(training.queries) & set(test.queries) for training, test in splits)
    assert sorted(row for _, test in splits for row in test.rows) == list(data.rows)


def test_preprocessed_rankings_pass_and_keep_each_groups_order(judgements):
    data = judgements()
    result = preprocess(data, Fair(shares={"g": 0.3}))
    assert (result.failed_before > 0, result.failed_after) == (True, 0)
    for items in data.lists:
        labels, protected = result.judgements.labels[items], data.protected[items]
        assert sorted(labels) == pytest.approx(np.arange(1, 31) / 30)
        assert fair_test(protected[(-labels).argsort()], 0.3)
        for side in (protected, ~protected):
            assert list(labels[side].argsort()) == list(data.labels[items][side].argsort())


def test_preprocessing_counts_shortfalls_and_refuses_huge_queries(judgements):
    assert preprocess(judgements(), Fair(shares={"g": 0.9})).failed_after == 6
    with pytest.raises(TrainingError, match="up to 10,000 items"):
        preprocess(judgements(1, 10_001), Fair(shares={"g": 0.3}))
