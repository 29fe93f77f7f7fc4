import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpnet.data.periods import sales_end, stray_dates


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    rows=st.integers(100, 5000),
    step=st.sampled_from([1, 30]),
    years=st.integers(2, 80),
    seed=st.integers(0, 99),
)
def test_no_single_row_moves_the_end(rows, step, years, seed):
    days = np.random.default_rng(seed).integers(0, 1000 // step, rows) * float(step)
    assert not stray_dates(days).any()
    typo = np.append(days, [days.max() + 365 * years, np.nan])
    assert sales_end(typo) == sales_end(days) >= days.max() - 90
    assert np.flatnonzero(stray_dates(typo)).tolist() == [rows]


@pytest.mark.parametrize(
    "more",
    [np.arange(1400.0, 1440), -np.arange(0.0, 3000, 15)],
    ids=["late batch", "early trickle"],
)
def test_real_sales_apart_from_the_rest_are_not_stray(more):
    days = np.append(np.random.default_rng(0).uniform(0, 1000, 3000), more)
    assert not stray_dates(days).any()
    assert sales_end(days) == days.max()
