from math import nan

import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from esfair.tables import TableError
from esfair.tables.numbers import parse_numbers


@pytest.mark.parametrize(
    ("cells", "stated", "expected"),
    [
        (["1", "", "-2.5e1", ".5"], None, [1, nan, -25, 0.5]),
        (["1,234", "2.5"], None, [1234, 2.5]),
        (["1,234", "2,5"], None, [1.234, 2.5]),
        (["0,125"], None, [0.125]),
        (["1\N{NO-BREAK SPACE}234,5", "\N{MINUS SIGN}3"], None, [1234.5, -3]),
        (["1,234"], ",", [1.234]),
        (["1,234"], ".", [1234]),
    ],
)
def test_a_column_is_read_one_way(cells, stated, expected):
    assert_array_equal(parse_numbers(cells, stated=stated, implied="."), expected)


@pytest.mark.parametrize(
    ("cells", "stated", "cause"),
    [
        (["7", "1,234"], None, "row 2: the mark in '1,234' may set off decimals or thousands"),
        (["1,5", "2,5", "n/a"], None, "row 3: 'n/a' is not a number"),
        (["1.5", "2,5"], None, "row 2: '2,5' is not a number"),
        (["inf"], None, "'inf' is not a number"),
        (["1.5"], ",", "'1.5' is not a number"),
        (["1"], "comma", "must be '.' or ','"),
    ],
)
def test_nothing_is_guessed(cells, stated, cause):
    with pytest.raises(TableError, match=cause):
        parse_numbers(cells, stated=stated, implied=".")


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_floats_survive_being_written(numbers):
    assert parse_numbers(list(map(repr, numbers)), stated=None, implied=".").tolist() == numbers
