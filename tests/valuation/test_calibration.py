from dataclasses import replace

import numpy as np
import pytest
from support import dataset_of, train

from hpnet.data.simulation import simulate_market
from hpnet.evaluation.ranges import Ranges
from hpnet.evaluation.ratio_study import prb
from hpnet.valuation.fitting import calibrated_valuer
from hpnet.valuation.predictor import Prediction


@pytest.mark.parametrize("shrinkage", [0.8, 1.0, 1.25])
def test_a_tilt_across_price_tiers_is_corrected_only_when_out_of_range(shrinkage):
    dataset = dataset_of(simulate_market(3000).sales)

    def tilted(sales):
        return 12.5 + shrinkage * (dataset.train.values(sales) - 12.5)

    class Tilted:
        def predict(self, query):
            return Prediction(tilted(query.asked))

    dataset.options.increasing = "none"
    calibration = calibrated_valuer("tilted", dataset, Tilted()).calibration
    estimate = np.exp(calibration.corrected(tilted(dataset.test)))
    assert abs(prb(estimate, np.exp(dataset.train.values(dataset.test)))) < 0.05
    assert (calibration.stretch == 0) == (shrinkage == 1)
    dataset.options.tier_correction = False
    assert calibrated_valuer("tilted", dataset, Tilted()).calibration.stretch == 0


def test_training_on_does_not_narrow_the_ranges():
    dataset = dataset_of(simulate_market(1000).sales)
    scored, saved = train("comparables", dataset, max_epochs=12)
    houses = simulate_market(500, seed=1).sales.query("sale_date < '2024'")
    # The saved model's further sales are nearer comparables, which may rightly narrow a range.
    same_sales = replace(saved, past=scored.past)
    before, after = (valuer.predict(houses)["fsd"].mean() for valuer in (scored, same_sales))
    assert after == pytest.approx(before, rel=0.03)


@pytest.mark.parametrize(("rows", "coverage"), [(12, 0.95), (40, 0.8), (400, 0.9)])
def test_conformal_ranges_hold_on_average_for_any_sample_size(rows, coverage):
    random, covered = np.random.default_rng(rows), []
    for _ in range(60):
        signs = random.normal(size=(rows + 500, 1))
        errors = random.standard_t(5, len(signs)) * np.exp(0.5 * signs[:, 0])
        ranges = Ranges.fit(errors[:rows], signs[:rows], np.zeros(1), np.zeros(1))
        half = ranges.widths(signs[rows:], np.zeros(500), coverage)[0]
        covered.append(np.mean(abs(errors[rows:]) <= half))
    assert np.mean(covered) == pytest.approx(coverage, abs=0.025)
