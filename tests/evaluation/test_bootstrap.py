import numpy as np
import pytest

from hpnet.errors import HpnetError
from hpnet.evaluation.bootstrap import paired_bootstrap


@pytest.mark.parametrize("rows", [500, 40_000])
def test_the_interval_matches_normal_theory(rows):
    a, b = np.random.default_rng(0).normal(0, [[0.2], [0.1]], (2, rows))
    low, high = paired_bootstrap(a, b)
    assert low < a.std() - b.std() < high
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(0.05 / (2 * rows)), rel=0.15)


def test_pairing_shows_a_small_steady_gap():
    errors = np.random.default_rng(0).normal(0, 0.1, 300)
    assert paired_bootstrap(errors, errors) == (0, 0)
    assert paired_bootstrap(errors, 1.001 * errors)[1] < 0


def test_errors_of_different_sales_are_refused():
    with pytest.raises(HpnetError, match="same sales"):
        paired_bootstrap(np.ones(3), np.ones(4))
