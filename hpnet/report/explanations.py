"""The files that `hpnet predict --explain` writes."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from hpnet.data.houses import Houses
from hpnet.errors import HpnetError, require
from hpnet.tables.files import check_output
from hpnet.tables.options import FileOptions
from hpnet.tables.origin import Origin, origin_of
from hpnet.tables.reading import read_chunks
from hpnet.tables.writing import Style, write_table
from hpnet.valuation.evidence import Explanation
from hpnet.valuation.terms import Terms
from hpnet.valuation.valuer import Valuer

MOST_PAGES = 20
_HOUSES_AT_ONCE = 5000
_COLUMNS = ["identifier", "distance_km", "date", "price", "adjusted_price", "weight", "effect"]


def explanation_paths(output: Path) -> tuple[Path, Path]:
    """The table of comparables, and the folder of pages, that go beside `output`."""
    stem = output.name.removesuffix(".gz").rsplit(".", 1)[0]
    table = output.with_name(f"{stem}_comparables{output.name.removeprefix(stem)}")
    return table, output.with_name(f"{stem}_pages")


def check_explanation_paths(output: Path, inputs: list[str]) -> None:
    """Refuse to write explanations over an input, or over a file that hpnet did not write."""
    table, folder = explanation_paths(output)
    check_output(table, *inputs)
    require(
        (not table.exists() or _is_own_table(table)),
        f"--explain would replace {table}, which is not hpnet's own. Move it first.",
    )
    require(not folder.is_file(), f"--explain needs the folder {folder}, which is a file. Move it.")


def _is_own_table(path: Path) -> bool:
    try:
        return list(next(read_chunks(path, cells=100))[0].columns[:3]) == ["row", "house", "part"]
    except HpnetError:
        return False


def _is_own_page(path: Path) -> bool:
    return path.is_file() and b"estimate made with hpnet" in path.read_bytes()


def write_explanations(
    valuer: Valuer,
    frames: Iterable[pd.DataFrame],
    terms: Terms,
    reading: FileOptions,
    output: Path,
) -> str:
    """Write the comparables beside `output`, and pages for a few houses. Says what it wrote."""
    table_path, folder = explanation_paths(output)
    pieces = iter(frames)
    first = next(pieces)
    origin = origin_of(first)
    few: list[tuple[Houses, Explanation, pd.DataFrame]] = []

    def tables() -> Iterator[pd.DataFrame]:
        for frame in itertools.chain([first], pieces):
            every, warnings = valuer.read(frame, reading, terms)
            for start in range(0, len(every), _HOUSES_AT_ONCE):
                houses = every[start : start + _HOUSES_AT_ONCE]
                explanation = valuer.evidence(houses, terms)
                if len(few) < 2:
                    brief = len(every) <= MOST_PAGES
                    valued = valuer.value(every, terms, warnings) if brief else pd.DataFrame()
                    few.append((houses, explanation, valued))
                yield _parts(houses, explanation, origin)

    write_table(table_path, tables(), Style.of(first))
    for earlier in filter(_is_own_page, folder.glob("row_*.html")):
        earlier.unlink()  # It would pass for a page of this run's houses.
    if len(few) > 1 or len(few[0][0]) > MOST_PAGES:
        return f"Wrote {table_path}. Pages are written for up to {MOST_PAGES} houses at a time."
    _write_pages(valuer, *few[0], terms, folder, origin)
    return f"Wrote {table_path}, and a page for each house in {folder}."


def _parts(houses: Houses, explanation: Explanation, origin: Origin) -> pd.DataFrame:
    """For each house, a row for its own attributes and one for each comparable."""
    own = pd.DataFrame(
        {"house": np.arange(len(houses)), "part": "own attributes", "effect": explanation.own_value}
    )
    parts = pd.concat([own, explanation.comparables.assign(part="comparable")])
    parts = parts.sort_values("house", kind="stable")
    of = houses[parts["house"].to_numpy()]
    rows = origin.row_labels(of.row) if len(origin.sources) > 1 else of.row
    table = parts.assign(row=rows, house=of.identifier)[["row", "house", "part", *_COLUMNS]]
    return table.round({"distance_km": 3, "adjusted_price": 4, "weight": 6, "effect": 6})


def _write_pages(
    valuer: Valuer,
    houses: Houses,
    explanation: Explanation,
    values: pd.DataFrame,
    terms: Terms,
    folder: Path,
    origin: Origin,
) -> None:
    from hpnet.report.valuation_page import write_valuation

    own, sold = _attributes(valuer, houses), explanation.comparables
    for at, valued in enumerate(values.to_dict("records")):
        comparables = sold[sold["house"] == at].reset_index(drop=True)
        row = origin.row_labels(houses.row)[at]
        path = folder / f"row_{re.sub(r'[^0-9A-Za-z]+', '_', row)}.html"
        require(not path.exists(), f"{path} is not hpnet's own. Move it, or choose another output.")
        write_valuation(
            path,
            name=houses.identifier[at] or f"The house in row {row}",
            attributes=own.iloc[at].to_dict(),
            valued_on=valued.get("valued_on", ""),
            estimate=valued["estimate"],
            lower=valued["lower"],
            upper=valued["upper"],
            coverage=terms.coverage,
            warning=valued["warning"],
            own_value=explanation.own_value[at],
            comparables=comparables,
            comparable_attributes=_attributes(
                valuer, valuer.past.sales[comparables["sale"].to_numpy()]
            ),
        )


def _attributes(valuer: Valuer, houses: Houses) -> pd.DataFrame:
    """The houses' attributes as text, the most influential first."""
    columns = zip(valuer.schema.having("number"), houses.numbers.T, strict=True)
    numbers = [column.text(values) for column, values in columns]
    names = valuer.schema.names("number", "category")
    table = pd.DataFrame(
        dict(zip(names, [*numbers, *houses.categories.T], strict=True)), index=range(len(houses))
    )
    return table.iloc[:, np.argsort(-valuer.familiarity.effects, kind="stable")]
