"""A tree with an index out of range is refused before scikit-learn or XGBoost follows it."""

import copy
import re

import numpy as np
import pytest
from sklearn.ensemble import (
    BaggingRegressor,
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from hpnet import HpnetError
from hpnet.valuation.estimator import StoredEstimator

X = np.random.default_rng(0).normal(size=(200, 3))
Y = X[:, 1] * X[:, 2]
MODELS = {
    "forest": RandomForestRegressor(2, max_depth=3, random_state=0),
    "best first": DecisionTreeRegressor(max_leaf_nodes=6, random_state=0),
    "boosting": GradientBoostingRegressor(n_estimators=2, random_state=0),
    "histogram": make_pipeline(HistGradientBoostingRegressor(max_iter=2)),
    "neighbours": KNeighborsRegressor(algorithm="kd_tree"),
    "wider": make_pipeline(PolynomialFeatures(), DecisionTreeRegressor(max_depth=2)),
    "xgboost": XGBRegressor(n_estimators=2),
    "pruned": XGBRegressor(n_estimators=2, tree_method="exact", gamma=3),
    "dart": XGBRegressor(n_estimators=2, booster="dart"),
    "narrower": BaggingRegressor(n_estimators=2, max_features=2, random_state=0),
}


def fitted(name):
    return copy.deepcopy(MODELS[name]).fit(X, Y)


def reopened(model):
    stored = StoredEstimator.of(model)
    return StoredEstimator(stored.format, stored.content).predict


def assert_refused(model):
    with pytest.raises(HpnetError, match="indices are out of range"):
        reopened(model)


def set_root(tree, field, value):
    state = tree.__getstate__()
    state["nodes"] = state["nodes"].copy()
    state["nodes"][field][0] = value
    tree.__setstate__(state)


@pytest.mark.parametrize("name", MODELS)
def test_sound_trees_open(name):
    model = fitted(name)
    np.testing.assert_array_equal(reopened(model)(X), model.predict(X))


@pytest.mark.parametrize(
    ("field", "value"),
    [("left_child", 15), ("left_child", 0), ("right_child", -1), ("feature", 3), ("feature", -2)],
)
def test_a_forests_indices(field, value):
    model = fitted("forest")
    set_root(model.estimators_[1].tree_, field, value)
    assert_refused(model)


def test_a_boosted_tree_cannot_claim_more_columns_than_it_is_given():
    model = fitted("boosting")
    model.estimators_[1, 0].n_features_in_ = 100
    set_root(model.estimators_[1, 0].tree_, "feature", 50)
    assert_refused(model)


@pytest.mark.parametrize(
    ("field", "value"), [("left", 999), ("right", 0), ("feature_idx", 3), ("is_categorical", 1)]
)
def test_histogram_boostings_indices(field, value):
    model = fitted("histogram")
    model[0]._predictors[1][0].nodes[field][0] = value
    assert_refused(model)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "gamma"])
@pytest.mark.parametrize("rows", [1, 200, 3000])
def test_histogram_boosting_gives_scikit_learns_values_with_missing_cells(loss, rows):
    random = np.random.default_rng(rows)
    known, new = (
        np.where(random.random(each.shape) < 0.1, np.nan, each).astype(np.float32)
        for each in (X, random.normal(size=(rows, 3)))
    )
    model = HistGradientBoostingRegressor(loss=loss, max_iter=30).fit(known, np.exp(Y))
    assert StoredEstimator.of(model).format == ("skops" if loss == "gamma" else "trees")
    np.testing.assert_allclose(reopened(model)(new), model.predict(new), atol=1e-12)


def test_a_table_of_boosted_trees_cannot_lead_in_a_circle():
    model = fitted("histogram")[0]
    model._predictors[1][0].nodes["right"][0] = 0
    assert_refused(model)


def test_histogram_boosting_cannot_skip_the_check_of_its_input():
    model = fitted("histogram")
    model[0]._in_fit = True
    assert_refused(model)


@pytest.mark.parametrize(
    ("field", "value"),
    [(None, 200), (None, -1), ("idx_end", 201), ("idx_start", -1), ("is_leaf", 0)],
)
def test_a_search_trees_indices(field, value):
    model = fitted("neighbours")
    _, order, nodes, _ = model._tree.get_arrays()
    (nodes[field] if field else order)[-1] = value
    assert_refused(model)


def assert_booster_refused(content):
    with pytest.raises(HpnetError, match="indices are out of range"):
        StoredEstimator("xgboost", np.frombuffer(content, np.uint8)).predict(X)


@pytest.mark.parametrize("value", [10**9, -2])
@pytest.mark.parametrize(
    "field", [b"left_children", b"right_children", b"parents", b"split_indices"]
)
def test_xgboosts_indices(field, value):
    content = bytearray(StoredEstimator.of(fitted("xgboost")).content)
    second = re.search(field + rb"\[\$l#L.{8}", content, re.DOTALL).end() + 4
    content[second : second + 4] = value.to_bytes(4, signed=True)
    assert_booster_refused(content)


def test_xgboost_is_given_only_what_was_checked():
    booster = fitted("xgboost").get_booster()
    assert_booster_refused(booster.save_raw("json"))
    assert_booster_refused(booster.save_raw("ubj")[:-20])
    assert_booster_refused(booster.save_raw("ubj").replace(b"loss_changes", b"base_weights"))
