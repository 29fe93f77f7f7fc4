"""scikit-learn's histogram boosting as a plain table, which opens under any of its versions."""

from typing import Any

import numpy as np

from hpnet.valuation.indices import splits_are_sound

NODE = np.dtype(
    [
        ("is_leaf", "?"),
        ("left", "<i4"),
        ("right", "<i4"),
        ("feature_idx", "<i4"),
        ("num_threshold", "<f8"),
        ("missing_go_to_left", "?"),
        ("value", "<f8"),
    ]
)
_PATHS_AT_ONCE = 50_000


def node_table(estimator: Any) -> np.ndarray | None:
    """Every tree's nodes, then a leaf for the constant. None for any other kind of estimator."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    if type(estimator) is not HistGradientBoostingRegressor:
        return None
    summed = estimator.loss in ("squared_error", "absolute_error", "quantile")
    if not summed or estimator.is_categorical_ is not None:
        return None
    trees = [tree.nodes[list(NODE.names or ())].astype(NODE) for (tree,) in estimator._predictors]
    trees.append(np.array([(True, 0, 0, 0, 0, False, estimator._baseline_prediction.item())], NODE))
    sizes, nodes = list(map(len, trees)), np.concatenate(trees)
    starts = np.repeat(np.cumsum(sizes) - sizes, sizes)
    for side in "left", "right":
        nodes[side] += starts
    return nodes


class BoostedTrees:
    """Predicts from a `node_table`, by walking all the trees a level at a time."""

    def __init__(self, nodes: np.ndarray) -> None:
        self.splits = ~nodes["is_leaf"]
        self.children = np.column_stack([nodes["left"], nodes["right"]]).astype(np.intp)
        self.feature = nodes["feature_idx"].astype(np.intp)
        self.threshold, self.value = nodes["num_threshold"].copy(), nodes["value"].copy()
        self.missing_goes_right = ~nodes["missing_go_to_left"]
        self.roots = np.setdiff1d(np.arange(len(nodes)), self.children[self.splits])

    def is_sound(self) -> bool:
        """Whether every path ends. NumPy itself refuses a column that the input lacks."""
        left, right = self.children.T
        return splits_are_sound(self.splits, (left, right), self.feature, np.iinfo(np.int32).max)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        pieces = np.array_split(rows, len(rows) * len(self.roots) // _PATHS_AT_ONCE + 1)
        return np.concatenate([self._sum_of_leaves(piece) for piece in pieces])

    def _sum_of_leaves(self, rows: np.ndarray) -> np.ndarray:
        cells, has_gaps = rows.astype(float).ravel(), np.isnan(rows).any()
        node = np.tile(self.roots, len(rows))
        row_start = np.repeat(np.arange(len(rows)) * rows.shape[1], len(self.roots))
        walking = np.flatnonzero(self.splits[node])
        while len(walking):
            at = node[walking]
            cell = cells[row_start[walking] + self.feature[at]]
            right = cell > self.threshold[at]
            if has_gaps:
                right |= np.isnan(cell) & self.missing_goes_right[at]
            at = node[walking] = self.children.take(2 * at + right)
            walking = walking.compress(self.splits[at])
        return self.value[node].reshape(len(rows), len(self.roots)).sum(axis=1)
