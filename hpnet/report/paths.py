"""Where `hpnet predict --explain` writes. A run without it imports only this."""

from pathlib import Path


def explanation_paths(output: Path) -> tuple[Path, Path]:
    """The table of comparables, and the folder of pages, that go beside `output`."""
    stem = output.name.removesuffix(".gz").rsplit(".", 1)[0]
    table = output.with_name(f"{stem}_comparables{output.name.removeprefix(stem)}")
    return table, output.with_name(f"{stem}_pages")
