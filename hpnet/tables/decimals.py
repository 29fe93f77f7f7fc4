"""Infers the decimal mark of a column or a file, since a cell such as `1,234` is ambiguous."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from hpnet.tables.cells import STRING, as_text, match_column
from hpnet.tables.numbers import decimal_mark, is_money, last_mark, marks_shown, split_quantity
from hpnet.tables.options import FileOptions
from hpnet.tables.origin import origin_of

_SAMPLE_ROWS = 1000
_MARKED = re.compile(r"\d+(?:[.,]\d+)+")


def other_mark(mark: str) -> str:
    return "." if mark == "," else ","


def given_decimal(options: FileOptions, name: str) -> str | None:
    """The mark that the user gave for a column."""
    if not isinstance(options.decimal, dict):
        return options.decimal
    return options.decimal.get(match_column(name, options.decimal) or name)


def column_marks(cells: Iterable[Any]) -> dict[str | None, str]:
    """Extend `marks_shown` with the mark that a column of only ambiguous cells implies.

    Money does not have three decimals, so the point in `51.000TL` separates thousands. So does the
    one in a column that runs from `950` straight on to `1.050`.
    """
    cells = list(cells)
    shown = marks_shown(cells)
    if set(shown) != {None}:
        return shown
    found = [quantity for cell in cells if (quantity := split_quantity(as_text(cell)))]
    marked = [q for q in found if not q.digits[0].isdigit()]
    bare = [int(q.digits[0]) for q in found if q.digits[0].isdigit() and q.digits[0] != "0"]
    money = all(is_money(quantity.unit) and quantity.factor == 1 for quantity in marked)
    continues = (
        len(bare) > 2
        and 500 < max(bare) < 1000
        and min(q.digits[0][:2] for q in marked) in ("1.", "1,")
    )
    if money or continues:
        shown[other_mark(last_mark(marked[0].digits[0]))] = shown[None]
    return shown


def file_mark(table: pd.DataFrame) -> str | None:
    """Return the decimal mark of a table's text cells, or None if they do not settle it."""
    marks = _marks(table)
    if not marks and (table.dtypes == STRING).any() and origin_of(table).delimiter != ";":
        return "."
    return marks.pop() if len(marks) == 1 else None


def proven_mark(table: pd.DataFrame) -> str | None:
    """The one mark that the table's numbers prove, if there is one."""
    marks = _marks(table)
    return marks.pop() if len(marks) == 1 else None


def _marks(table: pd.DataFrame) -> set[str]:
    marks: set[str] = set()
    for _, cells in table.head(_SAMPLE_ROWS).loc[:, table.dtypes == STRING].items():
        # A date such as 1.2.2020 proves nothing.
        numbers = cells[cells.str.contains("[.,]") & ~cells.str.contains(r"\.\d\d?\.", na=False)]
        some = [text for text in map(as_text, cells.head(40)) if text] if len(numbers) else []
        if sum(bool(split_quantity(text)) for text in some) >= len(some) / 2:
            marks |= {mark for mark in marks_shown(numbers.unique()[:100]) if mark}
    return marks


def unambiguous(cell: Any, decimal: str) -> Any:
    """The cell with `1,234` written as `1234`, or as `1,2340` if `decimal` is the comma."""

    def rewritten(found: re.Match[str]) -> str:
        if decimal_mark(found[0]) is not None:
            return found[0]
        return found[0] + "0" if decimal in found[0] else found[0].replace(other_mark(decimal), "")

    return _MARKED.sub(rewritten, cell) if cell and split_quantity(as_text(cell)) else cell
