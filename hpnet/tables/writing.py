"""Writes tables without changing any cell, and so that spreadsheets keep text as text."""

import codecs
import io
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import fsspec
import pandas as pd
import pyarrow as pa

from hpnet.errors import HpnetError, require
from hpnet.tables.cells import STRING, map_distinct, with_strings, without_nesting
from hpnet.tables.decimals import file_mark
from hpnet.tables.files import COMPRESSED, PARQUET, TEXT, replacing
from hpnet.tables.geometry import bytes_to_text
from hpnet.tables.origin import origin_of
from hpnet.tables.stacking import concatenated

_FORMULA = r"\s*[-+=@]|[\t\r]"
_HARMLESS = r"\s*[-+][\d.,\s]*(?:[eE][-+]?\d+)?"
_EXCEL_ROWS, _EXCEL_CHARACTERS, _EXCEL_DIGITS = 1_048_575, 32_767, 15


@dataclass(frozen=True)
class Style:
    """The conventions of the file that a table's cells came from."""

    delimiter: str = ","
    decimal: str = "."
    geo: str = ""
    """GeoParquet's description of the geometry columns."""
    quoted: bool = False
    """Whether to quote all text, as Arrow does. It writes a long table many times faster."""

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Style":
        """The style of a table that hpnet read."""
        origin = origin_of(table)
        # Spreadsheets that expect semicolons also expect decimal commas.
        decimal = file_mark(table) or ("," if origin.delimiter == ";" else ".")
        if not origin.delimiter:
            return cls(geo=origin.geo)
        return cls(origin.delimiter, decimal)


def check_table_path(path: str | Path) -> None:
    """Refuse a path whose suffix is not a format that `write_table` supports."""
    require(
        Path(path).suffix.lower() in TEXT | COMPRESSED | PARQUET | {".xlsx"},
        f"Cannot write a table to {path}. Use .csv, .csv.gz, .tsv, .parquet or .xlsx.",
    )


def write_table(
    path: str | Path, chunks: pd.DataFrame | Iterable[pd.DataFrame], style: Style | None = None
) -> None:
    """Write a table, and replace any earlier file only once that has succeeded.

    Args:
        path: The file. Its ending names the format.
        chunks: The table, whole or piece by piece.
        style: The conventions to keep. Commas and decimal points unless given.
    """
    check_table_path(path)
    suffix = Path(path).suffix.lower()
    write = _xlsx if suffix == ".xlsx" else _parquet if suffix in PARQUET else _delimited
    pieces = iter([chunks] if isinstance(chunks, pd.DataFrame) else chunks)
    with replacing(path) as scratch:
        write(scratch, pieces, style or Style())


def _delimited(path: Path, chunks: Iterator[pd.DataFrame], style: Style) -> None:
    delimiter = "\t" if ".tsv" in map(str.lower, path.suffixes) else style.delimiter
    plain = True
    with tempfile.TemporaryFile(dir=path.parent) as body:
        for at, chunk in enumerate(map(_without_binary, chunks)):
            header = _as_csv(pd.Series(chunk.columns, dtype=str), style).tolist()
            safe = pd.DataFrame({n: _as_csv(c, style) for n, (_, c) in enumerate(chunk.items())})
            # Arrow ends its rows with a line feed on every system, so their header does too.
            rows, end = (safe.head(0), "\n") if style.quoted else (safe, os.linesep)
            text = rows.to_csv(
                sep=delimiter, index=False, header=header if at == 0 else False, lineterminator=end
            )
            content = text.encode() + (_quoted_rows(safe, delimiter) if style.quoted else b"")
            plain &= content.isascii()
            body.write(content)
        body.seek(0)
        with fsspec.filesystem("file").open(str(path), "wb", compression="infer") as file:
            file.write(b"" if plain else codecs.BOM_UTF8)  # Excel needs it to recognise UTF-8.
            shutil.copyfileobj(body, file)


def _quoted_rows(table: pd.DataFrame, delimiter: str) -> bytes:
    from pyarrow import csv

    rows, content = pa.Table.from_pandas(table, preserve_index=False), io.BytesIO()
    options = csv.WriteOptions(include_header=False, delimiter=delimiter)
    csv.write_csv(rows, content, options)
    return content.getvalue()


def _as_csv(cells: pd.Series, style: Style) -> pd.Series:
    """Apply the style's decimal mark, and put an apostrophe before text that is like a formula."""
    if cells.dtype.kind == "f" and style.decimal != ".":
        if style.quoted:
            cells = pa.array(cells).cast(pa.string()).to_pandas().set_axis(cells.index)
        return cells.astype(STRING).str.replace(".", style.decimal)
    if cells.dtype.kind not in "OU":
        return cells
    text = cells.astype("string[pyarrow]").fillna("")
    # pandas matches _FORMULA cell by cell in Python, so Arrow first rules out the plain cells.
    risky = text.str.contains("^[^0-9A-Za-z]")
    risky[risky] = text[risky].str.match(f"(?:{_FORMULA})").to_numpy(bool)
    return text.mask(risky & ~text.str.fullmatch(_HARMLESS), "'" + text) if risky.any() else text


def _without_binary(table: pd.DataFrame) -> pd.DataFrame:
    """The table with lists, records and geometries as text."""
    table = without_nesting(table).copy(deep=False)
    for name, cells in table.items():
        if cells.dtype != STRING and any(isinstance(c, bytes) for c in cells.dropna().head(1)):
            table[name] = map_distinct(cells, lambda cell: cell and bytes_to_text(cell))
    return table


def _parquet(path: Path, chunks: Iterator[pd.DataFrame], style: Style) -> None:
    import pyarrow.parquet as pq

    def to_arrow(chunk: pd.DataFrame) -> pa.Table:
        return pa.Table.from_arrays([_as_arrow(c) for _, c in chunk.items()], list(map(str, chunk)))

    first = to_arrow(next(chunks))
    described = style.geo and set(json.loads(style.geo)["columns"]) <= set(first.column_names)
    schema = first.schema.with_metadata({"geo": style.geo} if described else {})
    with pq.ParquetWriter(path, schema) as writer:
        writer.write_table(first)
        for chunk in chunks:
            writer.write_table(to_arrow(chunk).cast(first.schema))


def _as_arrow(cells: pd.Series) -> pa.Array:
    """The column in its own type or, if its cells are of several, as text."""
    kind = pd.api.types.infer_dtype(cells) if cells.dtype == object else ""
    huge = kind == "integer" and cells.dropna().abs().max() >= 2**63
    as_text = kind.startswith(("mixed", "empty")) or huge
    return pa.array(cells.astype("string") if as_text else cells, from_pandas=True)


def _xlsx(path: Path, chunks: Iterator[pd.DataFrame], style: Style) -> None:
    parts = []
    for chunk in chunks:
        parts.append(_without_binary(chunk))
        require(
            sum(map(len, parts)) <= _EXCEL_ROWS,
            f"A sheet holds at most {_EXCEL_ROWS:,} rows. Write .csv or .parquet instead.",
        )
    table = with_strings(concatenated(parts))
    for name, cells in table.items():
        table[name] = _as_excel(cells, style.decimal)
    # Built in memory, so that a full disk is one plain error and leaves no temporary files.
    content = io.BytesIO()
    in_memory = {"options": {"in_memory": True}}
    with pd.ExcelWriter(content, engine="xlsxwriter", engine_kwargs=in_memory) as writer:
        sheet = writer.book.add_worksheet("Sheet1")
        sheet.add_write_handler(str, _write_text)
        table.to_excel(writer, sheet_name="Sheet1", index=False)
    path.write_bytes(content.getbuffer())


def _as_excel(cells: pd.Series, decimal: str) -> Any:
    """Text becomes numbers only if each number would be written back as the same text."""
    if isinstance(cells.dtype, pd.StringDtype):
        lengths = cells.str.len()
        if lengths.max() > _EXCEL_CHARACTERS:
            raise HpnetError(
                f"A cell of column {cells.name!r} has {int(lengths.max()):,} characters, and a "
                f"workbook's cell holds {_EXCEL_CHARACTERS:,}. Write .csv or .parquet instead."
            )
        plain = cells.str.fullmatch(
            rf"(?:|0|-?[1-9][0-9]{{0,10}}|-?(?:0|[1-9][0-9]*)[{decimal}][0-9]*[1-9])"
        )
        digits = cells.str.replace(r"^[-0.,]+|[.,]", "", regex=True).str.len()
        exact = (plain | cells.isna()).all() and not digits.max() > _EXCEL_DIGITS
        return pd.to_numeric(cells.str.replace(",", ".")) if exact else cells
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        return cells.dt.tz_localize(None)
    if cells.dtype.kind in "iuO":
        values = pd.Series(cells.tolist(), cells.index, dtype=object)
        if any(map(_too_long_for_excel, values)):
            return values.map(str, "ignore")
        return values
    return cells


def _too_long_for_excel(cell: Any) -> bool:
    return isinstance(cell, int | Decimal) and len(Decimal(cell).as_tuple().digits) > _EXCEL_DIGITS


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> int | None:
    """Write a string as such. By default, xlsxwriter turns `=1+1` and `{=A1}` into formulas."""
    return sheet.write_string(row, column, text, *style) if text else None
