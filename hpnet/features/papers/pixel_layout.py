"""Where each of a house's values goes in its pixel matrix."""

import math

import numpy as np


def lay_out(pixels: np.ndarray, kind: str) -> np.ndarray:
    """A nearly square matrix of column numbers. The number of columns marks a blank cell."""
    count = pixels.shape[1]
    width = math.ceil(math.sqrt(count))
    order = np.arange(count) if kind == "plain" else _related_order(pixels, width)
    return np.append(order, [count] * (-count % width)).astype(int).reshape(-1, width)


def pixel_matrices(pixels: np.ndarray, layout: np.ndarray) -> np.ndarray:
    """(rows, height, width)"""
    return np.pad(pixels, ((0, 0), (0, 1)))[:, layout]


def _related_order(pixels: np.ndarray, width: int) -> np.ndarray:
    """Fill each cell with the free column that best correlates with those above and to its left."""
    affinity = abs(np.atleast_2d(np.corrcoef(pixels.T))).round(9)
    order = [int(affinity.sum(axis=0).argmax())]
    for cell in range(1, len(affinity)):
        beside = [order[cell - 1]] if cell % width else []
        above = [order[cell - width]] if cell >= width else []
        closeness = affinity[beside + above].sum(axis=0)
        closeness[order] = -1
        order.append(int(closeness.argmax()))
    return np.array(order)
