"""Writing tables, so that text stays text when a spreadsheet opens them."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from hpnet.errors import require
from hpnet.tables.files import PARQUET, WORKBOOKS, replacing

_FORMULA = r"\s*[-+=@]|[\t\r]"
_HARMLESS = r"\s*[-+][\d.,\s]*(?:[eE][-+]?\d+)?"
_PLAIN_NUMBER = r"|-?(?:0|[1-9]\d{0,10})(?:\.\d+)?"
_EXCEL_ROWS = 1_048_575


def check_table_path(path: str | Path) -> None:
    require(
        Path(path).suffix.lower() not in WORKBOOKS - {".xlsx"} | {".zip", ".json", ".hpnet"},
        f"Cannot write a table to {path}. Use .csv, .csv.gz, .tsv, .parquet or .xlsx.",
    )


def write_table(path: str | Path, chunks: pd.DataFrame | Iterable[pd.DataFrame]) -> None:
    """Write a table, whole or piece by piece, in the format that the path's ending names."""
    check_table_path(path)
    suffix = Path(path).suffix.lower()
    write = _xlsx if suffix == ".xlsx" else _parquet if suffix in PARQUET else _delimited
    with replacing(path) as scratch:
        write(scratch, iter([chunks] if isinstance(chunks, pd.DataFrame) else chunks))


def _delimited(path: Path, chunks: Iterator[pd.DataFrame]) -> None:
    delimiter = "\t" if ".tsv" in path.suffixes else ","
    for at, chunk in enumerate(chunks):
        header = _defuse(pd.Series(chunk.columns, dtype=str)).tolist()
        safe = pd.DataFrame({at: _defuse(cells) for at, (_, cells) in enumerate(chunk.items())})
        safe.to_csv(path, mode="a", sep=delimiter, index=False, header=header if at == 0 else False)


def _defuse(cells: pd.Series) -> pd.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if cells.dtype.kind not in "OU":
        return cells
    text = cells.astype("string[pyarrow]").fillna("")
    risky = text.str.match(f"(?:{_FORMULA})")
    return text.mask(risky & ~text.str.fullmatch(_HARMLESS), "'" + text) if risky.any() else text


def _parquet(path: Path, chunks: Iterator[pd.DataFrame]) -> None:
    import pyarrow.parquet as pq

    def to_arrow(chunk: pd.DataFrame) -> pa.Table:
        mixed = {name: "string" for name, dtype in chunk.dtypes.items() if dtype.kind == "O"}
        return pa.Table.from_pandas(chunk.astype(mixed), preserve_index=False)

    first = to_arrow(next(chunks))
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for chunk in chunks:
            writer.write_table(to_arrow(chunk).cast(first.schema))


def _xlsx(path: Path, chunks: Iterator[pd.DataFrame]) -> None:
    parts = []
    for chunk in chunks:
        parts.append(chunk)
        require(
            sum(map(len, parts)) <= _EXCEL_ROWS,
            f"A sheet holds at most {_EXCEL_ROWS:,} rows. Write .csv or .parquet instead.",
        )
    table = pd.concat(parts)
    for name, cells in table.items():
        if (
            isinstance(cells.dtype, pd.StringDtype)
            and cells.str.fullmatch(f"(?:{_PLAIN_NUMBER})").all()
        ):
            table[name] = pd.to_numeric(cells)
        elif cells.dtype.kind == "M":
            table[name] = cells.dt.tz_localize(None)
    with pd.ExcelWriter(path, engine="xlsxwriter") as writer:
        sheet = writer.book.add_worksheet("Sheet1")
        sheet.add_write_handler(str, _write_text)
        table.to_excel(writer, sheet_name="Sheet1", index=False)


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> int | None:
    """Left to itself, xlsxwriter turns text such as `=1+1` and `{=A1}` into formulas."""
    return sheet.write_string(row, column, text, *style) if text else None
