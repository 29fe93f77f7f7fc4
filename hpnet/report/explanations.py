"""The files that `hpnet predict --explain` writes."""

import itertools
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from hpnet.data.houses import Houses
from hpnet.errors import require
from hpnet.report.paths import explanation_paths
from hpnet.report.valuation_page import Letterhead, write_valuation
from hpnet.tables.cells import STRING
from hpnet.tables.files import check_output
from hpnet.tables.origin import Origin, origin_of
from hpnet.tables.reading import check_own_table
from hpnet.tables.writing import Style, write_table
from hpnet.valuation.evidence import Explanation
from hpnet.valuation.file_valuation import FileValuation
from hpnet.valuation.sheet import Sheet, sheets_of

MOST_PAGES = 20
_CELLS_AT_ONCE = 10_000_000
_COMPARABLES = 20
_COLUMNS = ["identifier", "distance_km", "date", "price", "adjusted_price", "weight", "effect"]
_COLUMNS += ["direct_effect", "address"]


def check_explanation_paths(output: Path, inputs: list[str]) -> None:
    """Refuse to write explanations over an input, or over a file that hpnet did not write."""
    table, folder = explanation_paths(output)
    check_output(table, *inputs)
    check_own_table(table, ["row", "house", "part"])
    require(not folder.is_file(), f"--explain needs the folder {folder}, which is a file. Move it.")


def _is_own_page(path: Path) -> bool:
    return path.is_file() and b"estimate made with hpnet" in path.read_bytes()


def write_explanations(
    job: FileValuation, chunks: Iterable[pd.DataFrame], output: Path, letterhead: Letterhead
) -> tuple[list[pd.DataFrame], str]:
    """Write the comparables beside `output`, and pages for a few houses.

    Returns:
        The output columns of each piece, so that no house is valued twice, and what was written.
    """
    table_path, folder = explanation_paths(output)
    valuer, terms, pieces = job.valuer, job.terms, job.read(chunks)
    first = next(pieces)
    origin = origin_of(first[0])
    step = _CELLS_AT_ONCE // (_COMPARABLES * (len(_COLUMNS) + len(valuer.schema.columns)))
    values: list[pd.DataFrame] = []
    sheets: list[Sheet] = []

    def tables() -> Iterator[pd.DataFrame]:
        for _, frame, houses, warnings in itertools.chain([first], pieces):
            valued = []
            for rows in (slice(at, at + step) for at in range(0, len(houses), step)):
                found = valuer.appraise(houses[rows], terms)
                explanation = valuer.itemised(found, terms)
                own = {reason: mask[rows] for reason, mask in warnings.items()}
                valued.append(valuer.columns(found, terms, own))
                if sum(map(len, values)) + len(houses) <= MOST_PAGES:
                    sheets.extend(
                        sheets_of(valuer, frame, houses, explanation, valued[0], terms, origin)
                    )
                yield _parts(houses[rows], explanation, origin)
            values.append(pd.concat(valued, ignore_index=True))

    write_table(table_path, _one_ahead(tables()), replace(Style.of(first[0]), quoted=True))
    for earlier in filter(_is_own_page, folder.glob("row_*.html")):
        earlier.unlink()  # It would pass for a page of this run's houses.
    if sum(map(len, values)) > MOST_PAGES:
        return values, f"Wrote {table_path}. Pages are written for up to {MOST_PAGES} houses."
    for sheet in sheets:
        path = folder / f"row_{re.sub(r'[^0-9A-Za-z]+', '_', sheet.row)}.html"
        require(not path.exists(), f"{path} is not hpnet's own. Move it, or choose another output.")
        write_valuation(path, sheet, letterhead)
    return values, f"Wrote {table_path}, and a page for each house in {folder}."


def _one_ahead(tables: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Work out the next table while the last is being written, which takes a third as long."""
    with ThreadPoolExecutor(1) as worker:
        coming = worker.submit(next, tables, None)
        while (table := coming.result()) is not None:
            coming = worker.submit(next, tables, None)
            yield table


def _parts(houses: Houses, explanation: Explanation, origin: Origin) -> pd.DataFrame:
    """For each house, a row for its own attributes and one for each comparable."""
    cited = explanation.comparables
    counts = np.bincount(cited["house"], minlength=len(houses)) + 1
    house, own = np.repeat(np.arange(len(houses)), counts), np.cumsum(counts) - counts
    source = np.arange(len(house)) - house - 1
    source[own] = -1
    rows = origin.row_labels(houses.row) if len(origin.sources) > 1 else houses.row
    parts = pd.array(["own attributes", "comparable"], dtype=STRING)
    table = {
        "row": rows[house],
        "house": pd.array(houses.identifier, dtype=STRING).take(house),
        "part": parts.take((source >= 0).astype(int)),
    }
    adjustments = [name for name in cited if "adjustment" in name]
    for name in _COLUMNS + adjustments:
        table[name] = cited[name].array.take(source, allow_fill=True)
    table["effect"][own] = explanation.own_value
    money = 6 - int(np.log10(np.median(explanation.estimate)))
    decimals = dict.fromkeys([*adjustments, "direct_effect"], max(money, 2))
    decimals |= {"distance_km": 3, "adjusted_price": 4, "weight": 6, "effect": 6}
    return pd.DataFrame(table, copy=False).round(decimals)
