import numpy as np
import pytest

from hpnet.valuation.memory import Memory, paired_leverage


@pytest.mark.parametrize("leverage", [0.0, 0.05, 0.3])
@pytest.mark.parametrize("seed", range(5))
def test_a_small_leverage_is_measured_through_heavy_tails_and_a_common_shift(leverage, seed):
    random = np.random.default_rng(seed)
    noise = 0.08 * random.standard_t(3, 1000)
    before, after = noise + 0.05, (1 - leverage) * noise + random.normal(0, 0.02, 1000)
    assert paired_leverage(before, after) == pytest.approx(leverage, abs=0.02)


def test_unluckily_easy_validation_sales_do_not_hide_the_leverage():
    noise = np.random.default_rng(0).laplace(0, 0.1, 1000)
    easy, learnt = 0.9 * noise, 0.93 * noise
    assert Memory.from_unseen(easy).given(learnt).leverage == 0
    memory = Memory.from_unseen(easy).given(learnt, paired_leverage(easy, 0.93 * easy))
    assert memory.leverage == pytest.approx(0.07, abs=0.002)


def test_a_model_with_no_final_stage_still_has_a_leverage():
    noise = np.random.default_rng(0).laplace(0, 0.1, 1000)
    memory = Memory.from_unseen(noise).given(0.7 * noise, paired_leverage(noise, noise))
    assert 0.25 < memory.leverage < 0.3


def test_exact_estimates_have_no_leverage():
    assert paired_leverage(np.zeros(5), np.zeros(5)) == 0
