"""The rules that choose the weights of a model average."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from hpnet.errors import require

Rule = Literal["mean", "aic", "bic", "mallows", "jackknife"]


def averaging_weights(
    residuals: ArrayLike, rule: Rule = "jackknife", parameters: ArrayLike | None = None
) -> np.ndarray:
    """Compute non-negative weights that sum to 1.

    Args:
        residuals: An array of shape (rows, candidates).
        rule: The weighting rule.
        parameters: Each candidate's number of parameters, for use with in-sample residuals. Leave
            it out with out-of-fold residuals, which already reflect overfitting. `jackknife`
            ignores it.
    """
    errors = np.asarray(residuals, dtype=float)
    require(rule in get_args(Rule), f"The rule must be one of {get_args(Rule)}, not {rule!r}.")
    require(
        errors.ndim == 2 and errors.size and np.isfinite(errors).all(),
        "Averaging needs a finite residual for every row and candidate.",
    )
    rows, candidates = errors.shape
    sizes = np.zeros(candidates) if parameters is None else np.asarray(parameters, dtype=float)
    require(sizes.shape == (candidates,), f"Give {candidates} parameter counts, not {sizes.size}.")
    gram = errors.T @ errors
    if rule == "mean":
        return np.full(candidates, 1 / candidates)
    if rule == "jackknife":
        return _minimise_on_simplex(gram, np.zeros(candidates))
    if rule == "mallows":
        largest = sizes.argmax()
        variance = gram[largest, largest] / max(rows - sizes[largest], 1)
        return _minimise_on_simplex(gram, 2 * variance * sizes)
    criterion = rows * np.log(gram.diagonal().clip(1e-300) / rows)
    criterion += sizes * (2 if rule == "aic" else np.log(rows))
    weights = np.exp((criterion.min() - criterion) / 2)
    return weights / weights.sum()


def _minimise_on_simplex(gram: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """The weights that minimise w'Gw + p'w."""
    from scipy.optimize import minimize

    alone = gram.diagonal() + penalty
    best = np.eye(len(alone))[alone.argmin()]
    if alone.min() <= 0:
        return best
    # Rescale each weight to unit curvature, or one very poor candidate would stall the solver.
    unit = np.sqrt(alone.min() / alone)
    gram, penalty = gram * np.outer(unit, unit) / alone.min(), penalty * unit / alone.min()
    solution = minimize(
        lambda u: (u @ gram @ u + penalty @ u, 2 * gram @ u + penalty),
        best,
        jac=True,
        method="SLSQP",
        bounds=[(0, None)] * len(best),
        constraints={"type": "eq", "fun": lambda u: unit @ u - 1, "jac": lambda _: unit},
        options={"ftol": 1e-14, "maxiter": 500},
    )
    weights = np.where(solution.x > 1e-9, solution.x * unit, 0)
    return weights / weights.sum()
