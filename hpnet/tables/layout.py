"""Finds the table in a grid of cells: below any titles, under one or two header rows."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hpnet.errors import HpnetError, require
from hpnet.tables.cells import is_missing
from hpnet.tables.options import FileOptions

HEAD_ROWS = 60
Rows = Sequence[Sequence[str]]
_NUMERIC = re.compile(r"[\W_]*\d[\d\W]*")


@dataclass
class Layout:
    names: dict[int, str]
    """Column names by position. Empty columns without a name are absent."""
    first_row: int
    """The position of the first row of data."""

    def cut(self, cells: pd.DataFrame) -> pd.DataFrame:
        """Name the columns, number the rows as the file does, and drop the empty ones."""
        cells = cells.set_axis(cells.index + 1)
        used: Any = cells != ""
        stray = used.drop(columns=list(self.names)).any(axis=1)
        if stray.any():
            raise HpnetError(
                f"row {stray.idxmax()} has more cells than there are column names. "
                "Name the column, or put quotes around the cell that holds the delimiter."
            )
        return cells.loc[used.any(axis=1), list(self.names)].rename(columns=self.names)


def is_numeric(cell: str) -> bool:
    """Whether the cell is digits and punctuation, as numbers and most dates are."""
    return bool(_NUMERIC.fullmatch(cell))


def find_layout(rows: Rows, options: FileOptions) -> Layout:
    """The layout that the first `rows` of a sheet or a file show."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    require(any(filled), "it is empty.")
    if options.header_row == 0:
        return Layout({at: str(at + 1) for at in range(max(map(len, rows)))}, 0)
    if options.header_row is None:
        # Titles and notes above the table fill fewer cells than the column names do.
        usual = np.quantile([count for count in filled if count], 0.75)
        header = next(at for at, count in enumerate(filled) if count > 0.6 * usual)
        flag = options.flag("header_row")
        require(
            sum(map(is_numeric, rows[header])) < filled[header] / 2
            and not _first_row_is_data(rows[header:]),
            f"row {header + 1} holds values where the column names should be. If there are no "
            f"names, give {flag} 0, and call the columns 1, 2, 3 and so on. Otherwise give the "
            f"row of the names with {flag}.",
        )
    else:
        header = options.header_row - 1
        require(0 <= header < len(rows), f"it has no row {options.header_row} to take names from.")
    body = rows[header + 1 :]
    names: dict[int, str] = {}
    seen: Counter[str] = Counter()
    for at, cell in enumerate(rows[header]):
        if cell.strip() or any(row[at].strip() for row in body if at < len(row)):
            name = " ".join(cell.split()) or f"Unnamed: {at}"
            seen[name] += 1
            names[at] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return Layout(names, header + 1 + _starts_with_second_header(body))


def _first_cells_of_number_columns(rows: Rows) -> list[str]:
    """The first row's cell in each column that is mostly numbers below it."""
    columns = itertools.zip_longest(*rows, fillvalue="")
    return [top for top, *rest in columns if sum(map(is_numeric, rest)) > len(rest) / 2]


def _first_row_is_data(rows: Rows) -> bool:
    """Whether the first row has numbers in most number columns, which a header does not."""
    tops = [top for top in _first_cells_of_number_columns(rows) if not is_missing(top)]
    return sum(map(is_numeric, tops)) > 0.6 * len(tops)


def _starts_with_second_header(body: Rows) -> bool:
    """Whether the first row has words, such as translations or units, over every number column."""
    tops = _first_cells_of_number_columns(body)
    words = [top for top in tops if not is_missing(top)]
    return len(words) >= min(2, len(tops)) > 0 and not any(re.match(r"\W*\d", w) for w in words)
