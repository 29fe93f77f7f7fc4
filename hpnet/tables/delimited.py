"""Reading CSV and other delimited text, plain or compressed."""

import csv
import io
import itertools
import re
import zipfile
from collections import Counter
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import IO, Any

import chardet
import clevercsv
import fsspec
import pandas as pd
import pyarrow as pa

from hpnet.errors import HpnetError, listing, require
from hpnet.tables.cells import STRING, is_missing
from hpnet.tables.layout import HEAD_ROWS, Rows, find_layout, is_numeric
from hpnet.tables.options import FileOptions
from hpnet.tables.origin import Origin

_HEAD_BYTES = 1 << 20
_CHECKED_ROWS = 2000
_MOST_BYTES_AT_ONCE = 1 << 28
_LONE_RETURN = re.compile(r"\r(?!\n|\Z)")


def read_delimited(
    path: Path, options: FileOptions, cells: int
) -> Iterator[tuple[pd.DataFrame, int]]:
    """Yield the table as text, in chunks of about `cells` cells, each with the file's row count."""
    with open_bytes(path) as file:
        content = file.read()
    require(content[:_HEAD_BYTES].strip(), "it is empty.")
    encoding, lines = encoding_of(content, options), content.count(b"\n")
    text = content[:_HEAD_BYTES].decode(encoding, errors="ignore").lstrip("\ufeff")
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
    unicode = re.fullmatch("utf-?8(-sig)?|ascii", encoding.lower())
    origin = Origin(delimiter="" if ".tsv" in path.suffixes else delimiter)
    if not (options.encoding or unicode):
        flag = options.flag("encoding")
        origin.notes = [f"Read as {encoding}. If its text looks wrong, give {flag}."]
    width = max(map(len, rows))
    plain = unicode and not (escaped or stray_returns) and len(content) < _MOST_BYTES_AT_ONCE
    whole = _regular_table(content, delimiter, width) if plain else None
    del content
    step = max(1, cells // (width + 1))
    if whole is not None:
        chunks = (whole.iloc[at : at + step] for at in range(layout.first_row, len(whole), step))
    else:
        chunks = _any_table(path, dialect, encoding, stray_returns, layout.first_row, width, step)
    for chunk in chunks:
        yield origin.attach(layout.cut(chunk)), max(lines - layout.first_row, 1)


def _regular_table(content: bytes, delimiter: str, width: int) -> pd.DataFrame | None:
    """Read with Arrow, which is faster, or return None if rows are ragged or cells are padded."""
    import pyarrow.csv

    padded = b" " in content and (b"\n " in content or f"{delimiter} ".encode() in content)
    if padded or len(delimiter.encode()) != 1:
        return None
    names = list(map(str, range(width)))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowException:
        return None
    # Arrow lets a quote that is never closed swallow the rest of the file.
    if content.count(b'"') % 2:
        return None
    return table.to_pandas(types_mapper=lambda _: STRING).set_axis(range(width), axis=1)


def _any_table(
    path: Path,
    dialect: dict[str, Any],
    encoding: str,
    stray_returns: bool,
    first_row: int,
    width: int,
    step: int,
) -> Generator[pd.DataFrame, None, None]:
    """The rows from `first_row` on, `step` at a time, indexed by their position in the file."""
    with open_bytes(path) as file:
        reader = pd.read_csv(
            file,
            **dialect,
            encoding=encoding,
            lineterminator="\n" if stray_returns else None,
            names=range(width + 1),  # The spare column catches rows with too many cells.
            index_col=False,
            skiprows=first_row,
            dtype=STRING,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            chunksize=step,
        )
        with reader:
            for chunk in reader:
                chunk.index += first_row
                yield chunk.apply(lambda cells: cells.str.strip("\r")) if stray_returns else chunk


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
    # With DOS code pages among the candidates, a euro sign makes German text pass for Hebrew.
    era = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO
    return (
        options.encoding
        or chardet.detect(content, encoding_era=era, max_bytes=len(content))["encoding"]
        or "utf-8"
    )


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
    """Refuse a file with many truncated or shifted rows. Omitting trailing cells is allowed."""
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
        return len(row) <= width / 2 or longest < 0.75 * width or sum(fits) < 0.7 * len(fits)

    broken = [at for at, row in short.items() if shifted(row)]
    require(
        len(broken) <= max(2, 0.1 * len(body)),
        f"{len(broken):,} of its first {len(body):,} rows have fewer cells than its {width} "
        f"columns, and do not line up with them: row {listing(broken)}. A line break inside a cell "
        "splits a row in this way. Put quotes around such cells, or export the file again.",
    )
