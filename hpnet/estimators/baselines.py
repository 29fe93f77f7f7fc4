"""Fitting a scikit-learn regressor to sales."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import Pipeline

from hpnet.errors import HpnetError, require
from hpnet.features.dataset import Dataset
from hpnet.features.hedonic import robust_deviation
from hpnet.features.training_sales import TrainingSales
from hpnet.valuation.design import Design
from hpnet.valuation.estimator import EstimatorPredictor, StoredEstimator, Target

_CHECKED_ROWS = 32
_WILD = 4
"""A kriging error is cut off at this many robust standard deviations."""


def fit_baseline(
    regressor: Any, design: Design, log_price: bool, past: TrainingSales
) -> tuple[EstimatorPredictor, Any]:
    """Fit a copy of a scikit-learn regressor to sales.

    Args:
        regressor: The unfitted regressor.
        design: Turns houses into its inputs.
        log_price: Whether it learns the log of the price.
        past: The sales to learn from.

    Returns:
        The predictor, and the fitted regressor inside it.
    """
    matrix, start = design.inputs(past.query_itself())
    values = past.values(past.sales) - start
    if design.kriging:  # Otherwise the few wrong prices would make up most of the loss.
        limit = _WILD * robust_deviation(values)
        values = values.clip(-limit, limit) * past.credibility
    target, fitted = Target.fit(values, log_price), clone(regressor, safe=False)
    if isinstance(fitted, LinearRegression | Ridge):
        # In float32, least squares fits the rounding errors of collinear columns.
        matrix = matrix.astype(float)
    try:
        fitted.fit(matrix, target.encode(values))
    except (TypeError, ValueError) as error:  # Most regressors check their options only now.
        raise HpnetError(f"{type(fitted).__name__} cannot be fitted: {error}") from error
    stored = StoredEstimator.of(fitted)
    if stored.format != "skops":  # Only its trees are kept, where skops keeps a whole object.
        rows = matrix[:_CHECKED_ROWS]
        reopened = StoredEstimator(stored.format, stored.content).predict(rows)
        require(
            np.allclose(reopened, fitted.predict(rows), atol=1e-4),
            f"A model file would not reproduce this {type(fitted).__name__}. Leave out any option "
            "that changes how it reads its input, such as `missing`.",
        )
    return EstimatorPredictor(design, target, stored), fitted


def parameter_count(regressor: Any, dataset: Dataset) -> int:
    """Count a fitted regressor's parameters: its slopes, its leaves or its support vectors."""
    while isinstance(regressor, Pipeline):
        regressor = regressor[-1]
    if hasattr(regressor, "get_booster"):
        return sum(tree.count("leaf=") for tree in regressor.get_booster().get_dump())
    if hasattr(regressor, "support_"):
        return 1 + len(regressor.support_)
    if hasattr(regressor, "coef_"):
        return 1 + int(np.count_nonzero(regressor.coef_))
    if hasattr(regressor, "get_n_leaves"):
        return int(regressor.get_n_leaves())
    if hasattr(regressor, "estimators_"):
        return sum(parameter_count(each, dataset) for each in np.ravel(regressor.estimators_))
    if hasattr(regressor, "_predictors"):
        return sum(int(tree.get_n_leaf_nodes()) for (tree,) in regressor._predictors)
    if hasattr(regressor, "n_neighbors"):
        return len(dataset.train.sales) // regressor.n_neighbors
    raise HpnetError(f"The parameters of a {type(regressor).__name__} cannot be counted.")


def principal_component_regression(n_components: float = 0.99) -> Any:
    """Least squares on the components that hold this share of the variance, or on this many."""
    from sklearn.decomposition import PCA
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), PCA(n_components), LinearRegression())
