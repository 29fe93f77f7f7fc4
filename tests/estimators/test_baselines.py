import numpy as np
import pandas as pd
import pytest
from support import REAL_SALES, dataset_of, needs_real_sales

from hpnet.estimators.fitting import fit_model
from hpnet.estimators.plan import Candidate


@needs_real_sales
@pytest.mark.parametrize("name", ["linear", "pcr", "pcr_average"])
def test_columns_that_add_up_do_not_let_one_house_explode(name):
    """King County's living area is exactly the area above ground plus the basement."""
    sales = pd.read_csv(REAL_SALES / "king_county.csv")
    dataset = dataset_of(sales, split="random", split_seed=4, test_share=0.2)
    candidate = Candidate(name=name, scaling="standard", log_price=False)
    predictor = fit_model(candidate.build(0), dataset, candidate, final_stage=False).scored
    houses = sales[:100]
    before, after = (
        predictor.predict(dataset.train.query(dataset.schema.read(each))).value
        for each in (houses, houses.assign(sqft_living=houses["sqft_living"] * 1.1))
    )
    assert abs(np.median(after - before)) < 0.1
