"""The layout of a small map of a house and its comparable sales. The house is at (0, 0)."""

from dataclasses import dataclass

import numpy as np

_REACH = 100
"""The map runs this far from the house each way, in its own units, with y downward."""
_APART = 17


@dataclass
class ComparablesMap:
    markers: list[tuple[str, float, float]]
    dots: list[tuple[float, float]]
    bar: float
    scale: str


def comparables_map(places: np.ndarray, numbered: int) -> ComparablesMap | None:
    """The map of (sales, 2) kilometres east and north, with the first `numbered` numbered."""
    located = np.isfinite(places).all(axis=1)
    if not located.any():
        return None
    # Framed on the numbered sales, or a distant minor one would crowd them together.
    reach = 1.4 * max(np.abs(places[located][:numbered]).max(), 0.05)
    points = (places * [1, -1] * _REACH / reach).round(1)
    length = _round_length(reach / 1.5)
    return ComparablesMap(
        _markers(points[:numbered]),
        [(x, y) for x, y in points[numbered:][located[numbered:]].tolist()],
        round(length * _REACH / reach, 1),
        f"{length:g} km" if length >= 1 else f"{1000 * length:g} m",
    )


def _markers(points: np.ndarray) -> list[tuple[str, float, float]]:
    """Labels and their places. Sales too close to tell apart share one."""
    groups: dict[int, list[str]] = {}
    for at in np.flatnonzero(np.isfinite(points).all(axis=1)).tolist():
        near = (first for first in groups if np.hypot(*(points[first] - points[at])) < _APART)
        groups.setdefault(next(near, at), []).append(str(at + 1))
    # A sale in the same building would hide under the star.
    lifted = points - [0, _APART] * (np.hypot(*points.T) < _APART / 2)[:, None]
    return [(",".join(each), lifted[at, 0], lifted[at, 1]) for at, each in groups.items()]


def _round_length(most: float) -> float:
    power = 10 ** np.floor(np.log10(most))
    return float(max(step * power for step in (1, 2, 5) if step == 1 or step * power <= most))
