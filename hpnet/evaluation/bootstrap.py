"""Whether the gap between two models' scores is more than the luck of the test rows."""

import numpy as np

from hpnet.errors import require

_RESAMPLES = 1000
_LARGEST_RESAMPLE = 5000


def paired_bootstrap(
    log_errors_a: np.ndarray,
    log_errors_b: np.ndarray,
    seed: int = 0,
    *,
    sales: np.ndarray | None = None,
    runs: np.ndarray | None = None,
) -> tuple[float, float]:
    """The 95% interval of RMSLE(a) - RMSLE(b), from both models' errors on the same sales.

    Args:
        log_errors_a: One model's ln(estimate / price).
        log_errors_b: The other's.
        seed: Of the resamples.
        sales: Which sale each error is of. A sale is drawn with all of its errors.
        runs: Which run each error is from, from 0 up. The RMSLE is then the mean of the runs'.
    """
    a, b = np.square(np.asarray(log_errors_a)), np.square(np.asarray(log_errors_b))
    require(len(a) == len(b) > 0, f"The errors must be of the same sales: {len(a)} and {len(b)}.")
    sale = np.arange(len(a)) if sales is None else np.unique(sales, return_inverse=True)[1]
    run = np.zeros(len(a), dtype=int) if runs is None else runs
    # Each sale's share in the gap, to first order, which costs one table for any number of runs.
    counts = np.bincount(run)
    means = [np.bincount(run, squares) / counts for squares in (a, b)]
    first, second = (
        (squares - mean[run]) / (2 * np.sqrt(mean[run]).clip(1e-12) * counts[run])
        for squares, mean in zip((a, b), means, strict=True)
    )
    shares = np.bincount(sale, first - second) / len(counts)
    # A large test set is resampled in part, and the spread scaled by the square-root law.
    size = min(len(shares), _LARGEST_RESAMPLE)
    picks = np.random.default_rng(seed).integers(
        len(shares), size=(_RESAMPLES, size), dtype=np.int32
    )
    moves = shares[picks].sum(axis=1) * np.sqrt(len(shares) / size)
    gap = np.mean(np.sqrt(means[0]) - np.sqrt(means[1]))
    low, high = gap + np.quantile(moves, [0.025, 0.975])
    return float(low), float(high)
