"""What the indices of any stored tree must satisfy."""

from typing import Any

import numpy as np


def splits_are_sound(
    splits: np.ndarray, children: tuple[np.ndarray, np.ndarray], feature: np.ndarray, width: int
) -> bool:
    """Whether each split names a real column, and later nodes, so that no path is a circle.

    Args:
        splits: Which nodes are not leaves.
        children: Each node's left and right child.
        feature: The column that each node splits on.
        width: The number of columns in the input.
    """
    after = np.flatnonzero(splits) + 1
    return (
        len(splits) > 0
        and all(within(side[splits], after, len(splits)) for side in children)
        and within(feature[splits], 0, width)
    )


def within(indices: np.ndarray, start: Any, stop: Any) -> bool:
    """Whether every index is at least `start` and below `stop`."""
    return bool(np.all((indices >= start) & (indices < stop)))
