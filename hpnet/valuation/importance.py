"""Which columns a model leans on."""

from dataclasses import replace
from typing import Any

import numpy as np

from hpnet.data.houses import Houses
from hpnet.valuation.valuer import Valuer

_HOUSES_VALUED = 10_000


def permutation_importance(valuer: Valuer, sales: Houses) -> dict[str, float]:
    """The rise in RMSLE when each column is shuffled among sales that the model has not seen."""
    schema, random = valuer.schema, np.random.default_rng(0)
    columns: dict[str, tuple[str, Any]] = {
        name: ("numbers", np.s_[:, at]) for at, name in enumerate(schema.names("number"))
    }
    columns |= {
        name: ("categories", np.s_[:, at]) for at, name in enumerate(schema.names("category"))
    }
    if text := valuer.past.text:
        for column, span in zip(text.columns, text.spans, strict=True):
            columns[schema.names("text")[column.column]] = ("words", np.s_[:, span])
    if schema.projection:
        columns[" and ".join(schema.names("coordinate"))] = ("place", np.s_[:, :])
    if valuer.similarity.by_address:
        columns["the address"] = ("address", np.s_[:, :])
    sales = sales[
        random.permutation(len(sales))[: np.clip(_HOUSES_VALUED // max(len(columns), 1), 50, 500)]
    ]
    sales = valuer.past.with_words(sales)
    variants = [sales]
    for part, cells in columns.values():
        shuffled = getattr(sales, part).copy()
        shuffled[cells] = np.roll(shuffled[cells], 1, axis=0)
        variants.append(replace(sales, **{part: shuffled}))
    values = valuer.predictor.predict(valuer.past.query(Houses.join(variants))).value
    errors = values.reshape(len(variants), -1) - valuer.past.values(sales)
    intact, *rest = np.sqrt(np.mean(errors**2, axis=1))
    rises = {name: float(rmsle - intact) for name, rmsle in zip(columns, rest, strict=True)}
    return dict(sorted(rises.items(), key=lambda item: -item[1]))
