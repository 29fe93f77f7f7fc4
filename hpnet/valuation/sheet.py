"""What one house's page says, rounded so that the printed lines add up."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hpnet.data.headers import suggests
from hpnet.data.houses import Houses
from hpnet.features.comparables import Search
from hpnet.tables.cells import words
from hpnet.tables.dates import to_dates
from hpnet.tables.origin import Origin
from hpnet.valuation.evidence import FOR_ATTRIBUTE, Explanation
from hpnet.valuation.phrases import house_phrases
from hpnet.valuation.terms import Terms, sale_names
from hpnet.valuation.valuer import Valuer

SALES_IN_GRID = 5
_ATTRIBUTES_IN_GRID = 18
_LEADING_ATTRIBUTES = 5


@dataclass
class Grid:
    """The comparables that count most, one to a column."""

    sales: list[dict[str, Any]]
    """Their rows of `Explanation.comparables`, with `net` and `gross` as shares of the price,
    `share` of all the comparables' weight, and `own` for a sale of the house itself."""
    cells: dict[str, list[str]]
    """The attributes that have a line."""
    adjustments: np.ndarray
    """(lines, sales): time, location, text, each of `cells`, and the other attributes together."""
    merged: int
    """How many attributes the last line stands for."""


@dataclass
class Sheet:
    address: str
    identifier: str
    row: str
    valued: dict[str, Any]
    """Its output columns, with the estimate and the range rounded to their precision."""
    coverage: float
    attributes: dict[str, str]
    """As they were written, the most influential first."""
    assumed: dict[str, str]
    """What the comparables are adjusted to, for the attributes that were left empty."""
    grid: Grid
    others: pd.DataFrame
    """The comparables that are not in the grid."""
    others_price: float
    """The weighted mean of their adjusted prices."""
    parts: np.ndarray
    """The indicated value, the step toward the own value, the correction and the unexplained."""
    own_value: float
    own_weight: float
    later: int
    """How many of the comparables were sold after the valuation date."""
    rejected: list[dict[str, Any]]
    """The identifier, address, date and price of each sale that the user rejected."""
    phrases: dict[str, float]
    """What the phrases of the house's own text add, as shares of its value."""
    currency: str
    price_column: str
    model: str


def sheets_of(
    valuer: Valuer,
    frame: pd.DataFrame,
    houses: Houses,
    explanation: Explanation,
    values: pd.DataFrame,
    terms: Terms,
    origin: Origin | None = None,
) -> list[Sheet]:
    """A sheet for each house.

    Args:
        valuer: The model.
        frame: The houses' cells, which may hold their addresses.
        houses: The same houses, typed.
        explanation: Their evidence.
        values: Their output columns.
        terms: What was asked for.
        origin: The files that they came from.
    """
    own, rows = attribute_texts(valuer, houses), (origin or Origin()).row_labels(houses.row)
    addresses, leading = valuer.wording.addresses_in(frame), leading_attributes(valuer)
    phrases, sheets = house_phrases(valuer, houses).set_index("phrase"), []
    own_sales = _own_sales(valuer, houses, terms)
    for at, valued in enumerate(values.to_dict("records")):
        cited = explanation.comparables[explanation.comparables["house"] == at]
        cited = cited.assign(share=cited["weight"] / cited["weight"].sum())
        cited = cited.assign(own=cited["sale"].isin(own_sales.get(at, [])))
        shown, others = cited[:SALES_IN_GRID], cited[SALES_IN_GRID:]
        unit = _power_of_ten(valued["estimate"] / 1000)
        own_value, own_weight = explanation.own_value[at], max(1 - cited["weight"].sum(), 0)
        indicated = explanation.indicated_value[at] if len(cited) else own_value
        parts = [indicated, own_weight * (own_value - indicated)]
        parts += [explanation.correction[at], explanation.unexplained[at]]
        others_price = others["share"] @ others["adjusted_price"] / (others["share"].sum() or 1)
        sheet = Sheet(
            address=addresses[at],
            identifier=houses.identifier[at],
            row=rows[at],
            valued=valued | _rounded_values(valued),
            coverage=terms.coverage,
            attributes={name: cells[at] for name, cells in own.items()},
            assumed=_assumed_texts(valuer, explanation.assumed[at]),
            grid=_grid(valuer, shown, leading, unit),
            others=others,
            others_price=round(others_price / unit) * unit,
            parts=_round_parts(np.array(parts), unit),
            own_value=round(own_value / unit) * unit,
            own_weight=own_weight,
            later=int((cited["date"] > valued.get("valued_on", "")).sum()),
            rejected=_rejected(valuer, terms),
            phrases=phrases["effect"][phrases["house"] == at].to_dict(),
            currency=valuer.wording.currency,
            price_column=valuer.schema.names("price")[0],
            model=valuer.provenance.identifier,
        )
        sheets.append(sheet)
    return sheets


def attribute_texts(valuer: Valuer, houses: Houses) -> dict[str, list[str]]:
    """The houses' attributes as they were written in the sales, the most influential first."""
    schema = valuer.schema
    numbers = zip(schema.having("number"), houses.numbers.T, strict=True)
    cells = [*(column.text(values) for column, values in numbers), *houses.categories.T]
    names = schema.names("number", "category")
    order = np.argsort(-valuer.familiarity.effects, kind="stable")
    return {names[at]: valuer.wording.as_written(names[at], cells[at]) for at in order}


def leading_attributes(valuer: Valuer) -> list[str]:
    """The attributes that matter most, and those that any owner looks for: size and rooms."""
    names = np.array(valuer.schema.names("number", "category"), dtype=object)
    ranked = names[np.argsort(-valuer.familiarity.effects, kind="stable")].tolist()
    beds = [name for name in ranked if any(word.startswith("bed") for word in words(name))]
    baths = [name for name in ranked if suggests(name, "bathrooms")]
    size = [names[at] for at in valuer.familiarity.sizes[:1]]
    return list(dict.fromkeys([*size, *beds[:1], *baths[:1], *ranked[:_LEADING_ATTRIBUTES]]))


def _assumed_texts(valuer: Valuer, assumed: np.ndarray) -> dict[str, str]:
    texts = {}
    for column, value in zip(valuer.schema.having("number", "category"), assumed, strict=True):
        if np.isnan(value):
            continue
        if column.role == "category":
            texts[column.name] = "typical"
        elif value == 0 and not column.order:
            texts[column.name] = "none"
        else:
            (texts[column.name],) = valuer.wording.as_written(column.name, column.text([value]))
    return texts


def _own_sales(valuer: Valuer, houses: Houses, terms: Terms) -> dict[int, np.ndarray]:
    """For each house, the positions of the past sales that were of the house itself."""
    search = Search.of(valuer.past, valuer.similarity)
    found: dict[int, np.ndarray] = {}
    query = valuer.filled(terms.query(valuer.past, houses, valuer.schema))
    for subjects, rows, sales in search.candidates(query):
        own = search.recogniser.own_sales(subjects, rows, sales) > 0.5
        found |= {row: sales[at, own[at]] for at, row in enumerate(rows.tolist())}
    return found


def _grid(valuer: Valuer, shown: pd.DataFrame, leading: list[str], unit: float) -> Grid:
    cells = attribute_texts(valuer, valuer.past.sales[shown["sale"].to_numpy()])
    amounts = {name: shown[FOR_ATTRIBUTE + name].to_numpy() for name in valuer.adjuster.attributes}
    leading = [name for name in leading if name in amounts]
    differing = [name for name in amounts if amounts[name].any()]
    differing.sort(key=lambda name: -abs(amounts[name]).sum())
    names = list(dict.fromkeys(leading + differing))[:_ATTRIBUTES_IN_GRID] if len(shown) else []
    merged = [amounts[name] for name in differing if name not in names]
    text = shown.get("text_adjustment", np.zeros(len(shown)))
    lines = [shown["time_adjustment"], shown["location_adjustment"], text, *map(amounts.get, names)]
    adjustments = _round_parts(np.array([*lines, sum(merged, np.zeros(len(shown)))]), unit)
    sales = shown.assign(
        adjusted_price=shown["price"] + adjustments.sum(axis=0),
        net=shown["net_adjustment"] / shown["price"],
        gross=shown["gross_adjustment"] / shown["price"],
    )
    return Grid(sales.to_dict("records"), {n: cells[n] for n in names}, adjustments, len(merged))


def _rounded_values(valued: dict[str, Any]) -> dict[str, float]:
    """No digit is kept that is worth less than a hundredth of the likely error."""
    step = _power_of_ten(valued["estimate"] * np.clip(valued["fsd"], 0.01, 1) / 10)
    steps = {
        name: min(step, _power_of_ten(valued[name])) for name in ("estimate", "lower", "upper")
    }
    return {name: round(valued[name] / own) * own for name, own in steps.items()}


def _power_of_ten(at_most: float) -> float:
    return float(10 ** np.floor(np.log10(max(at_most, 1e-9))))


def _round_parts(parts: np.ndarray, unit: float) -> np.ndarray:
    """Rounding the running total keeps each part's sign and lets the parts add up."""
    return np.diff((parts.cumsum(axis=0) / unit).round(), axis=0, prepend=0) * unit


def _rejected(valuer: Valuer, terms: Terms) -> list[dict[str, Any]]:
    if not len(terms.reject):
        return []
    sales = valuer.past.sales[terms.rejected(valuer.past, valuer.schema)]
    columns = {
        "identifier": sale_names(sales, valuer.schema),
        "address": valuer.wording.addresses_of(sales),
        "date": to_dates(sales.day),
        "price": sales.price,
    }
    return pd.DataFrame(columns).to_dict("records")
