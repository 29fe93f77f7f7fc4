from dataclasses import replace

import numpy as np
import pytest
from support import dataset_of

from hpnet.data.simulation import simulate_market
from hpnet.features.comparables import Comparables
from hpnet.valuation import trend
from hpnet.valuation.covariance import Covariance
from hpnet.valuation.kriging import Kriging

COVARIANCE = Covariance(
    variance=np.log([1.0, 0.5]),
    distance=np.log([0.3, 2.0]),
    guessed=np.zeros(2),
    categories=np.log([[0.1], [0.7]]),
    attributes=np.log([[0.2, 0.1], [0.4, 0.9]]),
    nugget=np.log([0.3]),
)


@pytest.fixture(scope="module")
def dataset():
    return dataset_of(simulate_market(500).sales)


@pytest.fixture(scope="module")
def kriging(dataset):
    return Kriging.fit(dataset, seed=0)


def homes(seed, count=7):
    """Rows of a grid: east, north, years, a guessed place, one category and one attribute."""
    random = np.random.default_rng(seed)
    grid = random.normal(size=(count, 6))
    grid[:, 3:5] = random.integers(2, size=(count, 2))
    return grid


def weights(grid, gate):
    found = Comparables(np.arange(len(gate))[None], np.array([gate], dtype=float))
    return COVARIANCE.weights(grid[:1], grid[1:], found)[0]


@pytest.mark.parametrize("seed", range(3))
def test_the_weights_solve_the_kriging_equations(seed):
    grid, gate = homes(seed), np.linspace(0.2, 1, 6)
    gap = grid[:, None] - grid
    matrix = sum(
        variance
        * np.exp(-distance * np.hypot(gap[..., 0], gap[..., 1]) - category * (gap[..., 4] != 0))
        * np.exp(-((years * gap[..., 2]) ** 2) - (attribute * gap[..., 5]) ** 2)
        * np.exp(-grid[:, None, 3] - grid[:, 3])
        for variance, distance, category, years, attribute in (
            (1, 0.3, 0.1, 0.2, 0.1),
            (0.5, 2, 0.7, 0.4, 0.9),
        )
    )
    expected = np.linalg.solve(matrix[1:, 1:] + np.diag(0.3 / gate), matrix[0, 1:])
    np.testing.assert_allclose(weights(grid, gate), expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_a_comparable_fades_out_as_its_gate_closes(seed):
    grid = homes(seed)
    without = np.append(weights(grid[:-1], [1] * 5), 0)
    np.testing.assert_allclose(weights(grid, [1] * 5 + [1e-5]), without, atol=1e-4)


def test_kriging_improves_on_its_trend_for_unseen_sales(dataset, kriging):
    query, truth = dataset.train.query(dataset.validation), dataset.train.values(dataset.validation)
    alone = kriging.trend(dataset.similarity.describe(query.houses))
    assert np.std(kriging.predict(query).estimate - truth) < np.std(alone - truth) < truth.std()


def test_a_price_that_is_not_credible_moves_no_estimate(dataset, kriging):
    doubted = replace(dataset.train, credibility=dataset.train.credibility.copy())
    doubted.credibility[:5] = 0
    # One price rises as far as another falls, so that their mean stays the same.
    price = doubted.sales.price * np.append([4, 1 / 4], np.ones(len(doubted.sales) - 2))
    wrong = replace(doubted, sales=replace(doubted.sales, price=price))
    before, after = (
        kriging.refitted(past).predict(past.query(dataset.test)).estimate
        for past in (doubted, wrong)
    )
    np.testing.assert_allclose(before, after, atol=1e-6)


def test_a_sales_own_price_is_in_none_of_its_columns(dataset, kriging):
    past, price = dataset.train, dataset.train.sales.price.copy()
    price[0] *= 2
    dearer = replace(past, sales=replace(past.sales, price=price))
    before, after = (kriging.predict(each.query_itself()).columns for each in (past, dearer))
    np.testing.assert_allclose(before[0], after[0], atol=1e-12)
    assert abs(before - after).max() > 0.01


def test_a_house_gets_the_same_columns_alone_as_among_others(dataset, kriging):
    together, alone = (
        kriging.predict(dataset.train.query(dataset.test[:rows])).columns for rows in (30, 1)
    )
    np.testing.assert_allclose(together[:1], alone, atol=1e-10)


def test_the_trend_is_the_same_when_fitted_in_pieces(dataset, kriging, monkeypatch):
    sales = dataset.similarity.describe(dataset.test)
    monkeypatch.setattr(trend, "_ROWS_AT_ONCE", 100)
    in_pieces = kriging.refitted(dataset.train).trend
    np.testing.assert_allclose(in_pieces(sales), kriging.trend(sales), atol=1e-5)
