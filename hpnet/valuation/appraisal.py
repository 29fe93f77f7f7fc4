"""What is known of some houses' values, before it is put into columns or taken apart."""

from typing import NamedTuple

import numpy as np

from hpnet.features.training_sales import Query
from hpnet.valuation.novelty import Novelty
from hpnet.valuation.predictor import Prediction


class Appraisal(NamedTuple):
    query: Query
    prediction: Prediction
    novelty: Novelty
    log_estimate: np.ndarray
    level: np.ndarray
    """The market's log level on each valuation date."""
    correction: np.ndarray
    """What the calibration has added to each log estimate."""
