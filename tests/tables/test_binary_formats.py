import datetime
import sys

import duckdb
import pytest
import xlsxwriter

from esfair.extras import MissingExtraError
from esfair.tables import TableError, read_table

ROWS = [["id", "gender", "score"], ["007", "female", 1.5], [10, "male", 1234.25]]
COLUMNS = {"id": ["007", "10"], "gender": ["female", "male"], "score": ["1.5", "1234.25"]}


@pytest.fixture
def book(tmp_path):
    def write(*, finish=lambda sheet: None, **sheets):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "d.m.yy"}) as file:
            for name, rows in sheets.items():
                sheet = file.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
            finish(sheet)
        return tmp_path / "book.xlsx"

    return write


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        [["Applicants"], [], *ROWS],
        [ROWS[0], [], ROWS[1], [" "], ROWS[2]],
        [[], *[[None, *row] for row in ROWS]],
    ],
)
def test_a_sheets_layout_changes_nothing(book, rows):
    assert read_table(book(People=rows)).columns == COLUMNS


def test_numbers_typed_as_text_may_have_decimal_commas(book):
    table = read_table(book(People=[["id", "Score"], ["a", "1,5"], ["b", 2], ["c", "1.234,25"]]))
    assert table.numbers("score").tolist() == [1.5, 2, 1234.25]


def test_dates_booleans_and_errors_become_text(book):
    path = book(
        People=[["Title"], ["day", "hired", "score"], [], [datetime.date(2024, 2, 1), True]],
        finish=lambda sheet: sheet.write_formula(3, 2, "=1/0", value="#DIV/0!"),
    )
    table = read_table(path)
    assert table.columns == {"day": ["2024-02-01"], "hired": ["true"], "score": ["#DIV/0!"]}
    with pytest.raises(TableError, match="row 4: '#DIV/0!' is not a number"):
        table.numbers("score")


def test_a_cell_merged_downwards_is_in_each_row(book):
    rows = [["query", "id"], [None, "a"], [None, "b"]]
    path = book(People=rows, finish=lambda sheet: sheet.merge_range("A2:A3", "nurse"))
    assert read_table(path).columns["query"] == ["nurse", "nurse"]


def test_sheets_are_chosen_by_name_or_announced(book):
    path = book(Cover=[["Applicants"]], Old=[["id"], ["x"]], People=ROWS)
    assert read_table(path, sheet="people").columns == COLUMNS
    assert "read the sheet 'Old' of 'Cover', 'Old', 'People'" in read_table(path).notes[0]
    with pytest.raises(TableError, match=r"no sheet 'New'\. Its sheets are 'Cover', 'Old'"):
        read_table(path, sheet="New")


def test_a_missing_extra_is_named(book, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(MissingExtraError, match=r"excel extra.* pip install 'python-calamine>="):
        read_table(book(People=ROWS))


def test_parquet_keeps_text_and_spells_out_the_rest(tmp_path):
    path = tmp_path / "people.parquet"
    duckdb.sql(
        """FROM (VALUES
            ('007', {'the "sex"': 'f'}, ['a', 'b'], 0.1::FLOAT, 9007199254740993, true),
            ('010', NULL, NULL, 'nan'::FLOAT, NULL, false)
        ) AS people(id, who, tags, score, big, hired)"""
    ).write_parquet(str(path))
    assert read_table(path).columns == {
        "id": ["007", "010"],
        'who.the "sex"': ["f", ""],
        "tags": ['["a","b"]', ""],
        "score": ["0.1", ""],
        "big": ["9007199254740993", ""],
        "hired": ["true", "false"],
    }
    with pytest.raises(TableError, match="only an Excel file has sheets"):
        read_table(path, sheet="People")
