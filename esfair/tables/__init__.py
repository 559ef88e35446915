"""The one reader of users' data files. Cells stay text until a caller asks for numbers."""

from esfair.tables.cells import as_cell
from esfair.tables.errors import TableError
from esfair.tables.reading import naming, read_table, read_text
from esfair.tables.table import Table

__all__ = ["Table", "TableError", "as_cell", "naming", "read_table", "read_text"]
