"""The files that `hpnet predict --explain` writes."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from hpnet.data.houses import Houses
from hpnet.tables.files import check_output
from hpnet.tables.options import FileOptions
from hpnet.tables.writing import write_table
from hpnet.valuation.evidence import Explanation
from hpnet.valuation.terms import Terms
from hpnet.valuation.valuer import Valuer

MOST_PAGES = 20
_HOUSES_AT_ONCE = 5000
_COLUMNS = ["identifier", "distance_km", "date", "price", "adjusted_price", "weight", "effect"]


def write_explanations(
    valuer: Valuer,
    frames: Iterable[pd.DataFrame],
    terms: Terms,
    reading: FileOptions,
    output: Path,
    inputs: list[str],
) -> str:
    """Write the comparables beside `output`, and pages for a few houses. Says what it wrote."""
    stem = output.name.removesuffix(".gz").rsplit(".", 1)[0]
    table_path = output.with_name(f"{stem}_comparables{output.name.removeprefix(stem)}")
    check_output(table_path, *inputs)
    few: list[tuple[Houses, Explanation, pd.DataFrame]] = []

    def tables() -> Iterator[pd.DataFrame]:
        for frame in frames:
            every, warnings = valuer.read(frame, reading, terms)
            for start in range(0, len(every), _HOUSES_AT_ONCE):
                houses = every[start : start + _HOUSES_AT_ONCE]
                explanation = valuer.evidence(houses, terms)
                if len(few) < 2:
                    brief = len(every) <= MOST_PAGES
                    valued = valuer.value(every, terms, warnings) if brief else pd.DataFrame()
                    few.append((houses, explanation, valued))
                yield _parts(houses, explanation)

    write_table(table_path, tables())
    folder = output.with_name(f"{stem}_pages")
    for earlier in folder.glob("row_*.html"):
        earlier.unlink()  # It would pass for a page of this run's houses.
    if len(few) > 1 or len(few[0][0]) > MOST_PAGES:
        return f"Wrote {table_path}. Pages are written for up to {MOST_PAGES} houses at a time."
    _write_pages(valuer, *few[0], terms, folder)
    return f"Wrote {table_path}, and a page for each house in {folder}."


def _parts(houses: Houses, explanation: Explanation) -> pd.DataFrame:
    """For each house, a row for its own attributes and one for each comparable."""
    own = pd.DataFrame(
        {"house": np.arange(len(houses)), "part": "own attributes", "effect": explanation.own_value}
    )
    parts = pd.concat([own, explanation.comparables.assign(part="comparable")])
    parts = parts.sort_values("house", kind="stable")
    of = houses[parts["house"].to_numpy()]
    table = parts.assign(row=of.row, house=of.identifier)[["row", "house", "part", *_COLUMNS]]
    return table.round({"distance_km": 3, "adjusted_price": 4, "weight": 6, "effect": 6})


def _write_pages(
    valuer: Valuer,
    houses: Houses,
    explanation: Explanation,
    values: pd.DataFrame,
    terms: Terms,
    folder: Path,
) -> None:
    from hpnet.report.valuation_page import write_valuation

    own, sold = _attributes(valuer, houses), explanation.comparables
    for at, valued in enumerate(values.to_dict("records")):
        comparables = sold[sold["house"] == at].reset_index(drop=True)
        write_valuation(
            folder / f"row_{houses.row[at]}.html",
            name=houses.identifier[at] or f"The house in row {houses.row[at]}",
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
