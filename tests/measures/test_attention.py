import math

import pytest

from esfair.measures import attention_weights


def test_named_models():
    assert attention_weights("log", 3) == pytest.approx((1, 1 / math.log2(3), 0.5))
    assert attention_weights("geometric", 3) == (0.5, 0.25, 0.125)


def test_a_list_is_padded_or_cut():
    assert attention_weights([3, 1], 4) == (3, 1, 0, 0)
    assert attention_weights([3, 1, 1], 2) == (3, 1)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("linear", "expected log, geometric or a list"),
        (["high"], "expected log, geometric or a list"),
        (5, "expected log, geometric or a list"),
        ([], "first attention weight"),
        ([0, 0], "first attention weight"),
        ([1, -1], "0 or more"),
        ([1, math.nan], "finite"),
        ([math.inf], "finite"),
        ([1, 0.2, 0.5], "rises from 0.2 to 0.5 at position 3"),
    ],
)
def test_bad_models(model, message):
    with pytest.raises(ValueError, match=message):
        attention_weights(model, 2)
