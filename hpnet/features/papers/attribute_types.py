"""The five attribute types. Each maps one column onto [0, 1], where 1 is best."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from hpnet.features.encoding import Curve, Levels

TYPES = ("large", "small", "intermediate", "interval", "enumerated")
_MOST_LEVELS = 128
_FAR = 100
_PEAK_GAIN = 0.05


@dataclass
class Graded:
    """A large, small, intermediate or interval attribute: one pixel, 1 where it is best."""

    kind: str
    curve: Curve
    typical: float
    """Stands in for a missing value."""

    @classmethod
    def fit(
        cls, kind: str, known: np.ndarray, best: tuple[float, float], even: bool, clip: bool
    ) -> "Graded":
        """The map rises from the least value to `best[0]`, and falls from `best[1]` to the most."""
        ends = np.array([known.min(), known.max()])
        ruler = Curve.normalising(known) if even else Curve(ends, ends)
        knots = np.unique([*ruler.inputs, *np.clip(best, *ends)])
        at, (start, end) = ruler(knots), ruler(np.array(best))
        rise = (at - at[0]) / (start - at[0]) if start > at[0] else np.ones(len(at))
        fall = (at[-1] - at) / (at[-1] - end) if end < at[-1] else np.ones(len(at))
        curve = Curve(knots, np.minimum(rise, fall).clip(0, 1))
        return cls(kind, curve if clip else _extended(curve), float(np.median(known)))

    def __call__(self, column: np.ndarray) -> np.ndarray:
        return self.curve(np.where(np.isnan(column), self.typical, column))[:, None]


@dataclass
class Binned:
    """An enumerated number: one pixel for each class. A missing value lights none."""

    edges: np.ndarray

    @classmethod
    def fit(cls, known: np.ndarray, bins: int) -> "Binned":
        distinct = np.unique(known)
        if len(distinct) <= bins:
            return cls((distinct[:-1] + distinct[1:]) / 2)
        edges = np.unique(np.quantile(known, np.arange(1, bins) / bins))
        return cls(np.minimum(edges, distinct[-2]))

    def __call__(self, column: np.ndarray) -> np.ndarray:
        classes = np.where(np.isnan(column), -1, np.searchsorted(self.edges, column))
        return classes[:, None] == np.arange(len(self.edges) + 1)


@dataclass
class Labelled:
    """An enumerated category: one pixel for each common label. A rare or new one lights none."""

    levels: Levels

    @classmethod
    def fit(cls, column: np.ndarray) -> "Labelled":
        return cls(Levels.fit(column, _MOST_LEVELS))

    def __call__(self, column: np.ndarray) -> np.ndarray:
        return self.levels(column)[:, None] == np.arange(1, len(self.levels))


@dataclass
class Missing:
    """One pixel that marks an empty cell."""

    def __call__(self, column: np.ndarray) -> np.ndarray:
        return np.isnan(column)[:, None]


def correlations(columns: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Pearson's r of each column with the target, and 0 where either is constant."""
    columns, target = columns - columns.mean(axis=0, dtype=float), target - target.mean()
    spread = np.linalg.norm(columns, axis=0) * np.linalg.norm(target)
    return target @ columns / np.where(spread > 0, spread, np.inf)


def best_range(kind: str, known: np.ndarray, target: np.ndarray) -> tuple[float, float]:
    """The values at which an attribute of this type is best. A peak is sought among the deciles."""
    if kind in ("large", "small"):
        return (known.max(),) * 2 if kind == "large" else (known.min(),) * 2
    deciles = np.unique(np.quantile(known, np.arange(1, 10) / 10))
    ranges = [
        (start, end)
        for start, end in combinations_with_replacement(deciles, 2)
        if (start == end) == (kind == "intermediate") or len(deciles) == 1
    ]
    return max(ranges, key=lambda best: _agreement(best, known, target))


def infer_type(known: np.ndarray, target: np.ndarray, peaks: bool) -> str:
    """The type whose map best correlates with the price.

    A peaked map gives two values one pixel, so it must win by more than chance would allow.
    """
    handicap = _PEAK_GAIN + 2 / np.sqrt(len(known))
    handicaps = {"large": 0.0, "small": 0.0}
    if peaks:
        handicaps |= {"intermediate": handicap, "interval": handicap + _PEAK_GAIN / 10}
    return max(
        handicaps,
        key=lambda kind: (
            _agreement(best_range(kind, known, target), known, target) - handicaps[kind]
        ),
    )


def _agreement(best: tuple[float, float], known: np.ndarray, target: np.ndarray) -> float:
    graded = Graded.fit("", known, best, even=False, clip=True)
    return float(correlations(graded(known), target)[0])


def _extended(curve: Curve) -> Curve:
    """The curve with its end pieces continued, far enough for any house but not to infinity."""
    x, y = curve.inputs, curve.outputs
    reach = _FAR * (x[-1] - x[0])
    before, after = (np.diff(y) / np.diff(x))[[0, -1]] * reach
    return Curve(np.r_[x[0] - reach, x, x[-1] + reach], np.r_[y[0] - before, y, y[-1] + after])
