import numpy as np
import pytest
from sklearn import metrics

from hpnet.evaluation.metrics import score


@pytest.mark.parametrize("unit", [1e-4, 1.0, 1e9])
def test_scores_agree_with_scikit_learn_in_any_unit(unit):
    random = np.random.default_rng(0)
    price = unit * random.lognormal(0, 0.5, 200)
    estimate = price * random.lognormal(0.05, 0.2, 200)
    miss = abs(estimate / price - 1)
    assert score(estimate, price) == pytest.approx(
        {
            "mae": metrics.mean_absolute_error(price, estimate),
            "mse": metrics.mean_squared_error(price, estimate),
            "rmse": metrics.root_mean_squared_error(price, estimate),
            "r2": metrics.r2_score(price, estimate),
            "explained_variance": metrics.explained_variance_score(price, estimate),
            "mape": 100 * metrics.mean_absolute_percentage_error(price, estimate),
            "mdape": 100 * np.median(miss),
            "ppe10": 100 * np.mean(miss <= 0.1),
            "rmsle": metrics.root_mean_squared_error(np.log(price), np.log(estimate)),
        },
        rel=1e-7,
    )
