"""Reading CSV and other delimited text, plain or compressed."""

import csv
import io
import itertools
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import chardet
import clevercsv
import fsspec
import pandas as pd

from hpnet.errors import HpnetError, listing, require
from hpnet.tables.cells import is_missing
from hpnet.tables.layout import HEAD_ROWS, Rows, find_layout, is_numeric
from hpnet.tables.options import FileOptions
from hpnet.tables.origin import Origin

_HEAD_BYTES = 1 << 20
_CHECKED_ROWS = 2000
_LONE_RETURN = re.compile(r"\r(?!\n|\Z)")


def read_delimited(
    path: Path, options: FileOptions, cells: int
) -> Iterator[tuple[pd.DataFrame, int]]:
    """Yield text cells in pieces of about `cells`, each with the file's count of rows."""
    text, encoding, lines = _first_text(path, options)
    require("\0" not in text, "it is not text. hpnet reads CSV, JSON, .parquet and .xlsx files.")
    delimiter = (options.delimiter or _delimiter_of(text)).replace("\\t", "\t")
    # No well-formed CSV has text straight after a quote that follows a backslash.
    escaped = re.search(rf'\\"[^"\r\n{re.escape(delimiter)}]|\\"{delimiter}(?=\s*\\")', text)
    dialect = {"delimiter": delimiter, "escapechar": "\\" if escaped else None}
    rows = _rows(text, dialect)
    stray_returns = False
    if "\n" in text and _LONE_RETURN.search(text):
        joined = _rows(_LONE_RETURN.sub("", text), dialect)
        stray_returns = _share_of_even_rows(joined) > _share_of_even_rows(rows)
        rows = joined if stray_returns else rows
    layout = find_layout(rows[: HEAD_ROWS + (options.header_row or 0)], options)
    _refuse_ragged(rows, layout.first_row, max(layout.names) + 1)
    width = max(map(len, rows)) + 1  # The spare column catches rows with too many cells.
    origin = Origin(delimiter="" if ".tsv" in path.suffixes else delimiter)
    if not options.encoding and not re.match("utf|ascii", encoding.lower()):
        origin.notes = [
            f"Read as {encoding}. If its text looks wrong, give {options.flag('encoding')}."
        ]
    with open_bytes(path) as file:
        chunks = pd.read_csv(
            file,
            **dialect,
            encoding=encoding,
            lineterminator="\n" if stray_returns else None,
            names=range(width),
            index_col=False,
            skiprows=layout.first_row,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            chunksize=max(1, cells // width),
        )
        for chunk in chunks:
            if stray_returns:
                chunk = chunk.apply(lambda column: column.str.strip("\r"))
            table = layout.cut(chunk, layout.first_row)
            yield origin.attach(table), max(lines - layout.first_row, 1)


def open_bytes(path: Path) -> IO[bytes]:
    """The file's content, uncompressed."""
    if path.suffix.lower() != ".zip":
        return fsspec.filesystem("file").open(str(path), compression="infer")
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX", name)]
        require(len(names) == 1, f"it holds {listing(names) or 'nothing'}. Unzip the sales first.")
        return archive.open(names[0])


def encoding_of(content: bytes, options: FileOptions) -> str:
    """The given encoding, or else the detected one."""
    return (
        options.encoding or chardet.detect(content, max_bytes=len(content))["encoding"] or "utf-8"
    )


def _first_text(path: Path, options: FileOptions) -> tuple[str, str, int]:
    """The start of the file as text, its encoding, and its count of lines."""
    with open_bytes(path) as file:
        content = file.read()
    require(content[:_HEAD_BYTES].strip(), "it is empty.")
    encoding = encoding_of(content, options)
    text = content[:_HEAD_BYTES].decode(encoding, errors="ignore").lstrip("\ufeff")
    return text, encoding, content.count(b"\n")


def _delimiter_of(text: str) -> str:
    lines = text.splitlines()[:HEAD_ROWS]
    sample = "\n".join(line for line in lines if len(line) < 20_000)
    dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    return dialect.delimiter if dialect and dialect.delimiter else ","


def _rows(text: str, dialect: dict[str, Any]) -> list[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), _HEAD_BYTES))
    parsed = csv.reader(io.StringIO(text, newline=""), skipinitialspace=True, **dialect)
    return list(itertools.islice(parsed, _CHECKED_ROWS))


def _share_of_even_rows(rows: Rows) -> float:
    widths = Counter(len(row) for row in rows if row)
    return max(widths.values(), default=0) / max(1, widths.total())


def _refuse_ragged(rows: Rows, first_row: int, width: int) -> None:
    """Rows may omit their last cells, but many that are cut or shifted are no table."""
    body = {at: row for at, row in enumerate(rows[first_row:], first_row + 1) if any(row)}
    short = {at: row for at, row in body.items() if len(row) < width}
    if len(short) <= max(2, 0.2 * len(body)):
        return
    longest = max(map(len, body.values()))
    if first_row and width == 2 * longest - 1 and any(map(is_numeric, rows[first_row - 1])):
        raise HpnetError(
            f"row {first_row} holds both the column names and the first row of values, with no "
            f"line end between them. Add one after the name of column {longest}."
        )
    full = [row for row in body.values() if len(row) == longest]
    numeric = [sum(map(is_numeric, cells)) > len(full) / 2 for cells in zip(*full, strict=True)]

    def shifted(row: Any) -> bool:
        fits = [is_numeric(c) == n for c, n in zip(row, numeric, strict=False) if not is_missing(c)]
        return len(row) <= width / 2 or sum(fits) < 0.7 * len(fits)

    broken = [at for at, row in short.items() if shifted(row)]
    require(
        len(broken) <= max(2, 0.1 * len(body)),
        f"{len(broken):,} of its first {len(body):,} rows have fewer cells than its {width} "
        f"columns, and do not line up with them: row {listing(broken)}. A line break inside a cell "
        "splits a row in this way. Put quotes around such cells, or export the file again.",
    )
