"""The evidence for the houses of one request, as JSON and as a part of the page."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd

from hpnet.data.houses import Houses
from hpnet.report.valuation_page import Letterhead, valuation_fragment
from hpnet.server.houses import Record, read_strictly
from hpnet.server.served_model import ServedModel
from hpnet.valuation.evidence import FOR_ATTRIBUTE, Explanation
from hpnet.valuation.sheet import attribute_texts, sheets_of
from hpnet.valuation.terms import Terms


def evidence_records(model: ServedModel, terms: Terms, records: list[Record]) -> list[Record]:
    """Each house's output columns, the parts of its estimate, and its comparables."""
    if not records:
        return []
    _, _, explanation, values = _explained(model, terms, records, model.reader.joined(records))
    indicated = explanation.indicated_value
    answers = values.assign(
        indicated_value=np.where(np.isnan(indicated), np.array(None), indicated),
        own_value=explanation.own_value,
        correction=explanation.correction,
        unexplained=explanation.unexplained,
    )
    houses = [
        answer | {"rejected": list(terms.reject), "comparables": []}
        for answer in answers.to_dict("records")
    ]
    cited, adjusted = explanation.comparables, model.valuer.adjuster.attributes
    texts = attribute_texts(model.valuer, model.valuer.past.sales[cited["sale"].to_numpy()])
    for at, sale in enumerate(json.loads(cited.drop(columns="sale").to_json(orient="records"))):
        sale["attributes"] = {name: cells[at] for name, cells in texts.items()}
        sale["attribute_adjustments"] = {name: sale.pop(FOR_ATTRIBUTE + name) for name in adjusted}
        houses[sale.pop("house")]["comparables"].append(sale)
    return houses


def evidence_html(
    model: ServedModel, terms: Terms, record: Record, address: str, letterhead: Letterhead
) -> str:
    """One house's valuation, as it is shown and printed. A field that was emptied stays so."""
    (sheet,) = sheets_of(model.valuer, *_explained(model, terms, [record], [record]), terms)
    return valuation_fragment(replace(sheet, address=address or sheet.address), letterhead)


def _explained(
    model: ServedModel, terms: Terms, sent: list[Record], records: list[Record]
) -> tuple[pd.DataFrame, Houses, Explanation, pd.DataFrame]:
    valuer, frame = model.valuer, model.reader.frame(records)
    houses, warnings = read_strictly(valuer, frame, sent, terms)
    found = valuer.appraise(houses, terms)
    return frame, houses, valuer.itemised(found, terms), valuer.columns(found, terms, warnings)
