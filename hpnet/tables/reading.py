"""From files to a table of cells, indexed by the row numbers that a spreadsheet would show."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from hpnet.errors import HpnetError, require
from hpnet.tables.cells import match_column, with_strings, without_nesting
from hpnet.tables.delimited import open_bytes, read_delimited
from hpnet.tables.files import JSON, PARQUET, WORKBOOKS
from hpnet.tables.options import FileOptions
from hpnet.tables.origin import ROWS_PER_SOURCE, origin_of
from hpnet.tables.parquet import read_parquet
from hpnet.tables.paths import Paths, TableFile, find_files
from hpnet.tables.records import read_records
from hpnet.tables.stacking import stack
from hpnet.tables.workbooks import read_sheets

MAX_ROWS = 3_000_000
MAX_COLUMNS = 500


@dataclass
class _Source:
    """A file, or one sheet of a workbook."""

    file: TableFile
    name: str
    sheet: pd.DataFrame | None = None


def read_table(
    path: Paths, options: FileOptions | None = None, besides: Iterable[Path] = ()
) -> pd.DataFrame:
    """The whole table. Text files give text cells, so identifiers keep their leading zeros.

    Args:
        path: Files, patterns or folders. Their rows are concatenated.
        options: The format, where it is not to be detected.
        besides: Files that a folder or a pattern should not yield.
    """
    pieces: dict[int, list[pd.DataFrame]] = {}
    for chunk, _ in read_chunks(path, options, most_rows=MAX_ROWS, besides=besides):
        pieces.setdefault(chunk.index[0] // ROWS_PER_SOURCE, []).append(without_nesting(chunk))
    return stack([pd.concat(chunks) for chunks in pieces.values()], options or FileOptions())


def read_chunks(
    path: Paths,
    options: FileOptions | None = None,
    cells: int = 2_000_000,
    most_rows: int | None = None,
    besides: Iterable[Path] = (),
) -> Iterator[tuple[pd.DataFrame, int]]:
    """Yield the files in chunks, each with the total rows of the files opened so far.

    Args:
        path: Files, patterns or folders.
        options: The format, where it is not to be detected.
        cells: The approximate number of cells in a chunk.
        most_rows: Raise if the files have more rows than this.
        besides: Files that a folder or a pattern should not yield.
    """
    options = options or FileOptions()
    sources = _sources(find_files(path, besides), options)
    names, earlier = [source.name for source in sources], 0
    for at, source in enumerate(sources):
        rows = 0
        with _naming(source.file.path, options):
            for chunk, total in _chunks(source, options, cells):
                require(
                    chunk.shape[1] <= MAX_COLUMNS,
                    f"it has {chunk.shape[1]:,} columns, and the limit is {MAX_COLUMNS}. "
                    "Drop some.",
                )
                require(
                    most_rows is None or earlier + total <= most_rows,
                    f"it {'makes' if at else 'has'} {earlier + total:,} rows, and the limit is "
                    f"{most_rows or 0:,}. Split it by region.",
                )
                origin = replace(origin_of(chunk), sources=names)
                origin.notes = [f"{source.name}: {note}" for note in origin.notes]
                for name, value in source.file.partitions:
                    if not match_column(name, chunk.columns):
                        chunk[name] = value
                chunk.index += at * ROWS_PER_SOURCE
                if len(chunk):
                    rows += len(chunk)
                    yield origin.attach(with_strings(chunk)), earlier + total
            earlier += rows
            require(earlier or source is not sources[-1], "it has column names but no rows.")


def _sources(files: list[TableFile], options: FileOptions) -> list[_Source]:
    books = [file for file in files if file.path.suffix.lower() in WORKBOOKS]
    require(
        books or options.sheet is None,
        f"{options.flag('sheet')} chooses a workbook's sheet, and {files[0].path} is no workbook.",
    )
    shared = os.path.commonpath([file.path.absolute().parent for file in files])
    sources = []
    for file in files:
        name = file.path.absolute().relative_to(shared).as_posix()
        if file not in books:
            sources.append(_Source(file, name))
            continue
        with _naming(file.path, options):
            sheets = read_sheets(file.path, replace(options, sheet=file.sheet or options.sheet))
        for title, sheet in sheets.items():
            named = len(sheets) > 1 or file.sheet
            sources.append(_Source(file, f"{name}#{title}" if named else name, sheet))
    return sources


def _chunks(
    source: _Source, options: FileOptions, cells: int
) -> Iterator[tuple[pd.DataFrame, int]]:
    path = source.file.path
    if source.sheet is not None:
        yield source.sheet, len(source.sheet)
    elif path.suffix.lower() in PARQUET:
        yield from read_parquet(path, options, cells)
    elif _is_json(path):
        table = read_records(path, options)
        yield table, len(table)
    else:
        yield from read_delimited(path, options, cells)


def _is_json(path: Path) -> bool:
    with open_bytes(path) as file:
        start = file.read(200)
    return path.suffix.lower() in JSON or bool(re.match(rb'[\s[\xef\xbb\xbf]*\{\s*"', start))


@contextmanager
def _naming(path: Path, options: FileOptions) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise HpnetError(
            f"Cannot read {path} as text ({error}). Save it as UTF-8, or give "
            f"{options.flag('encoding')}, such as cp1252."
        ) from error
    except Exception as error:  # Each format's library has its own family of errors.
        raise HpnetError(f"Cannot read {path}: {str(error).strip()}") from error


def check_own_table(path: Path, first_columns: list[str]) -> None:
    """Refuse to overwrite a companion table of an output, unless hpnet wrote it."""
    if not path.exists():
        return
    try:
        names = list(next(read_chunks(path, cells=100))[0].columns)
    except HpnetError:
        names = []
    require(
        names[: len(first_columns)] == first_columns,
        f"This would replace {path}, which is not hpnet's own. Move it first.",
    )
