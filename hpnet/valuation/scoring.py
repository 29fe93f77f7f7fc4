"""Scoring a valuer on sales that it has not seen."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from hpnet.data.headers import suggests
from hpnet.data.houses import Houses
from hpnet.data.inputs import read_new_sales
from hpnet.data.options import InputOptions
from hpnet.data.sales import read_rival, screen_new_sales
from hpnet.data.screening import first_reasons
from hpnet.errors import listing, naming, require
from hpnet.evaluation.groups import periods
from hpnet.evaluation.metrics import score
from hpnet.evaluation.performance import Drift
from hpnet.evaluation.ratio_study import PropertyType, ratio_statistics, ratio_study
from hpnet.features.construction import age_at_sale
from hpnet.features.credibility import BEFORE_BUILDING, ERRORS, bundled, sold_as_land
from hpnet.tables.cells import as_text, find_column, map_distinct, match_column
from hpnet.tables.dates import ISO, holds_dates, infer_date_format, read_dates, to_dates
from hpnet.tables.numbers import plain_numbers
from hpnet.tables.origin import origin_of
from hpnet.valuation.terms import Terms
from hpnet.valuation.valuer import Valuer
from hpnet.valuation.warnings import Warnings

BASELINE = "naive baseline"


@dataclass
class Contest:
    """A rival's values and the model's, on the sales that both value."""

    rival: str
    rows: int
    own: dict[str, float]
    other: dict[str, float]
    """The ratio statistics, and `mdape` once the values are brought to the level of the prices."""

    @classmethod
    def of(cls, rival: str, own: np.ndarray, other: np.ndarray, price: np.ndarray) -> "Contest":
        def figures(values: np.ndarray) -> dict[str, float]:
            found = ratio_statistics(values, price)
            return found | {"mdape": score(values / found["median_ratio"], price)["mdape"]}

        return cls(rival, len(price), figures(own), figures(other))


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
    """The ratio study, with a row for all sales, for each price tier and for each group."""
    rival_ratios: pd.DataFrame | None = None
    """The same study of the rival's values, if there is a rival."""
    contest: Contest | None = None
    drift: Drift | None = None
    """The verdict on drift, with `refit` and its `reasons`, if one can be given."""
    notes: list[str] = field(default_factory=list)
    """What was left out, and why."""
    rows: pd.DataFrame | None = None
    """For new sales: each one's row, identifier, date, price, value and ratio."""

    @property
    def estimate(self) -> np.ndarray:
        return self.valued["estimate"].to_numpy(dtype=float)

    @property
    def metrics(self) -> dict[str, Any]:
        """The content of metrics.json: the model's scores at the top level."""
        (name, own), *others = self.scores.items()
        price = self.sales.price
        covered = (self.valued["lower"] <= price) & (price <= self.valued["upper"])
        verdicts = {"contest": self.contest, "drift": self.drift}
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
            **{key: vars(verdict) for key, verdict in verdicts.items() if verdict},
        }

    @property
    def full_metrics(self) -> dict[str, Any]:
        """`metrics`, with every group of the ratio studies."""
        studies = {"ratio_study": self.ratios, "rival_ratio_study": self.rival_ratios}
        return self.metrics | {
            name: study.to_dict("records") for name, study in studies.items() if study is not None
        }


@dataclass
class NewSales:
    """The market sales in a table, with their values."""

    table: pd.DataFrame
    sales: Houses
    """With each price adjusted to the as-of date, if there is one."""
    valued: pd.DataFrame
    rows: pd.DataFrame
    """A row for each sale, for review."""
    notes: list[str]


def score_sales(
    valuer: Valuer,
    sales: Houses,
    *,
    title: str,
    split_name: str,
    valued: pd.DataFrame | None = None,
    coverage: float = 0.9,
    rivals: dict[str, np.ndarray] | None = None,
    groups: dict[str, np.ndarray] | None = None,
    property_type: PropertyType = "homes",
) -> Scorecard:
    """Scores and the ratio study, beside the median past price and any rival's values."""
    valued = valuer.value(sales, Terms(coverage)) if valued is None else valued
    estimate, lower, upper = valued[["estimate", "lower", "upper"]].to_numpy().T
    naive = np.full(len(sales), np.median(valuer.past.sales.price))
    scores = {valuer.name: score(estimate, sales.price), BASELINE: score(naive, sales.price)}
    ratios = ratio_study(estimate, sales.price, lower, upper, groups, property_type=property_type)
    card = Scorecard(valuer, title, split_name, sales, valued, coverage, scores, ratios)
    for name, values in (rivals or {}).items():
        given = values > 0
        scores[name] = score(values[given], sales.price[given])
        if not given.all():
            scores[f"{valuer.name}, same rows"] = score(estimate[given], sales.price[given])
        card.rival_ratios = ratio_study(
            values, sales.price, groups=groups, property_type=property_type
        )
        card.contest = Contest.of(name, estimate[given], values[given], sales.price[given])
    return card


def value_new_sales(valuer: Valuer, source: Any, reading: InputOptions, terms: Terms) -> NewSales:
    """Value the market sales in files or a data frame, screened as training sales are.

    Those that the model has learnt from are left out, unless `terms.own_sales` is false.
    """
    table = read_new_sales(source, valuer.schema, reading)
    origin = origin_of(table)
    with naming(origin.title):
        find_column(valuer.schema.names("price")[0], table.columns, "the prices to score against")
        sales, warnings = valuer.read(table, reading)
        reasons = screen_new_sales(sales, table, valuer.schema, valuer.past.sales)
        learnt = (reasons == "") & valuer.learnt(sales)
        reasons[learnt & terms.own_sales] = "the model learnt from it"
        reasons[(reasons == "") & ~sales.dated & bool(terms.as_of)] = (
            "no date to adjust its price from"
        )
        kept = reasons == ""
        valued = valuer.value(sales[kept], terms, _of_rows(warnings, kept))
        price = sales.price[kept] * _time_adjustment(valuer, sales.day[kept], terms)
        errors = np.log(price / valued["estimate"].to_numpy())
        land = sold_as_land(age_at_sale(sales[kept], valuer.past.built), errors)
        faults = first_reasons(
            len(price), {ERRORS[0]: bundled(sales[kept], errors), BEFORE_BUILDING: land}
        )
        reasons[kept], sound = faults, faults == ""
        labels, kept = origin.row_labels(sales.row), reasons == ""
        notes = origin.notes + _notes(labels, reasons, warnings)
        require(kept.sum() >= 2, " ".join(["Scoring needs at least two new sales.", *notes]))
    if (learnt & kept).any():
        notes.append(
            f"The model has learnt from {(learnt & kept).sum():,} of these sales. "
            "Each is valued as if its home had never been sold."
        )
    sales, price, valued = sales[kept], price[sound], valued[sound].reset_index(drop=True)
    known = {"row": labels[kept], "identifier": sales.identifier, "date": to_dates(sales.day)}
    prices = {"price": sales.price} | ({"adjusted_price": price.round(2)} if terms.as_of else {})
    rows = (
        pd.DataFrame(known | prices)
        .join(valued)
        .assign(ratio=(valued["estimate"] / price).round(5))
    )
    return NewSales(table[kept], replace(sales, price=price), valued, rows, notes)


def score_new_sales(
    valuer: Valuer,
    source: Any,
    reading: InputOptions,
    terms: Terms,
    by: list[str],
    rival: str | None,
    property_type: PropertyType = "homes",
) -> Scorecard:
    """Score the sales of `value_new_sales`, and judge whether the model has drifted."""
    new = value_new_sales(valuer, source, reading, terms)
    title = origin_of(new.table).title
    with naming(title):
        groups = {name: group_cells(valuer, new, name) for name in by}
        rivals = {rival: read_rival(new.table, rival, valuer.schema)} if rival else {}
    if rival and find_column(rival, new.table.columns, "--rival") in valuer.schema.names("number"):
        new.notes.append(
            f"The model uses {rival!r} itself. For a fair contest, fit with --data.rival."
        )
    adjusted = f", with prices adjusted to {to_dates([terms.day])[0]}" if terms.as_of else ""
    card = score_sales(
        valuer,
        new.sales,
        title=title,
        split_name=f"those in {title}{adjusted}",
        valued=new.valued,
        coverage=terms.coverage,
        rivals=rivals,
        groups=groups,
        property_type=property_type,
    )
    card.notes, card.rows = new.notes, new.rows
    # Only sales that the model has not seen, valued on their own dates, can show drift.
    if terms.own_sales and not terms.as_of:
        card.drift = Drift.judged(new.rows, terms.coverage, valuer.scores.get("mdape"))
    return card


def group_cells(valuer: Valuer, new: NewSales, name: str) -> np.ndarray:
    """A column to break a study down by: a measure as numbers, dates as periods, else labels."""
    header, schema = find_column(name, new.table.columns, "--by"), valuer.schema
    cells = new.table[header]
    if len(schema.names("date")) == 1 and match_column(header, schema.names("date")):
        return periods(new.sales.day)
    if holds_dates(cells, ISO):
        return periods(read_dates(cells, infer_date_format(cells) or ISO))
    if (known := match_column(header, schema.names("number"))) and not suggests(header, "place"):
        column = schema.having("number")[at := schema.names("number").index(known)]
        values = new.sales.numbers[:, at]
        return np.array(column.text(values), dtype=object) if column.order else values
    numbers = None if suggests(header, "code") else plain_numbers(cells)
    # Whole numbers that measure nothing are codes, as a neighbourhood's are.
    if numbers is not None and (suggests(header, "measure") or np.nansum(numbers % 1)):
        return numbers
    return map_distinct(cells, as_text)


def _time_adjustment(valuer: Valuer, days: np.ndarray, terms: Terms) -> np.ndarray:
    """The factor that brings each price from its own date to the as-of date."""
    if terms.day is None:
        return np.ones(len(days))
    levels = valuer.market_level(np.append(days, terms.day), terms)[0]
    return np.exp(levels[-1] - levels[:-1])


def _of_rows(warnings: Warnings, rows: np.ndarray) -> Warnings:
    return {reason: mask[rows] for reason, mask in warnings.items()}


def _notes(labels: np.ndarray, reasons: np.ndarray, warnings: Warnings) -> list[str]:
    left_out = [
        f"Left out {len(rows):,} ({reason}): row {listing(rows)}."
        for reason, rows in pd.Series(labels).groupby(reasons)
        if reason
    ]
    kept = _of_rows(warnings, reasons == "")
    return left_out + [
        f"{reason}: row {listing(labels[reasons == ''][rows])}."
        for reason, rows in kept.items()
        if rows.any()
    ]
