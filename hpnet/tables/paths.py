"""From paths, patterns and folders to the files that they name."""

import glob
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from hpnet.errors import HpnetError, require, suggest
from hpnet.tables.files import TABLES, WORKBOOKS

Paths = str | Path | Sequence[str | Path]


class TableFile(NamedTuple):
    path: Path
    sheet: str | None = None
    """The sheet named after a `#`, as in `book.xlsx#2024`."""
    partitions: tuple[tuple[str, str], ...] = ()
    """The columns and values that folders such as `year=2024` stand for."""


def as_list(paths: Paths | None) -> list[str]:
    return [str(paths)] if isinstance(paths, str | Path) else [str(path) for path in paths or []]


def find_files(paths: Paths | None, besides: Iterable[Path] = ()) -> list[TableFile]:
    """Each file once, in the order given, and by name within a folder or a pattern.

    Args:
        paths: Files, folders or patterns such as `sales/*.csv`.
        besides: Files that a folder or a pattern should not yield.
    """
    skipped = {path.resolve() for path in besides}
    found: dict[tuple[Path, str | None], TableFile] = {}
    for given in as_list(paths):
        for file in _files_of(given, skipped):
            found.setdefault((file.path.resolve(), file.sheet), file)
    return list(found.values())


def _files_of(given: str, skipped: set[Path]) -> list[TableFile]:
    path = Path(given).expanduser()
    book, _, sheet = given.rpartition("#")
    if path.is_file():
        return [TableFile(path)]
    if Path(book).suffix.lower() in WORKBOOKS:
        return [file._replace(sheet=sheet) for file in _files_of(book, set())]
    if path.is_dir():
        inside = (file.relative_to(path) for file in path.rglob("*"))
        files = [path / file for file in inside if _is_table(file)]
    elif re.search(r"[*?[]", given):
        files = [Path(name) for name in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    else:
        beside = [file.name for file in path.parent.glob("*.*") if file.is_file()]
        hint = suggest(path.name, beside) if beside else "Check the path."
        raise HpnetError(f"There is no file {path}. {hint}")
    files = [file for file in sorted(files) if file.is_file() and file.resolve() not in skipped]
    require(files, f"There is no table in {given}. Check the path.")
    return [TableFile(file, partitions=_partitions(file)) for file in files]


def _is_table(file: Path) -> bool:
    """Whether a file is a table, and not a Spark marker, an Excel lock file or a README."""
    hidden = any(part.startswith((".", "_", "~$")) for part in file.parts)
    return file.suffix.lower() in TABLES and not hidden and file.stem.lower() != "readme"


def _partitions(file: Path) -> tuple[tuple[str, str], ...]:
    folders = (part.partition("=") for part in file.parts[:-1] if "=" in part)
    return tuple(
        (unquote(name), unquote(value).replace("__HIVE_DEFAULT_PARTITION__", ""))
        for name, _, value in folders
    )
