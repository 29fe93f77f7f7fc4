"""Whether the gap between two models' scores is more than the luck of the test rows."""

import numpy as np

from hpnet.errors import require

_RESAMPLES = 1000
_LARGEST_RESAMPLE = 5000


def paired_bootstrap(
    log_errors_a: np.ndarray, log_errors_b: np.ndarray, seed: int = 0
) -> tuple[float, float]:
    """The 95% interval of RMSLE(a) - RMSLE(b), from both models' errors on the same sales."""
    a, b = np.square(np.asarray(log_errors_a)), np.square(np.asarray(log_errors_b))
    require(len(a) == len(b) > 0, f"The errors must be of the same sales: {len(a)} and {len(b)}.")
    # A large test set is resampled in part, and the spread shrunk by the square-root law.
    size = min(len(a), _LARGEST_RESAMPLE)
    picks = np.random.default_rng(seed).integers(len(a), size=(_RESAMPLES, size), dtype=np.int32)
    shrink = np.sqrt(size / len(a))

    def resampled_rmsle(squares: np.ndarray) -> np.ndarray:
        return np.sqrt(squares.mean() + shrink * (squares[picks].mean(axis=1) - squares.mean()))

    low, high = np.quantile(resampled_rmsle(a) - resampled_rmsle(b), [0.025, 0.975])
    return float(low), float(high)
