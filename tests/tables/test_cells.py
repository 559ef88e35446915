import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from esfair.tables import as_cell
from esfair.tables.cells import csv_lines

CELLS = st.text(' a1,;"\t\r\n=-+@.', max_size=5)


@pytest.mark.parametrize("text", ["=1+1", "+a", "-1+2", "@SUM(A1)", " =A1", "\tx", "\rx", "-"])
def test_formulas_become_text(text):
    assert as_cell(text) == f"'{text}"


@pytest.mark.parametrize("text", ["", "007", "-1.5", "-1,5", "+3", "-2e-3", "a=b", "a@b.example"])
def test_numbers_and_plain_text_stay(text):
    assert as_cell(text) == text


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), st.booleans())
def test_the_standard_reader_gets_the_cells_back(rows, verbatim):
    lines = csv_lines(zip(*rows, strict=True), verbatim=verbatim)
    expected = [[cell if verbatim else as_cell(cell) for cell in row] for row in rows]
    assert list(csv.reader(lines)) == expected
