import numpy as np
import pandas as pd
import pytest
from lightning.pytorch.callbacks import EarlyStopping
from lightning.pytorch.loggers import CSVLogger
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import QUICK

import hpnet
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


def test_a_second_fit_starts_with_fresh_callbacks_and_logs():
    trainer = {"max_epochs": 6, "callbacks": [EarlyStopping("val_loss", patience=2)]}
    network = NetworkRegressor("mlp", trainer=trainer | {"logger": CSVLogger("logs")})
    first, second = (network.fit(X, Y).predict(X[:50]) for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert network.trainer_.current_epoch == 6
    assert pd.read_csv("logs/lightning_logs/version_0/metrics.csv")["val_rmsle"].count() == 10


def test_a_column_that_is_left_out_is_named():
    with pytest.warns(UserWarning, match="leaves out per_foot"):
        network = quick("mlp").fit(X.assign(per_foot=Y / X["area"]), Y)
    assert list(network.ignored_columns_) == ["per_foot"]


def test_a_saved_model_can_be_evaluated():
    quick("mlp").fit(X, Y.rename("sold_for")).valuer_.save("model.hpnet")
    new = simulate_market(50, seed=1).sales.rename(columns={"price": "sold_for"})
    assert hpnet.api.evaluate("model.hpnet", new).metrics["scored_rows"] == 50


@pytest.mark.parametrize("name", ["comparables", "mlp", "fcnn"])
def test_weights_decide_between_sales_that_disagree(name):
    dear = np.arange(len(Y)) % 2 == 0
    network = quick(name).set_params(trainer__max_epochs=8, data__tier_correction=False)
    if name == "fcnn":
        network.set_params(options__updates=800, options__patience=None)
    high, low = (
        np.median(network.fit(X, Y * (1 + dear), np.where(heavy, 50, 1)).predict(X) / Y)
        for heavy in (dear, ~dear)
    )
    assert high > 1.3 * low


def test_options_are_reached_at_any_depth():
    given = {"gan": {"steps": 3}}
    network = NetworkRegressor("cnn", given).set_params(options__gan__share=0.5)
    assert clone(network).options == {"gan": {"steps": 3, "share": 0.5}}
    assert network.get_params()["options__gan__share"] == 0.5
    assert given == {"gan": {"steps": 3}}
