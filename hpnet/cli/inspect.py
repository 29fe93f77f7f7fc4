"""Show how a sales file will be read and what will be screened, without training anything."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from hpnet.cli.parser import Parser, plain_errors
from hpnet.data.headers import likely_price
from hpnet.data.inputs import read_sales
from hpnet.data.options import DataOptions
from hpnet.data.roles import infer_schema
from hpnet.data.schema import Column, Schema
from hpnet.errors import HpnetError, listing, require
from hpnet.features.dataset import load_dataset
from hpnet.report.summary import describe_rows, roles_table
from hpnet.tables.cells import as_text
from hpnet.tables.dates import read_dates, to_dates
from hpnet.tables.files import check_output, write_text
from hpnet.tables.origin import origin_of
from hpnet.tables.paths import as_list

_CELL_WIDTH = 24


def main(arguments: list[str] | None = None) -> None:
    parser = Parser(prog="hpnet inspect", description=__doc__)
    parser.add_argument("files", nargs="*", help="The sales: files, patterns or folders.")
    parser.add_argument("--config", action="config", help="A config written by --output.")
    parser.add_argument("--output", help="Write the options as a config for `hpnet fit --config`.")
    parser.add_class_arguments(DataOptions, "data")
    with plain_errors():
        given = parser.parse_args(arguments)
        options = DataOptions(**given.data.as_dict())
        # Files on the command line replace those in a config.
        paths = given.files or as_list(options.path)
        if given.files and not given.config:
            paths = paths + as_list(options.path)
        inspect(replace(options, path=paths), given.output)


def inspect(options: DataOptions, output: str | None = None) -> None:
    require(options.path, "Name the sales file: hpnet inspect FILE")
    if output:
        check_output(output, *options.files(), ending=".yaml")
        require(
            Path(output).suffix.lower() in (".yaml", ".yml"),
            f"--output writes a config, so its name must end in .yaml, and {output} does not.",
        )
    table = read_sales(options)
    origin = origin_of(table)
    print(f"{listing(origin.sources)}: {len(table):,} rows, {table.shape[1]} columns.")
    if not options.target:
        options = _with_guessed_price(options, table)
    try:
        dataset = load_dataset(options, table) if options.target else None
    except HpnetError:
        # The roles often explain the error, such as why no column is left.
        print(describe_columns(infer_schema(table, options), table))
        raise
    schema = dataset.schema if dataset else infer_schema(table, options)
    print(describe_columns(schema, table))
    print(*(describe_rows(dataset) if dataset else schema.notes), sep="\n")
    if output:
        write_text(output, config_text(options, schema))
        print(f"Wrote {output}. Edit it, then run: hpnet fit --config {output}")


def _with_guessed_price(options: DataOptions, table: pd.DataFrame) -> DataOptions:
    taken = {options.rival, *options.exclude, *options.roles}
    guess = likely_price(name for name in table.columns if name not in taken)
    if guess:
        print(f"Taking {guess!r} for the price, from its name. --data.target names another.")
    else:
        print("No column is named like a price. Give --data.target to see what is screened.")
    return replace(options, target=guess)


def describe_columns(schema: Schema, table: pd.DataFrame) -> str:
    """Return a line for each column: its role, an example cell, and the value read from it."""
    columns = {column.name: column for column in schema.columns}
    head = table.head(5000)
    lines = [("column", "role", "example", "read as", "note")]
    for name, role, note in roles_table(schema).itertuples(index=False):
        cell = _example(columns[name].cells(head))
        example, value = "".join(map(as_text, cell)), _value(columns[name], cell)
        lines.append((name, role, _shortened(example), _shortened(value), note))
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    return "\n".join(["", *("  ".join(map(str.ljust, row, widths)).rstrip() for row in lines), ""])


def _example(cells: pd.Series) -> pd.Series:
    """Return the first filled cell, as a series that is empty if there is none."""
    filled = (at for at, cell in enumerate(cells) if as_text(cell))
    first = next(filled, len(cells))
    return cells.iloc[first : first + 1]


def _value(column: Column, cell: pd.Series) -> str:
    if column.role == "ignore" or cell.empty:
        return ""
    if column.role in ("identifier", "text"):
        return as_text(cell.iloc[0])
    if column.role == "category" or (column.role == "date" and not column.date_format):
        return str(column.labels(cell)[0])
    if column.role == "date":
        return str(to_dates(read_dates(cell, column.date_format))[0]) or "missing"
    number = column.numbers(cell)[0]
    return "missing" if np.isnan(number) else f"{number:.12g}"


def _shortened(text: str) -> str:
    return text if len(text) <= _CELL_WIDTH else text[: _CELL_WIDTH - 3] + "..."


def _absolute(paths: str | list[str] | None) -> str | list[str] | None:
    absolute = [str(Path(path).absolute()) for path in as_list(paths)]
    return absolute[0] if len(absolute) == 1 else absolute or None


def config_text(options: DataOptions, schema: Schema) -> str:
    """Return the options as YAML, with every inferred choice written out."""
    dates = schema.having("date")
    commas = {
        column.source or column.name: "," for column in schema.columns if column.decimal == ","
    }
    ignored = {name: role for name, role in options.roles.items() if role == "ignore"}
    own = [column for column in schema.columns if not column.source]
    attributes = [column for column in own if column.role in ("number", "category", "text")]
    places = list(dict.fromkeys(c.source or c.name for c in schema.having("coordinate")))
    projected = schema.projection and not schema.projection.degrees
    inferred: dict[str, Any] = {
        "path": _absolute(options.path),
        "join": _absolute(options.join),
        "target": next(iter(schema.names("price")), None),
        "date": dates[0].name if len(dates) == 1 else schema.names("date") or "none",
        "date_format": dates[0].date_format if len(dates) == 1 else None,
        "coordinates": places or "none",
        "coordinate_unit": schema.projection.unit if schema.projection and projected else None,
        "identifier": next(iter(schema.names("identifier")), "none"),
        "decimal": options.decimal or commas or None,
        "roles": {column.name: column.role for column in attributes} | ignored,
    }
    rest = {name: value for name, value in asdict(options).items() if name not in inferred}
    notes = [f"# Left out: {column.name} ({column.note})\n" for column in schema.having("ignore")]
    return "".join(notes) + yaml.safe_dump(
        {"data": inferred | rest}, sort_keys=False, allow_unicode=True
    )
