"""Valuing a file that was sent, as `hpnet predict` would."""

import re
import tempfile
import zipfile
from pathlib import Path
from typing import Literal, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from hpnet.data.options import InputOptions
from hpnet.errors import HpnetError
from hpnet.server.refusals import Refusal
from hpnet.server.settings import MOST_FILE_ROWS, MOST_UNPACKED_BYTES
from hpnet.tables.reading import read_chunks
from hpnet.tables.writing import write_table
from hpnet.valuation.file_valuation import FileValuation
from hpnet.valuation.terms import Terms
from hpnet.valuation.valuer import Valuer

Format = Literal["csv", "tsv", "txt", "xlsx", "parquet", "json"]
_CELLS_AT_ONCE = 200_000
_MOST_SHEET_CELLS = 20_000_000


class UploadOptions(InputOptions):
    IN_QUERY = ("decimal", "date_format", "sheet")

    def flag(self, name: str) -> str:
        return f"the query's {name}" if name in self.IN_QUERY else f"hpnet predict --{name}"


class ValuedFile(NamedTuple):
    content: bytes
    name: str
    summary: str


def value_file(
    valuer: Valuer, terms: Terms, content: bytes, form: Format, reading: InputOptions
) -> ValuedFile:
    """The file with `predict`'s columns, in its own format or, for JSON, as CSV."""
    with tempfile.TemporaryDirectory() as folder:
        # Nothing in either path comes from the request but the ending, which is one of a few.
        given = Path(folder, f"houses.{form}")
        valued = Path(folder, f"valued.{'csv' if form == 'json' else form}")
        given.write_bytes(content)
        _refuse_unpacking(given)
        job = FileValuation(valuer, terms, reading, typed=form == "json")
        chunks = read_chunks(given, reading, _CELLS_AT_ONCE, MOST_FILE_ROWS)
        paths = [str(given), str(valued), *(join["path"] for join in valuer.schema.joins)]
        try:
            write_table(valued, *job.output(chunk for chunk, _ in chunks))
        except HpnetError as error:
            raise Refusal(_without_folders(str(error), paths), "body") from error
        summary = _without_folders(" ".join([job.summary(), *job.notes]), paths)
        return ValuedFile(valued.read_bytes(), valued.name, summary)


def _without_folders(message: str, paths: list[str]) -> str:
    """Where the server keeps its files is no business of a caller's."""
    for path in paths:
        message = message.replace(path, Path(path).name)
    return message


def _refuse_unpacking(path: Path) -> None:
    """A small workbook or Parquet file can unpack to more than the machine's memory."""
    try:
        large = _is_large_workbook(path) if path.suffix == ".xlsx" else _is_large_parquet(path)
    except (zipfile.BadZipFile, pa.ArrowException, OSError) as error:
        raise Refusal(f"This is no {path.suffix} file, or it is damaged.", "body") from error
    if large:
        message = f"Unpacked, it is over {MOST_UNPACKED_BYTES / 1e6:g} MB. Use `hpnet predict`."
        raise Refusal(message, "body", status=413)


def _is_large_parquet(path: Path) -> bool:
    if path.suffix != ".parquet":
        return False
    about = pq.read_metadata(path)
    sizes = (about.row_group(at).total_byte_size for at in range(about.num_row_groups))
    return sum(sizes) > MOST_UNPACKED_BYTES


def _is_large_workbook(path: Path) -> bool:
    with zipfile.ZipFile(path) as book:
        if sum(part.file_size for part in book.infolist()) > MOST_UNPACKED_BYTES:
            return True
        # A sheet is read as a full rectangle, so one stray cell far away costs gigabytes.
        for name in book.namelist():
            sheet = book.read(name)
            columns = set(re.findall(rb'<c r="([A-Z]{1,3})\d', sheet))
            rows = map(int, re.findall(rb'<row r="(\d{1,9})"', sheet))
            if (
                max(map(_column_number, columns), default=0) * max(rows, default=0)
                > _MOST_SHEET_CELLS
            ):
                return True
    return False


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(reversed(letters)))
