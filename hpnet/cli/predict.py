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

    from hpnet.data.inputs import input_files, joined_files
    from hpnet.data.json_houses import is_typed_json
    from hpnet.data.options import InputOptions
    from hpnet.errors import naming, require
    from hpnet.report.paths import explanation_paths
    from hpnet.tables.files import check_output
    from hpnet.tables.paths import as_list
    from hpnet.tables.reading import read_chunks
    from hpnet.tables.records import parse_records
    from hpnet.tables.writing import check_table_path, write_table
    from hpnet.valuation.file_valuation import FileValuation
    from hpnet.valuation.loading import load_valuer
    from hpnet.valuation.terms import Terms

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
    reject: list[str] | None = None,
    currency: str | None = None,
    prepared_by: str | None = None,
    device: str = "cpu",
    trusted: list[str] | str | None = None,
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
        reject: The identifiers of past sales that must not be comparables.
        currency: The prices' currency on the pages, such as $ or SEK, in place of the model's.
        prepared_by: Who the pages say prepared them.
        device: cpu, or cuda for a GPU.
        trusted: The class path of the model's network, if it is your own.
    """
    require(output or _is_json(input), "Name the table to write with --output.")
    require(output or not explain, "--explain writes its files beside --output, so give that too.")
    require(
        explain or not (currency or prepared_by),
        "--currency and --prepared_by are for the pages of --explain, so give that too.",
    )
    if output:
        check_table_path(output)
    usable = (
        ["cpu", "cuda", *(f"cuda:{at}" for at in range(torch.cuda.device_count()))]
        if device != "cpu" and torch.cuda.is_available()
        else ["cpu"]
    )
    require(device in usable, f"--device {device} is not available. Use {' or '.join(usable)}.")
    terms = Terms(coverage, as_of, forecast, device, own_sales, reject or [])
    valuer = load_valuer(model, trusted)
    files = input_files([] if is_typed_json(input) else input, valuer.schema, reading)
    inputs = [model, *map(str, files)]
    if output:
        check_output(output, *inputs)
    if output and explain:
        from hpnet.report import explanations

        explanations.check_explanation_paths(Path(output), inputs)
    job, values, explained = FileValuation(valuer, terms, reading, _is_json(input)), None, []
    if output and explain:
        letterhead = explanations.Letterhead(currency, prepared_by)
        values, said = explanations.write_explanations(
            job, _chunks(input, reading), Path(output), letterhead
        )
        explained.append(said)
    tables, style = job.output(_chunks(input, reading), values)
    if not output:
        records = json.loads(pd.concat(tables).to_json(orient="records"))
        print(json.dumps(records, indent=2))
        sys.stderr.writelines(f"{note}\n" for note in job.notes)
        return
    write_table(output, tables, style)
    if not explain and (earlier := explanation_paths(Path(output))[0]).exists():
        explained.append(f"{earlier} is from an earlier run. Add --explain to bring it up to date.")
    print(*job.notes, f"Wrote {output}: {job.summary()}", *explained, sep="\n")


def _is_json(source: str | list[str]) -> bool:
    return is_typed_json(source) or all(path.lower().endswith(".json") for path in as_list(source))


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


def main(arguments: list[str] | None = None) -> None:
    with plain_errors():
        call_with_arguments(predict, "predict", arguments)
