import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import QUICK

from hpnet.data.simulation import simulate_market
from hpnet.estimators.bridge import NetworkRegressor

SALES = simulate_market(400).sales
X, Y = SALES.drop(columns="price"), SALES["price"]


def quick(name):
    return NetworkRegressor(name, QUICK[name], trainer={"max_epochs": 4})


@parametrize_with_checks([quick(name) for name in QUICK])
def test_scikit_learns_own_checks(estimator, check):
    if check.func.__name__ == "check_regressors_train":  # The one check that needs real learning.
        longer = {"updates": 2000} if "fcnn" in estimator.model else {}
        estimator = clone(estimator).set_params(
            trainer={"max_epochs": None if longer else 25}, options=estimator.options | longer
        )
    check(estimator)


@pytest.mark.parametrize("name", QUICK)
def test_every_network_takes_a_data_frame_in_a_pipeline(name):
    pipeline = make_pipeline(
        FunctionTransformer(lambda table: table.drop(columns="lot")), quick(name)
    )
    estimate = pipeline.fit(X, Y).predict(X[:50])
    assert np.median(estimate / Y[:50]) == pytest.approx(1, abs=0.25)
    assert pipeline[-1].valuer_.schema.names("category") == ["style"]


def test_cross_validation_and_grid_search():
    assert cross_val_score(quick("comparables"), X, Y, cv=2).min() > 0.4
    search = GridSearchCV(quick("comparables"), {"options__learning_rate": [1e-7, 1e-2]}, cv=2)
    assert search.fit(X, Y).best_params_ == {"options__learning_rate": 1e-2}
