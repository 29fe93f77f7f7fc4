"""What it costs a model to value as of a past date, when it may cite no later sale.

It learnt with every sale in view. The cost is measured, by valuing some past sales on that date
both with and without the later ones.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hpnet.features.training_sales import Query, TrainingSales
from hpnet.valuation.gaps import SAMPLE_ROWS
from hpnet.valuation.predictor import Prediction

FEWEST_EARLIER_SALES = 30


class HindsightCost(NamedTuple):
    shift: float = 0.0
    """The correction in log value."""
    variance: float = 0.0
    log_spread: float = 0.0
    """Added to the model's own view of its error, which must not shrink for lack of evidence."""


def hindsight_cost(
    model: Callable[[Query], Prediction], past: TrainingSales, day: float
) -> HindsightCost:
    """The cost of citing no sale after `day`.

    Args:
        model: Gives the model's log values.
        past: Its sales.
        day: The as-of date, or infinity.
    """
    if not day < past.index.last_day:
        return HindsightCost()
    sample = past.sample(SAMPLE_ROWS)
    query = replace(past.query(replace(sample, day=np.full(len(sample), day))), own_sales=False)
    full, earlier = model(query), model(replace(query, known_on=day))
    change, narrowing = earlier.value - full.value, 0.0
    if full.log_spread is not None and earlier.log_spread is not None:
        narrowing = max(float(np.mean(full.log_spread - earlier.log_spread)), 0.0)
    return HindsightCost(-float(change.mean()), float(change.var()), narrowing)
