"""Value the houses in a file."""

import itertools
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from hpnet.cli.parser import call_with_arguments, plain_errors, quick_imports

with quick_imports():
    import pandas as pd
    import torch
    from tqdm import tqdm

    from hpnet.data.inputs import Completion, input_files, joined_files
    from hpnet.data.json_houses import is_typed_json, with_absent_columns
    from hpnet.data.options import InputOptions
    from hpnet.data.schema import Schema
    from hpnet.errors import naming, require
    from hpnet.tables.files import check_output
    from hpnet.tables.origin import origin_of
    from hpnet.tables.paths import as_list
    from hpnet.tables.reading import read_chunks
    from hpnet.tables.records import parse_records
    from hpnet.tables.stacking import concatenated, source_of, with_same_names
    from hpnet.tables.writing import Style, check_table_path, write_table
    from hpnet.valuation.model_file import load_valuer
    from hpnet.valuation.terms import Terms
    from hpnet.valuation.valuer import append_columns

_CELLS_AT_ONCE = 1_000_000


def predict(
    model: str,
    input: str | list[str],
    output: str | None = None,
    coverage: float = 0.9,
    as_of: str | None = None,
    own_sales: bool = True,
    forecast: bool | None = None,
    explain: bool = False,
    device: str = "cpu",
    *,
    reading: InputOptions,
) -> None:
    """Add an estimate, a range and a warning to each house in a file.

    Args:
        model: The model file.
        input: The houses: CSV, Parquet, Excel or JSON files, a pattern, a folder, or JSON itself.
        output: The table to write. Houses given as JSON need none, and are printed.
        coverage: The share of prices that the ranges should hold.
        as_of: Value every house on this date, as YYYY-MM-DD, citing no later sale.
        own_sales: false values each home as if it had never been sold.
        forecast: false holds the market flat past the model's date. Otherwise it is forecast.
        explain: Also write each estimate's comparable sales and, for up to 20 houses, a page each.
        device: cpu, or cuda for a GPU.
    """
    require(output or _is_json(input), "Name the table to write with --output.")
    require(output or not explain, "--explain writes its files beside --output, so give that too.")
    if output:
        check_table_path(output)
    usable = (
        ["cpu", "cuda", *(f"cuda:{at}" for at in range(torch.cuda.device_count()))]
        if device != "cpu" and torch.cuda.is_available()
        else ["cpu"]
    )
    require(device in usable, f"--device {device} is not available. Use {' or '.join(usable)}.")
    terms, valuer = Terms(coverage, as_of, forecast, device, own_sales), load_valuer(model)
    files = input_files([] if is_typed_json(input) else input, valuer.schema, reading)
    inputs = [model, *map(str, files)]
    if output:
        check_output(output, *inputs)
    if output and explain:
        from hpnet.report import explanations

        explanations.check_explanation_paths(Path(output), inputs)
    notes: list[str] = []
    tally = {"houses": 0, "warned": 0, "unvalued": 0}

    def valued() -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        for cells, frame in _pieces(input, valuer.schema, reading, notes):
            with naming(source_of(cells)):
                houses, unread = valuer.read(frame, reading, terms)
            values = valuer.value(houses, terms, unread)
            tally["houses"] += len(values)
            tally["warned"] += int((values["warning"] != "").sum())
            tally["unvalued"] += int((values["confidence"] == "none").sum())
            yield cells, values

    style, tables = _output_tables(valued())
    if not output:
        records = json.loads(pd.concat(tables).to_json(orient="records"))
        print(json.dumps(records, indent=2))
        sys.stderr.writelines(f"{note}\n" for note in notes)
        return
    write_table(output, tables, style)
    summary = f"Wrote {output}: {tally['houses']:,} valued, {tally['warned']:,} with a warning."
    if tally["unvalued"]:
        summary += f" {tally['unvalued']:,} have confidence none: the model cannot value them."
    print(*notes, summary, sep="\n")
    if explain:
        frames = (frame for _, frame in _pieces(input, valuer.schema, reading, []))
        print(explanations.write_explanations(valuer, frames, terms, reading, Path(output)))


def _is_json(source: str | list[str]) -> bool:
    return is_typed_json(source) or all(path.lower().endswith(".json") for path in as_list(source))


def _pieces(
    source: str | list[str], schema: Schema, reading: InputOptions, notes: list[str]
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """The chosen rows as they were read, and with what the model needs. Adds to `notes`."""
    completion, found = Completion(schema, reading), False
    for cells in _chunks(source, reading):
        notes += [note for note in origin_of(cells).notes if note not in notes]
        with naming(source_of(cells)):
            frame, kept = completion.apply(cells)
            if _is_json(source):
                frame = with_absent_columns(frame, schema, cells.columns)
        if kept.any():
            found = True
            yield (cells, frame) if kept.all() else (cells[kept], frame[kept])
    notes += completion.notes()
    require(found, " ".join(["No house is left to value.", *notes]))


def _chunks(source: str | list[str], reading: InputOptions) -> Iterator[pd.DataFrame]:
    if is_typed_json(source):
        with naming("--input"):
            table = parse_records(str(source))
        yield table
        return
    chunks = read_chunks(source, reading, _CELLS_AT_ONCE, besides=joined_files(reading))
    with tqdm(unit=" houses", delay=2, mininterval=0.2 if sys.stderr.isatty() else 10) as bar:
        for frame, bar.total in chunks:
            yield frame
            bar.update(len(frame))


def _output_tables(
    valued: Iterator[tuple[pd.DataFrame, pd.DataFrame]],
) -> tuple[Style, Iterator[pd.DataFrame]]:
    """The input's style, and its cells beside their values."""
    first = next(valued)
    pieces = itertools.chain([first], valued)
    if len(origin_of(first[0]).sources) > 1:
        # Files can differ in their columns and types, so all must be seen before any is written.
        cells, values = zip(*pieces, strict=True)
        pieces = itertools.chain([(concatenated(with_same_names(cells)), pd.concat(values))])
    return Style.of(first[0]), itertools.starmap(append_columns, pieces)


def main(arguments: list[str] | None = None) -> None:
    with plain_errors():
        call_with_arguments(predict, "predict", arguments)
