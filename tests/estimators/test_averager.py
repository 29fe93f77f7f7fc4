import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from hpnet.estimators.averager import AveragingRegressor, PrincipalComponentAverager
from hpnet.evaluation.weights import averaging_weights

LINE_AND_TREE = [("line", Ridge()), ("tree", DecisionTreeRegressor(random_state=0))]


@pytest.fixture
def rows():
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 4)) @ random.normal(size=(4, 4))
    return X, X[:, 0] + 0.5 * X[:, 1] + random.normal(size=60)


@parametrize_with_checks([AveragingRegressor(LINE_AND_TREE, cv=2), PrincipalComponentAverager()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("rule", ["aic", "bic", "mallows", "jackknife"])
def test_a_tree_that_memorises_is_not_rewarded(rows, rule):
    assert AveragingRegressor(LINE_AND_TREE, rule).fit(*rows).weights_[0] > 0.7


@pytest.mark.parametrize("rule", ["mean", "aic", "bic", "mallows"])
def test_linear_candidates_are_weighed_in_sample_by_their_size(rows, rule):
    X, y = rows
    curve = make_pipeline(PolynomialFeatures(include_bias=False), LinearRegression())
    average = AveragingRegressor([("line", LinearRegression()), ("curve", curve)], rule).fit(X, y)
    fitted = average.transform(X)
    assert average.weights_ == pytest.approx(averaging_weights(y[:, None] - fitted, rule, [5, 15]))
    assert average.predict(X) == pytest.approx(fitted @ average.weights_)


def test_a_grid_search_reaches_the_candidates(rows):
    grid = {"line__alpha": [1e6, 0.1]}
    search = GridSearchCV(AveragingRegressor(LINE_AND_TREE, cv=2), grid, cv=2).fit(*rows)
    assert search.best_params_ == {"line__alpha": 0.1}


@pytest.mark.parametrize("rule", ["mean", "aic", "bic", "mallows"])
def test_nested_least_squares_equals_fitting_each_regression(rows, rule):
    slow = [
        (f"first {k}", make_pipeline(StandardScaler(), PCA(k), LinearRegression()))
        for k in (1, 2, 3)
    ]
    expected = AveragingRegressor(slow, rule).fit(*rows).predict(rows[0])
    quick = PrincipalComponentAverager(rule, max_components=3).fit(*rows)
    assert quick.predict(rows[0]) == pytest.approx(expected, abs=1e-5)


def test_the_jackknife_equals_leaving_each_row_out(rows):
    X, y = rows
    scores = make_pipeline(StandardScaler(), PCA()).fit_transform(X)
    residuals = [
        y - cross_val_predict(LinearRegression(), scores[:, :k], y, cv=LeaveOneOut())
        for k in range(1, 5)
    ]
    expected = averaging_weights(np.column_stack(residuals))
    assert PrincipalComponentAverager().fit(X, y).weights_ == pytest.approx(expected, abs=1e-5)


def test_repeated_and_constant_columns_add_no_component(rows):
    X, y = rows
    assert len(PrincipalComponentAverager().fit(np.c_[X, X, np.ones(60)], y).weights_) == 4
    assert PrincipalComponentAverager().fit(X * 0, y).predict(X) == pytest.approx(y.mean())
