import json
import math
import random
from decimal import Decimal

import numpy as np
import pytest

import esfair
from esfair.cli.config_file import read_config
from esfair.measures import attention_weights
from esfair.policy.loader import ConfigError, build_policy
from esfair.rescorers.base import Candidates, Context, UnusableFeaturesError

MODEL = {
    "format": "esfair-deltr",
    "version": 1,
    "group": {"name": "women", "weight": 1.5},
    "features": [
        {"field": "_score", "weight": 1, "missing": 0},
        {"field": "years", "weight": 0.5, "missing": 4},
    ],
}
POLICY = """upstream: http://localhost:9200
policies:
  jobs:
    groups: {women: {field: gender, values: [f]}}
    rescorer:
      type: deltr
      model: models/m.json
"""


def order(scores, women, years, **settings):
    rescorer = esfair.Deltr(model=MODEL)
    groups, features = {"women": women}, {"years": years}
    return esfair.rerank(scores, groups, rescorer, features=features, **settings).order


@pytest.fixture
def load(tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "p.yml").write_text(POLICY)

    def load(model):
        if model is not None:
            text = model if isinstance(model, str) else json.dumps(model)
            (tmp_path / "models" / "m.json").write_text(text)
        return read_config(tmp_path / "p.yml").policies["jobs"]

    return load


def test_the_top_is_the_models_with_ties_and_the_rest_in_plain_order():
    draw = random.Random(0)
    for _ in range(50):
        scores = sorted(draw.choices(range(6), k=30), reverse=True)
        women, years = draw.choices([True, False, None], k=30), draw.choices([None, 0, 3, 9], k=30)
        totals = [
            score + 1.5 * (woman is True) + 0.5 * (4 if year is None else year)
            for score, woman, year in zip(scores, women, years, strict=True)
        ]
        top = sorted(range(20), key=totals.__getitem__, reverse=True)[:8]
        rest = [index for index in range(30) if index not in top]
        assert order(scores, women, years, k=8, window=20) == top + rest


def test_values_may_be_text_flags_or_missing():
    years = [True, "3", "", np.nan, [5], np.int64(6)]
    assert order([1] * 6, [False] * 6, years) == [5, 4, 2, 3, 1, 0]


@pytest.mark.parametrize("value", ["secret", "nan", math.inf, 10**400, [1, 2], [{"a": 1}]])
def test_other_values_are_refused_and_not_quoted(value):
    with pytest.raises(UnusableFeaturesError, match="`years`") as caught:
        order([2, 1], [False, True], [1, value])
    assert "secret" not in str(caught.value)


def test_full_diagnostics_measure_exposure():
    window = Candidates(2, [2, 1], {"women": [False, True]}, features={"years": [[], []]})
    context = Context(attention_weights("geometric", 2), 2, 2, detailed=True)
    assert esfair.Deltr(model=MODEL).rank(window, context).details == {
        "women": {"exposure_ratio_before": 0.5, "exposure_ratio_after": 2}
    }


def test_the_revision_follows_the_models_contents(load):
    revision = load(MODEL).revision
    assert load(json.dumps(MODEL, indent=4, sort_keys=True)).revision == revision
    assert load(MODEL | {"group": {"name": "women", "weight": 2}}).revision != revision


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (None, "cannot read the model file: No such file or directory"),
        ("{", "the model file is not valid JSON"),
        ("[" * 100_000, "the model file is not valid JSON"),
        (" " * 2**21, "the file is too large"),
        ({"weights": [1]}, "this is not a DELTR model"),
        (MODEL | {"version": "1"}, "the model has no format version"),
        (MODEL | {"version": 2, "trees": []}, "the model has format version 2, and this esfair"),
        (MODEL | {"features": []}, "the model is malformed at 'features'"),
        (MODEL | {"group": {"name": "women", "weight": math.nan}}, "the model is malformed at 'gr"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_model_is_a_mistake_in_the_policy_file(load, tmp_path, model, message):
    with pytest.raises(ConfigError) as caught:
        load(model)
    place = f"{tmp_path / 'p.yml'}:7: policies.jobs.rescorer.model"
    assert str(caught.value).startswith(f"{place}: {message}")


def test_the_policy_must_define_the_models_group(load):
    with pytest.raises(ConfigError, match=r":5: .*got 'young', expected a group of this policy"):
        load(MODEL | {"group": {"name": "young", "weight": 1}})


def test_a_policy_built_in_code_takes_a_loaded_model(load, tmp_path):
    path, groups = tmp_path / "models" / "m.json", {"women": {"field": "gender", "values": ["f"]}}
    revision = load(MODEL).revision
    for rescorer in (esfair.Deltr(model=path), {"type": "deltr", "model": MODEL}):
        assert build_policy("jobs", {"groups": groups, "rescorer": rescorer}).revision == revision
    with pytest.raises(ConfigError, match="no file can be read here"):
        build_policy("jobs", {"groups": groups, "rescorer": {"type": "deltr", "model": str(path)}})


def test_decimals_are_numbers_and_not_missing_values():
    assert order([3, 2, 1], [False] * 3, [Decimal(1), Decimal(10), Decimal(20)]) == [2, 1, 0]


@pytest.mark.parametrize("years", [[1, 2, object()], 3, "123", {0: 1, 1: 2, 2: 3}])
def test_what_is_no_column_of_numbers_is_refused(years):
    with pytest.raises(UnusableFeaturesError, match="years"):
        order([3, 2, 1], [False] * 3, years)
