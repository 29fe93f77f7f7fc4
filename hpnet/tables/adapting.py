"""Reads a later file with the training file's conventions, and raises if it contradicts them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from hpnet.errors import HpnetError
from hpnet.tables.cells import unread_cells
from hpnet.tables.dates import ISO, infer_date_format, read_dates, swap_order
from hpnet.tables.decimals import column_marks, given_decimal, other_mark
from hpnet.tables.numbers import marks_shown
from hpnet.tables.options import FileOptions

_SAMPLE_ROWS = 1000


def refuse_changed_marks(
    table: pd.DataFrame, decimals: Mapping[str, str], settled: set[str], options: FileOptions
) -> None:
    """Refuse `1,234` when the file's other numbers contradict the remembered decimal marks.

    Args:
        table: The later file.
        decimals: The remembered mark of each number column.
        settled: Columns in which no number can be ambiguous.
        options: The later file's options.
    """
    # Numbers that pandas or a workbook has already parsed have no mark.
    typed = {name for name, dtype in table.dtypes.items() if dtype.kind in "biuf"}
    texts = {name: table[name] for name in decimals if name not in typed}
    changed = [name for name, cells in texts.items() if _shows_other_mark(cells, decimals[name])]
    for name, cells in texts.items() if changed else []:
        if name in settled or given_decimal(options, name):
            continue
        marks = column_marks(cells.unique())
        if None in marks and (name in changed or decimals[name] not in marks):
            flag = options.flag("decimal")
            raise HpnetError(
                f"{marks[None]!r} in column {name!r} is ambiguous, because column "
                f"{changed[0]!r} has another decimal mark than it had in training. "
                f"Say which this file uses with {flag} , or {flag} ."
            )


def _shows_other_mark(cells: pd.Series, decimal: str) -> bool:
    other = other_mark(decimal)
    # A cell proves the other mark only by containing it, or by repeating this one: 1.234.567.
    texts = (cell for cell in cells.array[:_SAMPLE_ROWS].tolist() if isinstance(cell, str))
    return other in marks_shown(
        {text for text in texts if other in text or text.count(decimal) > 1}
    )


def adapted_date_format(cells: pd.Series, remembered: str, options: FileOptions) -> str:
    """Choose the format of a later file's dates. Day and month are never silently swapped."""
    if options.date_format:
        return options.date_format
    days = read_dates(cells, remembered)
    unread = unread_cells(cells, days)
    if not unread.any():
        return remembered
    flag = options.flag("date_format")
    if np.array_equal(days, read_dates(cells, ISO), equal_nan=True):
        # No cell depends on the remembered format, so another one changes no date already read.
        inferred = infer_date_format(cells[unread], flag)
        if inferred != swap_order(remembered):
            return inferred or remembered
    swapped = cells[unread][~np.isnan(read_dates(cells[unread], swap_order(remembered)))]
    if len(swapped):
        raise HpnetError(
            f"{swapped.iloc[0]!r} in column {cells.name!r} does not fit the format of the "
            f"training file, {remembered}. Give this file's with {flag}."
        )
    return remembered
