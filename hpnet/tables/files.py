"""Writes files atomically, so that a failure never loses the previous version."""

import json
import os
import signal
import stat
import sys
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hpnet.errors import HpnetError, require

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
PARQUET = {".parquet", ".pq", ".geoparquet"}
JSON = {".json", ".jsonl", ".ndjson", ".geojson"}
TEXT = {".csv", ".tsv", ".txt"}
COMPRESSED = {".gz", ".bz2", ".xz"}
TABLES = WORKBOOKS | PARQUET | JSON | TEXT | COMPRESSED | {".zip"}


@contextmanager
def _exiting_on_sigterm() -> Iterator[None]:
    """Let SIGTERM run `finally` blocks, unless the program handles it itself."""
    in_main = threading.current_thread() is threading.main_thread()
    if not in_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place if the block succeeds."""
    target = Path(path).resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex[:8]}.{target.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with _exiting_on_sigterm():
            if target.is_file():
                scratch.touch(0o600)  # A private file stays private while it is written.
            yield scratch
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            if target.is_file():
                scratch.chmod(stat.S_IMODE(target.stat().st_mode))
            scratch.replace(target)
    except OSError as error:
        raise HpnetError(
            f"Cannot write {path}: {error.strerror or error}. Any earlier file there is unchanged."
        ) from error
    finally:
        if scratch.exists():
            scratch.unlink()


def write_text(path: str | Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: str | Path, content: Any) -> None:
    """Write strict JSON: a number that is not finite becomes null."""
    strict = json.loads(json.dumps(content), parse_constant=lambda _: None)
    write_text(path, json.dumps(strict, indent=2, ensure_ascii=False) + "\n")


def check_output(path: str | Path, *inputs: str | Path, ending: str | None = None) -> None:
    """Refuse, before any work is done, an output path that is unusable or is one of the inputs.

    Args:
        path: The output.
        *inputs: The files that it must not overwrite.
        ending: The usual suffix of an output that is not a table. A table's suffix is then refused.
    """
    target = Path(path).resolve()
    require(
        target.is_file() or not target.exists(),
        f"{path} is a folder or a device. Name a file to write.",
    )
    require(
        all(target != Path(source).resolve() for source in inputs),
        f"{path} is also an input, and writing it would lose it. Choose another output.",
    )
    require(
        not (ending and target.suffix.lower() in TABLES - {ending}),
        f"{path} is a table's name, and this output is not a table. End its name in {ending}.",
    )
    folder = next(parent for parent in target.parents if parent.exists())
    require(
        folder.is_dir() and os.access(folder, os.W_OK),
        f"Cannot write {path}: {folder} is not a writable folder.",
    )
