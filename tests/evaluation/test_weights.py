from itertools import product

import numpy as np
import pytest

from hpnet.errors import HpnetError
from hpnet.evaluation.weights import averaging_weights

RULES = ["mean", "aic", "bic", "mallows", "jackknife"]
# Orthogonal columns, with sums of squares 16 and 4.
RESIDUALS = np.array([[2, 1], [-2, 1], [2, -1], [-2, -1]])
GRID = np.array([(a, b, 100 - a - b) for a, b in product(range(101), repeat=2) if a + b <= 100])


@pytest.mark.parametrize(
    ("rule", "first"),
    [
        ("mean", 1 / 2),
        ("jackknife", 4 / 20),  # 16w² + 4(1 - w)²
        ("mallows", 12 / 40),  # σ² = 2, so that plus 4(2 - w)
        ("aic", 1 / (1 + 16 / np.e)),  # ΔAIC = 4 ln 4 - 2
        ("bic", 1 / (1 + 16 / 2)),  # ΔBIC = 4 ln 4 - ln 4
    ],
)
def test_cases_solved_by_hand(rule, first):
    assert averaging_weights(RESIDUALS, rule, [1, 2]) == pytest.approx([first, 1 - first], abs=1e-6)


@pytest.mark.parametrize("rule", ["jackknife", "mallows"])
def test_no_point_of_a_grid_does_better(rule):
    for seed in range(20):
        random = np.random.default_rng(seed)
        residuals = random.normal(size=(30, 3)) @ random.normal(size=(3, 3)) * 10.0 ** (seed - 8)
        sizes = np.array([2, 5, 9])
        variance = (residuals[:, 2] ** 2).sum() / (30 - 9) * (rule == "mallows")
        tried = np.vstack([averaging_weights(residuals, rule, sizes), GRID / 100])
        losses = ((tried @ residuals.T) ** 2).sum(axis=1) + 2 * variance * tried @ sizes
        assert losses[0] <= losses.min() * (1 + 1e-7)


@pytest.mark.parametrize("rule", RULES)
def test_weights_are_shares_even_of_twins_and_perfect_fits(rule):
    noise = np.random.default_rng(0).normal(size=(50, 1))
    for scales in ([1], [1, 1], [0, 1], [0, 0], [1, -1, 1e9]):
        weights = averaging_weights(noise * scales, rule)
        assert weights.min() >= 0 and weights.sum() == pytest.approx(1)


def test_a_hopeless_candidate_does_not_disturb_the_rest():
    residuals = np.column_stack([RESIDUALS, np.array([1, -1, -1, 1]) * 1e9])
    assert averaging_weights(residuals) == pytest.approx([0.2, 0.8, 0], abs=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((RESIDUALS, "median"), "must be one of"),
        ((RESIDUALS * np.nan,), "finite residual"),
        ((RESIDUALS, "aic", [1]), "2 parameter counts"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(HpnetError, match=message):
        averaging_weights(*arguments)
