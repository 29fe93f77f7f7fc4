"""Value the houses in a file."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from hpnet.cli.parser import call_with_arguments, plain_errors, quick_imports

with quick_imports():
    import pandas as pd
    import torch
    from tqdm import tqdm

    from hpnet.data.json_houses import is_json, read_json_houses
    from hpnet.errors import naming, require
    from hpnet.tables.files import check_output
    from hpnet.tables.options import FileOptions
    from hpnet.tables.reading import read_chunks
    from hpnet.tables.writing import check_table_path, write_table
    from hpnet.valuation.model_file import load_valuer
    from hpnet.valuation.valuer import Terms, Valuer, append_columns

_CELLS_AT_ONCE = 1_000_000


def predict(
    model: str,
    input: str,
    output: str | None = None,
    coverage: float = 0.9,
    as_of: str | None = None,
    forecast: bool = False,
    explain: bool = False,
    device: str = "cpu",
    *,
    reading: FileOptions,
) -> None:
    """Add an estimate, a range and a warning to each house in a file.

    Args:
        model: The model file.
        input: The houses: CSV, Parquet, Excel, or JSON in a file or written out.
        output: The table to write. Houses given as JSON need none, and are printed.
        coverage: The share of prices that the ranges should hold.
        as_of: Value every house on this date, as YYYY-MM-DD.
        forecast: Forecast the market past the newest sale, rather than hold it flat.
        explain: Also write each estimate's comparable sales and, for up to 20 houses, a page each.
        device: cpu, or cuda for a GPU.
    """
    require(output or is_json(input), "Name the table to write with --output.")
    require(output or not explain, "--explain writes its files beside --output, so give that too.")
    inputs = [model] if is_json(input) else [model, input]
    if output:
        check_table_path(output)
        check_output(output, *inputs)
    usable = (
        ["cpu", "cuda", *(f"cuda:{at}" for at in range(torch.cuda.device_count()))]
        if device != "cpu" and torch.cuda.is_available()
        else ["cpu"]
    )
    require(device in usable, f"--device {device} is not available. Use {' or '.join(usable)}.")
    terms, valuer = Terms(coverage, as_of, forecast, device), load_valuer(model)

    def valued() -> Iterator[pd.DataFrame]:
        for frame in _frames(input, valuer, reading):
            with naming(input):
                houses, unread = valuer.read(frame, reading)
            yield append_columns(frame, valuer.value(houses, terms, unread))

    if not output:
        print(json.dumps(json.loads(next(valued()).to_json(orient="records")), indent=2))
        return
    tally = {"houses": 0, "warned": 0}

    def counted() -> Iterator[pd.DataFrame]:
        for table in valued():
            tally["houses"] += len(table)
            tally["warned"] += int((table["warning"] != "").sum())
            yield table

    write_table(output, counted())
    print(f"Wrote {output}: {tally['houses']:,} valued, {tally['warned']:,} with a warning.")
    if explain:
        from hpnet.report.explanations import write_explanations

        frames = _frames(input, valuer, reading)
        print(write_explanations(valuer, frames, terms, reading, Path(output), inputs))


def _frames(source: str, valuer: Valuer, reading: FileOptions) -> Iterator[pd.DataFrame]:
    if is_json(source):
        yield read_json_houses(source, valuer.schema)
        return
    with tqdm(unit=" houses", delay=2, mininterval=0.2 if sys.stderr.isatty() else 10) as bar:
        for frame, bar.total in read_chunks(source, reading, _CELLS_AT_ONCE):
            yield frame
            bar.update(len(frame))


def main(arguments: list[str] | None = None) -> None:
    with plain_errors():
        call_with_arguments(predict, "predict", arguments)
