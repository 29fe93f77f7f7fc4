"""Reading the sheets of Excel and OpenDocument workbooks."""

import datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import pandas as pd

from hpnet.errors import listing, naming, require, suggest
from hpnet.tables.cells import match_column, typed
from hpnet.tables.layout import HEAD_ROWS, find_layout
from hpnet.tables.options import FileOptions
from hpnet.tables.paths import as_list


def read_sheets(path: Path, options: FileOptions) -> dict[str, pd.DataFrame]:
    """Read the chosen sheets or, by default, every data sheet if all have the same columns."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    merges = path.suffix.lower() != ".ods"  # calamine finds none in OpenDocument files.
    with CalamineWorkbook.from_path(path) as book:
        names = [
            sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet
        ]
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=merges)
            for name in _chosen(names, options)
        }
    if options.sheet is None:
        # A cover or a page of notes is far smaller and narrower than the sales.
        largest = max(sheet.height * sheet.width for sheet in sheets.values())
        widest = max(sheet.width for sheet in sheets.values())
        sheets = {
            name: sheet
            for name, sheet in sheets.items()
            if sheet.height * sheet.width >= largest / 5
            or (sheet.width > 0.6 * widest and sheet.height > 1)
        }
    if len(sheets) == 1:
        return {name: _table(sheet, options) for name, sheet in sheets.items()}
    choice = (
        f"it has several sheets of data ({listing(sheets)}). Choose with {options.flag('sheet')}"
    )
    tables = {}
    for name, sheet in sheets.items():
        with naming(f"sheet {name!r}" if options.sheet else f"{choice}. In sheet {name!r}"):
            tables[name] = _table(sheet, options)
    first, *rest = (list(table) for table in tables.values())
    alike = all(len(n) == len(first) and all(match_column(c, first) for c in n) for n in rest)
    require(options.sheet or alike, f"{choice}, or read them all with '*'. Their columns differ.")
    return tables


def _chosen(names: list[str], options: FileOptions) -> list[str]:
    chosen = []
    for wanted in as_list(options.sheet):
        found = [wanted] if wanted in names else [n for n in names if fnmatchcase(n, wanted)]
        require(found, f"it has no sheet {wanted!r}. {suggest(wanted, names)}")
        chosen += found
    return chosen or names


def _table(sheet: Any, options: FileOptions) -> pd.DataFrame:
    rows = [[_cell(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    head = rows[: HEAD_ROWS + (options.header_row or 0)]
    layout = find_layout([list(map(str, row)) for row in head], options)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        # A cell that is merged down several rows belongs to each of them.
        if top >= layout.first_row and left in layout.names:
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    table = layout.cut(pd.DataFrame(rows, dtype=object).iloc[layout.first_row :])
    return typed(table.mask(table == ""))


def _cell(cell: Any) -> Any:
    if type(cell) is float and cell.is_integer() and abs(cell) < 2**63:
        return int(cell)
    return pd.Timestamp(cell) if type(cell) is datetime.date else cell
