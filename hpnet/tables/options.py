"""How to open a table. The field docstrings are the `--help`."""

from dataclasses import dataclass
from typing import Literal

DecimalMark = Literal[".", ","]


@dataclass(kw_only=True)
class FileOptions:
    """How to open a table. Each is detected unless given."""

    encoding: str | None = None
    """Text encoding, such as utf-8, cp1252 or gbk."""
    delimiter: str | None = None
    """The character between cells."""
    sheet: str | list[str] | None = None
    """The workbook's sheet, several, or a pattern such as '20*'."""
    header_row: int | None = None
    """The row that holds the column names, counted from 1; 0 if there is none."""
    decimal: DecimalMark | dict[str, DecimalMark] | None = None
    """The decimal mark in numbers such as 1,234: one for the file, or one for each column."""
    date_format: str | None = None
    """How sale dates are written, such as %d/%m/%Y."""

    def flag(self, name: str) -> str:
        """The option as the command at hand spells it."""
        return f"--{name}"
