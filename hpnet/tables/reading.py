"""From a file to a table of cells, indexed by the row numbers that a spreadsheet would show."""

import csv
import io
import itertools
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import chardet
import clevercsv
import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa

from hpnet.errors import HpnetError, listing, require, suggest
from hpnet.tables.cells import is_missing
from hpnet.tables.files import PARQUET, WORKBOOKS
from hpnet.tables.options import FileOptions

MAX_ROWS = 3_000_000
MAX_COLUMNS = 500
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030"]
_HEAD_BYTES = 1 << 20
_HEAD_ROWS = 60
_NUMERIC = re.compile(r"[\W_]*\d[\d\W]*")


@dataclass
class _Layout:
    """Where the table sits in a sheet of cells."""

    names: dict[int, str]
    """Column names by position. Empty columns without a name are absent."""
    first_row: int
    """The position of the first row of data."""


def read_table(path: str | Path, options: FileOptions | None = None) -> pd.DataFrame:
    """The whole table. Text files give text cells, so identifiers keep their leading zeros."""
    chunks = read_chunks(path, options, most_rows=MAX_ROWS)
    return pd.concat([chunk for chunk, _ in chunks])


def read_chunks(
    path: str | Path,
    options: FileOptions | None = None,
    cells: int = 2_000_000,
    most_rows: int | None = None,
) -> Iterator[tuple[pd.DataFrame, int]]:
    """Yield the table in pieces of about `cells` cells, each with the file's count of rows."""
    path = Path(path)
    if not path.is_file():
        beside = [file.name for file in path.parent.glob("*.*") if file.is_file()]
        hint = suggest(path.name, beside) if beside else "Check the path."
        raise HpnetError(f"There is no file {path}. {hint}")
    suffix = path.suffix.lower()
    reader = _workbook if suffix in WORKBOOKS else _parquet if suffix in PARQUET else _delimited
    options, found = options or FileOptions(), False
    try:
        for chunk, total in reader(path, options, cells):
            require(
                chunk.shape[1] <= MAX_COLUMNS,
                f"it has {chunk.shape[1]:,} columns, and the limit is {MAX_COLUMNS}. Drop some.",
            )
            require(
                most_rows is None or total <= most_rows,
                f"it has {total:,} rows, and the limit is {most_rows or 0:,}. Split it by region.",
            )
            if len(chunk):
                found = True
                yield chunk, total
        require(found, "it has column names but no rows.")
    except UnicodeError as error:
        raise HpnetError(
            f"Cannot read {path} as text ({error}). Save it as UTF-8, or give "
            f"{options.flag('encoding')}, such as cp1252."
        ) from error
    except Exception as error:  # Each format's library has its own family of errors.
        raise HpnetError(f"Cannot read {path}: {str(error).strip()}") from error


def _parquet(path: Path, _: FileOptions, cells: int) -> Iterator[tuple[pd.DataFrame, int]]:
    import pyarrow.parquet as pq

    def exact(kind: pa.DataType) -> pd.ArrowDtype | None:
        """One missing cell must not turn long identifiers into rounded floats."""
        return pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None

    with pq.ParquetFile(path) as file:
        start = 1
        for batch in file.iter_batches(max(1, cells // len(file.schema))):
            chunk = batch.to_pandas(ignore_metadata=True, types_mapper=exact)
            nested = [field.name for field in batch.schema if pa.types.is_nested(field.type)]
            chunk[nested] = chunk[nested].map(str, na_action="ignore")
            chunk.index = pd.RangeIndex(start, start + len(chunk))
            start += len(chunk)
            yield chunk, file.metadata.num_rows


def _workbook(path: Path, options: FileOptions, _: int) -> Iterator[tuple[pd.DataFrame, int]]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*load_merged_cells")  # calamine's notice to pandas.
        sheets = pd.read_excel(
            path, None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    if options.sheet is not None:
        require(
            options.sheet in sheets,
            f"it has no sheet {options.sheet!r}. {suggest(options.sheet, sheets)}",
        )
        sheets = {options.sheet: sheets[options.sheet]}
    # A cover or a page of notes is far smaller and narrower than the sales.
    largest = max(sheet.size for sheet in sheets.values())
    widest = max(sheet.shape[1] for sheet in sheets.values())
    tables = [
        name
        for name, sheet in sheets.items()
        if sheet.size >= largest / 5 or (sheet.shape[1] > 0.6 * widest and len(sheet) > 1)
    ]
    require(
        len(tables) == 1,
        f"it has several sheets of data ({listing(tables)}). Choose with {options.flag('sheet')}.",
    )
    sheet = sheets[tables[0]]
    layout = _find_layout(sheet.head(_HEAD_ROWS).map(str).to_numpy().tolist(), options)
    table = _cut(sheet.iloc[layout.first_row :], layout, 0)
    yield table.mask(table == "").infer_objects(), len(table)


def _delimited(path: Path, options: FileOptions, cells: int) -> Iterator[tuple[pd.DataFrame, int]]:
    with _open_bytes(path) as file:
        head = file.read(_HEAD_BYTES)
        blocks = itertools.chain([head], iter(lambda: file.read(_HEAD_BYTES), b""))
        lines = sum(block.count(b"\n") for block in blocks)
    require(head.strip(), "it is empty.")
    encoding = options.encoding or _encoding_of(head)
    text = head.decode(encoding, errors="ignore").lstrip("\ufeff")
    require("\0" not in text, "it is not text. hpnet reads CSV, .parquet and .xlsx files.")
    delimiter = (options.delimiter or _delimiter_of(text)).replace("\\t", "\t")
    parsed = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows = list(itertools.islice(parsed, _HEAD_ROWS + (options.header_row or 0)))
    layout = _find_layout(rows, options)
    width = max(map(len, rows)) + 1  # The spare column catches rows with too many cells.
    with _open_bytes(path) as file:
        chunks = pd.read_csv(
            file,
            sep=delimiter,
            encoding=encoding,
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
            table = _cut(chunk, layout, layout.first_row)
            table.attrs["delimiter"] = delimiter
            yield table, max(lines - layout.first_row, 1)


def _open_bytes(path: Path) -> IO[bytes]:
    if path.suffix.lower() != ".zip":
        return fsspec.filesystem("file").open(str(path), compression="infer")
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX", name)]
        require(len(names) == 1, f"it holds {listing(names) or 'nothing'}. Unzip the sales first.")
        return archive.open(names[0])


def _encoding_of(head: bytes) -> str:
    guess = chardet.detect(
        head, max_bytes=len(head), include_encodings=ENCODINGS, no_match_encoding="utf-8"
    )
    return guess["encoding"] or "utf-8"


def _delimiter_of(text: str) -> str:
    sample = "\n".join(text.splitlines()[:_HEAD_ROWS])
    dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    return dialect.delimiter if dialect and dialect.delimiter else ","


def _find_layout(rows: Sequence[Sequence[str]], options: FileOptions) -> _Layout:
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    require(any(filled), "it is empty.")
    if options.header_row is None:
        # Titles and notes above the table fill fewer cells than the column names do.
        usual = np.quantile([count for count in filled if count], 0.75)
        header = next(at for at, count in enumerate(filled) if count > 0.6 * usual)
        require(
            sum(bool(_NUMERIC.fullmatch(cell)) for cell in rows[header]) < filled[header] / 2,
            f"row {header + 1} holds numbers where the column names should be. "
            f"Add a row of names, or give {options.flag('header_row')}.",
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
    return _Layout(names, header + 1 + _starts_with_second_header(body))


def _starts_with_second_header(body: Sequence[Sequence[str]]) -> bool:
    """Whether the first row has words, such as translations or units, over every number column."""
    columns = itertools.zip_longest(*body, fillvalue="")
    tops = [
        top
        for top, *rest in columns
        if sum(bool(_NUMERIC.fullmatch(cell)) for cell in rest) > len(rest) / 2
    ]
    words = [top for top in tops if not is_missing(top)]
    return len(words) >= min(2, len(tops)) > 0 and not any(re.match(r"\W*\d", w) for w in words)


def _cut(cells: pd.DataFrame, layout: _Layout, skipped: int) -> pd.DataFrame:
    """Name the columns, number the rows as the file does, and drop the empty ones."""
    cells = cells.set_axis(cells.index + skipped + 1)
    used: Any = cells != ""
    stray = used.drop(columns=list(layout.names)).any(axis=1)
    if stray.any():
        raise HpnetError(
            f"row {stray.idxmax()} has more cells than there are column names. "
            "Name the column, or put quotes around the cell that holds the delimiter."
        )
    return cells.loc[used.any(axis=1), list(layout.names)].rename(columns=layout.names)
