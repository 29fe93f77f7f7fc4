"""Scoring a valuer on sales that it has not seen."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from hpnet.data.headers import suggests
from hpnet.data.houses import Houses
from hpnet.data.inputs import read_new_sales
from hpnet.data.options import InputOptions
from hpnet.data.sales import read_rival, screen_new_sales
from hpnet.errors import listing, naming, require
from hpnet.evaluation.metrics import score
from hpnet.evaluation.ratio_study import ratio_statistics, ratio_study
from hpnet.tables.cells import as_text, find_column, map_distinct
from hpnet.tables.numbers import plain_numbers
from hpnet.tables.origin import origin_of
from hpnet.valuation.terms import Terms
from hpnet.valuation.valuer import Valuer
from hpnet.valuation.warnings import Warnings

BASELINE = "naive baseline"


@dataclass
class Scorecard:
    """A valuer's results on some sales."""

    valuer: Valuer
    title: str
    split_name: str
    sales: Houses
    valued: pd.DataFrame
    """`predict`'s added columns, for each sale."""
    coverage: float
    scores: dict[str, dict[str, float]]
    """First the valuer's, then those that it is set against."""
    ratios: pd.DataFrame
    """The ratio study."""
    rival_ratios: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)
    """What was left out, and why."""

    @property
    def estimate(self) -> np.ndarray:
        return self.valued["estimate"].to_numpy(dtype=float)

    @property
    def metrics(self) -> dict[str, Any]:
        """The content of metrics.json: the model's scores at the top level."""
        (name, own), *others = self.scores.items()
        price = self.sales.price
        covered = (self.valued["lower"] <= price) & (price <= self.valued["upper"])
        return {
            **own,
            **ratio_statistics(self.estimate, price),
            "coverage": 100 * float(covered.mean()),
            "model": name,
            "identifier": self.valuer.provenance.identifier,
            "split": self.split_name,
            "scored_rows": len(price),
            "rows_without_confidence": int((self.valued["confidence"] == "none").sum()),
            "beside": dict(others),
        }


def score_sales(
    valuer: Valuer,
    sales: Houses,
    *,
    title: str,
    split_name: str,
    terms: Terms | None = None,
    warnings: Warnings | None = None,
    rivals: dict[str, np.ndarray] | None = None,
    groups: dict[str, np.ndarray] | None = None,
) -> Scorecard:
    """Scores and the ratio study, beside the median past price and any rival's values."""
    terms = terms or Terms()
    valued = valuer.value(sales, terms, warnings)
    estimate, lower, upper = valued[["estimate", "lower", "upper"]].to_numpy().T
    naive = np.full(len(sales), np.median(valuer.past.sales.price))
    scores = {valuer.name: score(estimate, sales.price), BASELINE: score(naive, sales.price)}
    ratios = ratio_study(estimate, sales.price, lower, upper, groups)
    card = Scorecard(valuer, title, split_name, sales, valued, terms.coverage, scores, ratios)
    for name, values in (rivals or {}).items():
        given = values > 0
        scores[name] = score(values[given], sales.price[given])
        if not given.all():
            scores[f"{valuer.name}, same rows"] = score(estimate[given], sales.price[given])
        same_groups = {by: cells[given] for by, cells in (groups or {}).items()}
        card.rival_ratios = ratio_study(values[given], sales.price[given], groups=same_groups)
    return card


def score_new_sales(
    valuer: Valuer,
    source: Any,
    reading: InputOptions,
    terms: Terms,
    by: list[str],
    rival: str | None,
) -> Scorecard:
    """Score the market sales in files or a data frame that the valuer has not learnt from."""
    table = read_new_sales(source, valuer.schema, reading)
    origin = origin_of(table)
    with naming(origin.title):
        find_column(valuer.schema.names("price")[0], table.columns, "the prices to score against")
        sales, warnings = valuer.read(table, reading)
        reasons = screen_new_sales(sales, table, valuer.schema, valuer.past.sales)
        reasons[(reasons == "") & valuer.learnt(sales)] = "the model learnt from it"
        labels, kept = origin.row_labels(sales.row), reasons == ""
        notes = origin.notes + [
            f"Left out {len(rows):,} ({reason}): row {listing(rows)}."
            for reason, rows in pd.Series(labels).groupby(reasons)
            if reason
        ]
        notes += [
            f"{what.text}: row {listing(labels[at])}." for what, at in warnings.items() if at.any()
        ]
        require(kept.sum() >= 2, " ".join(["Scoring needs at least two new sales.", *notes]))
        groups = {name: _groups(table[kept], name) for name in by}
        rivals = {rival: read_rival(table[kept], rival, valuer.schema)} if rival else {}
    if rival and find_column(rival, table.columns, "--rival") in valuer.schema.names("number"):
        notes.append(f"The model uses {rival!r} itself. For a fair contest, fit with --data.rival.")
    card = score_sales(
        valuer,
        sales[kept],
        title=origin.title,
        split_name=f"those in {origin.title}",
        terms=terms,
        warnings={reason: rows[kept] for reason, rows in warnings.items()},
        rivals=rivals,
        groups=groups,
    )
    card.notes = notes
    return card


def _groups(table: pd.DataFrame, name: str) -> np.ndarray:
    cells = table[find_column(name, table.columns, "--by")]
    numbers = None if suggests(name, "code") else plain_numbers(cells)
    return map_distinct(cells, as_text) if numbers is None else numbers
