"""Excel workbooks: one sheet's values, as text."""

import datetime
import io
import unicodedata
from typing import TYPE_CHECKING

from esfair.extras import MissingExtraError
from esfair.tables.errors import TableError
from esfair.tables.layout import LEFT_OUT, SAMPLE_ROWS, Row, find_header, refuse_totals
from esfair.tables.table import Table, named_columns

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook


def read_workbook(source: str, content: bytes, sheet_name: str | None) -> Table:
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise MissingExtraError("Reading an Excel file", "excel") from None
    try:
        sheet, notes = _choose_sheet(
            CalamineWorkbook.from_filelike(io.BytesIO(content)), sheet_name
        )
        grid = _grid(sheet)
    except CalamineError as error:
        raise TableError(
            f"it cannot be opened as a workbook ({error}). Save it again, with no password."
        ) from None
    filled = [number for number, cells in enumerate(grid, 1) if any(cells)]
    header, above = find_header([Row(grid[n - 1], n) for n in filled[:SAMPLE_ROWS]])
    numbers = filled[len(above) + 1 :]
    columns = [[grid[n - 1][column] for n in numbers] for column in range(len(header.cells))]
    refuse_totals(columns)
    notes += [f"row {row.last_line} {LEFT_OUT}" for row in above]
    return Table(
        source,
        named_columns(header.cells, columns),
        tuple(f"{source}: {note}" for note in notes),
        place=lambda row: f"row {numbers[row]}",
    )


def _choose_sheet(book: "CalamineWorkbook", name: str | None) -> tuple["CalamineSheet", list[str]]:
    """The named sheet, or else the first visible one with room for a header and a row."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    names = ", ".join(repr(about.name) for about in sheets)
    if name is not None:
        for about in sheets:
            if about.name.strip().casefold() == name.strip().casefold():
                return book.get_sheet_by_name(about.name, load_merged_cells=True), []
        raise TableError(f"it has no sheet {name!r}. Its sheets are {names}.")
    for about in sheets:
        if about.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
            if sheet.height > 1:
                note = f"read the sheet {about.name!r} of {names}. Choose with --sheet."
                return sheet, [note] if len(sheets) > 1 else []
    raise TableError(f"no visible sheet has a header and rows. Its sheets are {names}.")


def _grid(sheet: "CalamineSheet") -> list[list[str]]:
    from python_calamine import CellError

    grid = [
        [cell.value if isinstance(cell, CellError) else _text(cell) for cell in cells]
        for cells in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    # A cell that is merged downwards speaks for each row beside it, but is stored only once.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for cells in grid[top + 1 : bottom + 1]:
            if any(cells) and left < len(cells):
                cells[left] = grid[top][left]
    return grid


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip())
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")  # Excel stores the id 7 as 7.0
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    return str(cell).lower()
