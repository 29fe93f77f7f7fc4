import numpy as np
import pytest

from hpnet.errors import HpnetError
from hpnet.evaluation.forecast import autocorrelations, backtest, forecast_levels


def with_momentum(months, seed=0):
    changes = np.random.default_rng(seed).normal(0, 0.01, months)
    for month in range(1, months):
        changes[month] += 0.7 * changes[month - 1]
    return changes.cumsum()


@pytest.mark.parametrize("drift", [0, 0.01])
def test_a_straight_line_is_continued(drift):
    levels = 5 + drift * np.arange(33)
    assert forecast_levels(levels[:30], 3) == pytest.approx(levels[30:])


def test_momentum_fades_as_the_true_process_does():
    levels = with_momentum(600)
    levels = np.append(levels, levels[-1] + 0.05)
    changes = np.diff(forecast_levels(levels, 3), prepend=levels[-1])
    assert changes == pytest.approx(0.05 * 0.7 ** np.arange(1, 4), abs=0.005)


@pytest.mark.parametrize("months", [0, 1, 24])
def test_short_histories_give_tame_forecasts(months):
    for seed in range(10):
        forecast = forecast_levels(with_momentum(12 + seed, seed), months)
        assert forecast.shape == (months,) and (np.abs(forecast) < 1).all()


def test_too_short_a_history_is_refused():
    with pytest.raises(HpnetError, match="at least 12 months, and this one has 11"):
        forecast_levels(np.zeros(11), 3)


def test_the_backtest_scores_each_horizon_that_it_can():
    errors = backtest(0.01 * np.arange(20))
    assert errors.months.tolist() == [1, 3, 6]
    assert errors["flat"].tolist() == pytest.approx([0.01, 0.03, 0.06])
    assert errors.forecast.max() < 1e-9


def test_the_backtest_cannot_see_the_future():
    errors = backtest(np.append(np.zeros(12), 0.3))
    assert errors.forecast.tolist() == pytest.approx([0.3])


def test_autocorrelations_show_a_first_order_process():
    table = autocorrelations(with_momentum(3000))
    assert table.acf[:2].tolist() == pytest.approx([0.7, 0.49], abs=0.05)
    assert table.pacf[:2].tolist() == pytest.approx([0.7, 0], abs=0.05)
