"""Bringing a model file of format 1 up to the current one."""

from dataclasses import replace
from typing import Any

import numpy as np

from hpnet.data.options import DataOptions
from hpnet.data.periods import sales_end, stray_dates
from hpnet.features.construction import Construction, year_built_column
from hpnet.features.credibility import review_sales
from hpnet.features.increasing_columns import increasing_columns, size_columns
from hpnet.features.market_index import MarketIndex
from hpnet.features.recognition import timing_columns
from hpnet.features.similarity import Similarity
from hpnet.features.training_sales import TrainingSales
from hpnet.valuation.fitting import outlook_of
from hpnet.valuation.increasing import Increasing
from hpnet.valuation.memory import Memory
from hpnet.valuation.provenance import Provenance, identifier_of
from hpnet.valuation.valuer import Valuer

_CLASSES = {"Lesson": "TrainingSales", "Likeness": "Similarity"}
_FIELDS = {"likeness": "similarity", "lesson": "past"}
_ADDED = {
    "Familiarity": ["sizes"],
    "Lesson": ["credibility", "adjusted", "built", "timing"],
    "Valuer": ["similarity", "increasing", "construction", "outlook", "provenance"],
}
_SAMPLE_ROWS = 1000


def from_format_1(packed: Any) -> Any:
    """The manifest's tree under today's names. `completed` fills in the parts that it lacks."""
    match packed:
        case {"class": name, "fields": content}:
            content = {_FIELDS.get(key, key): from_format_1(item) for key, item in content.items()}
            if name in ("Comparison", "Neighbourhood"):
                del content["past"]
            if name == "Valuer":
                content["past"] = content["familiarity"]["fields"].pop("past")
            content |= dict.fromkeys(_ADDED.get(name, []))
            return {"class": _CLASSES.get(name, name), "fields": content}
        case {"dict": content}:
            return {"dict": {key: from_format_1(item) for key, item in content.items()}}
        case list():
            return [from_format_1(item) for item in packed]
    return packed


def completed(valuer: Valuer) -> Valuer:
    """A format 1 valuer, with what later formats hold worked out from its sales and its model."""
    sales, encoding, options = valuer.past.sales, valuer.familiarity.encoding, DataOptions()
    stray, built = stray_dates(sales.day), year_built_column(sales, valuer.schema)
    review = review_sales(sales[~stray], encoding, built, options)
    credibility, adjusted = np.zeros((2, len(sales)), dtype=np.float32)
    adjusted[~stray] = review.adjusted(sales[~stray])
    credibility[~stray] = review.credibility * (review.reasons == "")
    past = TrainingSales(
        sales,
        _ended(valuer.past.index, sales.day),
        credibility,
        adjusted,
        built,
        timing_columns(valuer.schema),
    )
    columns = increasing_columns(valuer.schema, sales, review.hedonic, options)
    # Hedonic slopes would move a released model's values further than the rules need.
    no_slopes = np.zeros_like(review.hedonic.slopes)
    sample = past.sample(_SAMPLE_ROWS)
    values = valuer.predictor.predict(past.query(sample)).value
    # The ranges were fitted to unseen sales' errors, and so still show their usual size.
    ranges = valuer.calibration.ranges
    outlook = outlook_of(past[~stray])
    memory = Memory.from_unseen(ranges.scores * np.exp(ranges.coefficients[0]))
    return replace(
        valuer,
        past=past,
        outlook=replace(outlook, change=outlook.change - outlook.change[0]),
        familiarity=replace(
            valuer.familiarity, sizes=size_columns(valuer.schema, sales, review.hedonic)
        ),
        similarity=Similarity.fit(sales, encoding, review.hedonic),
        increasing=Increasing.fit(valuer.predictor, past, encoding, columns, no_slopes),
        construction=Construction(),  # Its weights have learnt from any sales of land.
        provenance=Provenance(identifier_of(ranges.scores.tobytes()), "0.2 or earlier", {}),
        memory=memory.given(values - past.values(sample)),
    )


def _ended(index: MarketIndex, days: np.ndarray) -> MarketIndex:
    """The index up to where the sales really end."""
    if not len(index.days):
        return index
    end = sales_end(days)
    knots = np.append(index.days[index.days < end], end)
    return MarketIndex(knots, index(knots))
