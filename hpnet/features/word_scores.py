"""Linear algebra on a column's terms: ridge regressions for every fold at once, and topics."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

_ITERATIONS = 10


@dataclass
class TermMatrix:
    """(rows, terms), kept in runs of rows."""

    blocks: list[csr_array]

    def times(self, weights: np.ndarray) -> np.ndarray:
        """(terms, k) -> (rows, k)"""
        return np.vstack([block @ weights for block in self.blocks])

    def transposed_times(self, values: np.ndarray) -> np.ndarray:
        """(rows, k) -> (terms, k)"""
        ends = np.cumsum([block.shape[0] for block in self.blocks])
        total = np.zeros((self.blocks[0].shape[1], values.shape[1]), dtype=np.float32)
        for block, part in zip(self.blocks, np.split(values, ends[:-1]), strict=True):
            total += block.T @ part
        return total


def fold_ridges(
    matrix: TermMatrix, target: np.ndarray, controls: np.ndarray, heard: np.ndarray, penalty: float
) -> np.ndarray:
    """(terms, folds): a ridge regression for each fold, by conjugate gradients.

    Args:
        matrix: The sales' terms.
        target: (rows,): what the terms should explain.
        controls: (rows, k): what is known already. Terms get no credit for repeating it.
        heard: (rows, folds): the rows that each regression learns from.
        penalty: The ridge penalty.
    """
    basis, sizes, _ = np.linalg.svd(controls, full_matrices=False)
    basis = basis[:, sizes > 1e-4 * sizes[0]].astype(np.float32)
    grams = [basis[rows].T @ basis[rows] for rows in heard.T]
    inverses = np.linalg.inv(np.array(grams) + 1e-4 * np.eye(basis.shape[1], dtype=np.float32))

    def unexplained(values: np.ndarray) -> np.ndarray:
        slopes = np.einsum("fij,jf->if", inverses, basis.T @ (values * heard))
        return (values - basis @ slopes) * heard

    gradient = matrix.transposed_times(unexplained(target[:, None].astype(np.float32)))
    weights, direction = np.zeros_like(gradient), gradient.copy()
    size = _dot(gradient, gradient)
    for _ in range(_ITERATIONS):
        change = matrix.transposed_times(unexplained(matrix.times(direction))) + penalty * direction
        step = size / _dot(direction, change)
        weights += step * direction
        gradient -= step * change
        size, earlier = _dot(gradient, gradient), size
        direction = gradient + size / earlier * direction
    return weights


def topics(matrix: TermMatrix, count: int) -> np.ndarray:
    """(terms, topics): the directions in which the texts differ most, by a randomised SVD."""
    terms = matrix.blocks[0].shape[1]
    basis = np.random.default_rng(0).standard_normal((terms, count + 8), dtype=np.float32)
    for _ in range(3):
        scores = matrix.times(basis)
        basis = np.linalg.qr(matrix.transposed_times(scores - scores.mean(axis=0)))[0]
    scores = matrix.times(basis)
    _, sizes, turn = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False)
    return basis @ turn[sizes > 0.01 * sizes[0]][:count].T


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", first, second) + np.float32(1e-20)
