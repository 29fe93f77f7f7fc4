import numpy as np
import pytest

from hpnet.data.options import DataOptions
from hpnet.data.simulation import simulate_market
from hpnet.estimators.fitting import fit_model
from hpnet.estimators.plan import Candidate
from hpnet.features.dataset import load_dataset


@pytest.mark.parametrize("name", ["linear", "lasso", "pcr", "pcr_average"])
def test_columns_that_add_up_do_not_let_one_house_explode(name):
    sales = simulate_market(15_000).sales
    share = np.random.default_rng(0).uniform(-0.6, 0.3, len(sales)).clip(0)
    sales["cellar"] = (sales["area"] * share).round()
    sales["upstairs"] = sales["area"] - sales["cellar"]
    dataset = load_dataset(DataOptions(target="price"), sales)
    candidate = Candidate(name=name, scaling="standard")
    predictor = fit_model(candidate.build(0), dataset, candidate, final_stage=False).scored
    houses = sales[:100]
    before, after = (
        predictor.predict(dataset.train.query(dataset.schema.read(each))).value
        for each in (houses, houses.assign(area=houses["area"] * 1.1))
    )
    assert 0 < np.median(after - before) < 0.1
