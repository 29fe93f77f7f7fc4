import numpy as np
import pytest
from support import dataset_of, train

from hpnet.data.simulation import simulate_market
from hpnet.evaluation.outlook import Outlook
from hpnet.features.market_index import MarketIndex
from hpnet.tables.dates import DAYS_IN_MONTH, to_day

AHEAD = np.arange(1.0, 13)


def forecast_of(level, months=60, seed=0):
    """The errors of the forecast and of a flat market, and the claimed deviation."""
    random = np.random.default_rng(seed)
    time = random.uniform(-months, 0, 100 * months)
    days, prices = 20_000 + time * DAYS_IN_MONTH, level(time) + random.normal(0, 0.1, len(time))
    index = MarketIndex.through(days, prices)
    change, variance = Outlook.fit(index, days, prices)(AHEAD, forecast=True)
    flat = index.levels[-1] - level(AHEAD)
    return flat + change, flat, np.sqrt(variance)


@pytest.mark.parametrize(
    "level",
    [lambda t: 0.01 * t, lambda t: -0.008 * t, lambda t: 0.04 * np.sin(np.pi * t / 6)],
    ids=["rising", "falling", "seasonal"],
)
def test_the_forecast_follows_trends_and_seasons(level):
    errors, flat, _ = forecast_of(level)
    assert abs(errors).mean() < 0.4 * abs(flat).mean()


def test_a_quiet_market_is_left_nearly_flat():
    assert abs(forecast_of(lambda t: 0 * t)[0]).max() < 0.02


def test_the_claimed_deviation_is_about_the_real_one():
    scores = []
    for seed in range(25):
        steps = np.random.default_rng(seed).normal(0, 0.008, 80).cumsum()
        errors, _, deviation = forecast_of(
            lambda t, s=steps: np.interp(t, np.arange(-66, 14), s), seed=seed
        )
        scores.append(errors[5] / deviation[5])
    assert np.sqrt(np.mean(np.square(scores))) == pytest.approx(1, abs=0.35)


@pytest.mark.parametrize("days", [[5.0] * 40, [0.0, 31.0] * 20, [0.0, 9000.0] * 20])
def test_any_dates_give_a_tame_outlook(days):
    days, prices = np.array(days), np.random.default_rng(0).normal(0, 0.1, 40)
    outlook = Outlook.fit(MarketIndex.through(days, prices), days, prices)
    assert abs(outlook.change).max() < 0.3
    assert (outlook.variance > 0).all()


@pytest.mark.parametrize("pace", [0.02, -0.035], ids=["boom", "crash"])
def test_ranges_hold_in_a_market_that_turned_nine_months_ago(pace):
    def market(rows, seed):
        sales = simulate_market(rows, seed).sales
        months = (sales["sale_date"].map(to_day) - to_day("2023-10-01")) / DAYS_IN_MONTH
        return sales.assign(price=(sales["price"] * np.exp(pace * months.clip(0))).round())

    model = train("comparables", dataset_of(market(3000, 0), until="2024-06"), max_epochs=12)[1]
    later = market(8000, 1).query("sale_date >= '2024-07'")
    valued, flat = model.predict(later), model.predict(later, forecast=False)
    assert 0.85 < later["price"].between(valued["lower"], valued["upper"]).mean() < 0.96
    level, flat_level = (
        abs(np.log(each["estimate"] / later["price"]).median()) for each in (valued, flat)
    )
    assert level < 0.85 * flat_level
