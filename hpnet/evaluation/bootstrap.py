"""A paired bootstrap of the difference between two models' test scores."""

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
    """Return the 95% interval of RMSLE(a) - RMSLE(b), from errors on the same sales.

    Args:
        log_errors_a: One model's ln(estimate / price).
        log_errors_b: The other model's, in the same order.
        seed: The seed of the resamples.
        sales: The sale that each error belongs to. A sale is resampled with all of its errors.
        runs: The run that each error comes from, counted from 0. The RMSLE is then the mean over
            the runs.
    """
    a, b = np.square(np.asarray(log_errors_a)), np.square(np.asarray(log_errors_b))
    require(len(a) == len(b) > 0, f"The errors must be of the same sales: {len(a)} and {len(b)}.")
    sale = np.arange(len(a)) if sales is None else np.unique(sales, return_inverse=True)[1]
    run = np.zeros(len(a), dtype=int) if runs is None else runs
    # Linearise the difference as a sum over sales (the delta method), so that one resampling serves
    # any number of runs.
    counts = np.bincount(run)
    means = [np.bincount(run, squares) / counts for squares in (a, b)]
    first, second = (
        (squares - mean[run]) / (2 * np.sqrt(mean[run]).clip(1e-12) * counts[run])
        for squares, mean in zip((a, b), means, strict=True)
    )
    influence = np.bincount(sale, first - second) / len(counts)
    # A large test set is subsampled, and the spread is rescaled by the square root of the sizes'
    # ratio.
    size = min(len(influence), _LARGEST_RESAMPLE)
    picks = np.random.default_rng(seed).integers(
        len(influence), size=(_RESAMPLES, size), dtype=np.int32
    )
    deviations = influence[picks].sum(axis=1) * np.sqrt(len(influence) / size)
    gap = np.mean(np.sqrt(means[0]) - np.sqrt(means[1]))
    low, high = gap + np.quantile(deviations, [0.025, 0.975])
    return float(low), float(high)
