"""How to open a table. The field docstrings are the `--help`."""

from dataclasses import dataclass
from typing import Literal

DecimalMark = Literal[".", ","]


@dataclass(kw_only=True)
class FileOptions:
    """How to open a table. Each option is detected unless given."""

    encoding: str | None = None
    """The text encoding, such as utf-8, cp1252 or gbk."""
    delimiter: str | None = None
    """The character between cells."""
    sheet: str | list[str] | None = None
    """The workbook's sheet, a list of sheets, or a pattern such as '20*'."""
    header_row: int | None = None
    """The row that holds the column names, counted from 1; 0 if there is none."""
    decimal: DecimalMark | dict[str, DecimalMark] | None = None
    """The decimal mark, '.' or ',': one for the whole file, or a mapping from column to mark."""
    date_format: str | None = None
    """How sale dates are written, such as %d/%m/%Y."""

    def flag(self, name: str) -> str:
        """Return the option's name as the current command spells it, for error messages."""
        return f"--{name}"
