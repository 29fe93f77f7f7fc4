"""Checks of a stored estimator's trees. scikit-learn follows their indices without any."""

from collections.abc import Iterator
from types import MethodType
from typing import Any

import numpy as np
from sklearn.ensemble._gb import BaseGradientBoosting
from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor
from sklearn.metrics._dist_metrics import EuclideanDistance64
from sklearn.neighbors import KDTree
from sklearn.tree._tree import TREE_LEAF, Tree

from hpnet.valuation.indices import splits_are_sound, within


def trees_are_sound(estimator: Any) -> bool:
    """Whether every tree inside an estimator stays within its own arrays and its input's."""
    return all(_is_sound(part, width) for part, width in _parts(estimator))


def _parts(estimator: Any) -> Iterator[tuple[Any, int]]:
    """Each object inside the estimator, with the number of columns that its input must have."""
    waiting, seen = [(estimator, 0, False)], set()
    while waiting:
        part, width, unchecked = waiting.pop()
        if (key := (id(part), width, unchecked)) in seen:
            continue
        seen.add(key)
        own = getattr(part, "n_features_in_", None) if _checks_its_input(part) else None
        if own is not None:
            width = min(own, width) if unchecked else own
        yield part, width
        # Gradient boosting hands its input straight to the trees inside its members.
        unchecked = unchecked or isinstance(part, BaseGradientBoosting)
        waiting += [(each, width, unchecked) for each in _contents(part)]


def _checks_its_input(part: Any) -> bool:
    """Histogram boosting has two switches that skip the check. A stored model sets neither."""
    state = getattr(part, "__dict__", {})
    skips = state.get("_in_fit") or state.get("_preprocessor") is not None
    return "n_features_in_" in state and not skips


def _contents(part: Any) -> list[Any]:
    if isinstance(part, np.ndarray):
        return list(part.flat) if part.dtype == object else []
    if isinstance(part, MethodType):
        return [part.__self__]
    own = [] if isinstance(part, type) else list(getattr(part, "__dict__", {}).values())
    if isinstance(part, dict):
        return [*own, *part, *part.values()]
    return [*own, *part] if isinstance(part, list | tuple | set | frozenset) else own


def _is_sound(part: Any, width: int) -> bool:
    if isinstance(part, Tree):
        # The arrays are views of `node_count` nodes, so that is checked before they are read.
        return 0 < part.node_count == part.capacity and splits_are_sound(
            part.children_left != TREE_LEAF,
            (part.children_left, part.children_right),
            part.feature,
            width,
        )
    if isinstance(part, TreePredictor):
        nodes = part.nodes
        return not nodes["is_categorical"].any() and splits_are_sound(
            nodes["is_leaf"] == 0, (nodes["left"], nodes["right"]), nodes["feature_idx"], width
        )
    return not isinstance(part, KDTree) or _search_tree_is_sound(part)


def _search_tree_is_sound(tree: KDTree) -> bool:
    """Node `i` holds a slice of `order`, and its children are nodes `2i + 1` and `2i + 2`."""
    points, order, nodes, bounds, *_, metric, _ = tree.__getstate__()
    return (
        isinstance(metric, EuclideanDistance64)
        and len(order) == len(points)
        and len(nodes) > 0
        and bounds.shape == (2, len(nodes), points.shape[1])
        and within(order, 0, len(points))
        and within(nodes["idx_start"], 0, nodes["idx_end"] + 1)
        and within(nodes["idx_end"], 0, len(points) + 1)
        and within(2 * np.flatnonzero(nodes["is_leaf"] == 0) + 2, 0, len(nodes))
    )
