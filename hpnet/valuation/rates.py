"""Adjustment rates: what a place, and each value of each attribute, adds to log value.

They are an additive model of the valuer's values of past sales, fitted to the differences between
neighbours, so that an attribute is not credited with the area in which it is common.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from hpnet.data.houses import Houses
from hpnet.features.encoding import Curve, Encoding
from hpnet.features.hedonic import spread_out
from hpnet.valuation.increasing import RisingCurve

_NEIGHBOURS = 16
_MOST_PIECES = 6
_MOST_TERMS = 600
_ROUNDS = 4
_SHRINKAGE = 3.0
_STIFFNESS = 0.003
LEAST_SLOPE = 0.002
"""In log value for a standard deviation: more of a rising attribute is always worth a little."""


@dataclass
class Surface:
    """A smooth value over the map, from values at scattered places."""

    tree: KDTree

    def weights(self, places: np.ndarray) -> csr_array:
        """(places, known places). A weight falls to 0 at the last neighbour, so nothing jumps."""
        workers = -1 if len(places) > 500 else 1
        distance, found = self.tree.query(places, _NEIGHBOURS + 1, workers=workers)
        weight = 1 - distance[:, :-1] / (distance[:, -1:] + 1e-12) + 1e-9
        weight /= weight.sum(axis=1, keepdims=True)
        starts = np.arange(len(places) + 1) * _NEIGHBOURS
        return csr_array(
            (weight.ravel(), found[:, :-1].ravel(), starts), shape=(len(places), self.tree.n)
        )


@dataclass
class Rates:
    encoding: Encoding
    knots: list[np.ndarray]
    premiums: list[np.ndarray]
    """For each number, its premium at each knot of its encoded values."""
    blanks: np.ndarray
    """(numbers, 2): the value that an empty cell counts as, and its premium."""
    words: np.ndarray
    """The slope of each number that stands for the texts."""
    levels: list[np.ndarray]
    """For each category, the premium of each level over a typical one."""
    surface: Surface | None
    local: np.ndarray
    """For each of the surface's places, the value that the attributes leave unexplained."""
    stand_in: int
    unplaced: np.ndarray
    """The mean location value for each level of the category that stands in for a place."""

    @classmethod
    def fit(
        cls,
        houses: Houses,
        values: np.ndarray,
        encoding: Encoding,
        floors: dict[int, float],
        curves: list[RisingCurve],
        stand_in: int,
    ) -> "Rates":
        """Fit the rates to some houses' values.

        Args:
            houses: A sample of the past sales, as the model reads them.
            values: The log value of each, with the market's level taken out.
            encoding: The training rows' encoding.
            floors: The least slope of each number of which more is never worth less.
            curves: Those by which the valuer prices some numbers. They are kept as they are.
            stand_in: The category that places a house with no coordinates, or -1.
        """
        encoded, codes = encoding.attributes(houses).astype(float), encoding.codes(houses)
        knots = _knots(encoded, encoding)
        for curve in curves:
            knots[curve.column] = curve.knots
        design = np.hstack(
            [*map(_pieces, encoded.T, knots), encoded[:, len(knots) :], houses.words]
        )
        owner = np.repeat(np.arange(len(knots)), [len(each) - 1 for each in knots])
        surface, located = None, houses.located
        if located.sum() > 2 * _NEIGHBOURS:
            surface = Surface(KDTree(spread_out(houses.place[located]), balanced_tree=False))
            nearby = surface.weights(houses.place[located])

        def contrast(columns: np.ndarray) -> np.ndarray:
            """Differences between neighbours, which location cannot explain."""
            columns = columns - columns.mean(axis=0)
            if surface:
                columns[located] -= nearby @ columns[located]
            return columns

        contrasts = contrast(design)
        gram = contrasts.T @ contrasts + _penalty(owner, design.shape[1], len(houses))
        least = np.full(design.shape[1], -np.inf)
        least[: len(owner)] = [floors.get(at, -np.inf) for at in owner.tolist()]
        # A fit across homes would credit an attribute with whatever tends to come with it.
        held = np.zeros(len(least), dtype=bool)
        for curve in curves:
            own = np.flatnonzero(owner == curve.column)
            least[own], held[own] = np.diff(curve.premiums) / np.diff(curve.knots), True
        levels, rest = [np.zeros(len(each)) for each in encoding.levels], values.astype(float)
        for _ in range(_ROUNDS):
            slopes = _solve_rising(gram, contrasts.T @ contrast(rest), least, held)
            explained = design @ slopes
            for premium, column in zip(levels, codes.T, strict=True):
                counts = np.bincount(column, minlength=len(premium))
                sums = np.bincount(column, contrast(rest - explained), len(premium))
                step = (sums - _SHRINKAGE * premium) / (counts + _SHRINKAGE)
                premium += step
                rest -= step[column]
        for premium, column in zip(levels, codes.T, strict=True):
            premium -= premium[column].mean()
        local = rest - explained
        local -= local.mean()
        areas = codes[:, stand_in] if stand_in >= 0 else np.zeros(len(houses), dtype=int)
        count = len(encoding.levels[stand_in]) if stand_in >= 0 else 1
        unplaced = np.bincount(areas, local, count) / (np.bincount(areas, minlength=count) + 1)
        premiums = [
            np.append(0, np.cumsum(slopes[: len(owner)][owner == at] * np.diff(each)))
            for at, each in enumerate(knots)
        ]
        missing, words = np.split(slopes[len(owner) :], [len(encoding.flagged)])
        absence = np.zeros(len(knots))
        absence[encoding.flagged] = missing
        blanks = np.reshape(list(map(_blank, encoding.curves, knots, premiums, absence)), (-1, 2))
        parts = knots, premiums, blanks, words, levels, surface, local[located]
        return cls(encoding, *parts, stand_in, unplaced)

    def nearby(self, houses: Houses) -> csr_array | None:
        """The located houses' weights on the surface. Rates from the same sample share them."""
        return self.surface.weights(houses.place[houses.located]) if self.surface else None

    def __call__(self, houses: Houses, nearby: csr_array | None) -> np.ndarray:
        """(lines, houses): the log premium of the place, each attribute, and any texts."""
        encoded, codes = self.encoding.attributes(houses).T, self.encoding.codes(houses).T
        given = map(np.interp, encoded, self.knots, self.premiums)
        numbers = map(np.where, np.isnan(houses.numbers).T, self.blanks[:, 1], given)
        location = np.zeros(len(houses))
        if nearby is not None:
            location += self.unplaced[codes[self.stand_in] if self.stand_in >= 0 else 0]
            location[houses.located] = nearby @ self.local
        texts = [houses.words @ self.words] if len(self.words) else []
        return np.array([location, *numbers, *map(np.take, self.levels, codes), *texts])


def _blank(
    scale: Curve, knots: np.ndarray, premiums: np.ndarray, absence: float
) -> tuple[float, float]:
    """The value that is worth what an empty cell is, and its premium.

    Cells are often empty together, so one column's own premium for absence can be far beyond
    anything that its values are worth. No reader could follow such an adjustment.
    """
    worth = np.interp(scale.outputs, knots, premiums)
    blank, least = np.interp(0, knots, premiums) + absence, scale.inputs[0]
    if least > 0 and blank < worth[0] < worth[-1]:
        return 0.0, blank  # Sales that have none leave the cell empty.
    # The values that are nearest to the usual one win a tie.
    misfit = abs(worth - blank) + 1e-6 * abs(scale.outputs)
    if least == 0:
        misfit[scale.outputs > abs(scale.outputs).min()] = np.inf  # A blank is never a rarity.
    return scale.inputs[misfit.argmin()], worth[misfit.argmin()]


def _knots(encoded: np.ndarray, encoding: Encoding) -> list[np.ndarray]:
    pieces = int(np.clip(_MOST_TERMS // max(len(encoding.curves), 1), 1, _MOST_PIECES))
    shares = np.linspace(0, 1, pieces + 1)[1:-1]
    inner = np.quantile(encoded, shares, axis=0, method="nearest").T
    return [
        np.unique(np.append(curve.outputs[[0, -1]], own).astype(np.float32)).astype(float)
        for curve, own in zip(encoding.curves, inner, strict=False)
    ]


def _pieces(column: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """How much of each piece of its curve lies below each value."""
    return column[:, None].clip(knots[:-1], knots[1:]) - knots[:-1]


def _penalty(owner: np.ndarray, terms: int, rows: int) -> np.ndarray:
    """Keeps the slopes of a curve's neighbouring pieces alike, and all slopes finite."""
    bends = np.diff(np.eye(terms)[: len(owner)], axis=0)[owner[1:] == owner[:-1]]
    return _STIFFNESS * rows * (bends.T @ bends + 0.1 * np.eye(terms))


def _solve_rising(
    gram: np.ndarray, moments: np.ndarray, least: np.ndarray, held: np.ndarray
) -> np.ndarray:
    """Least squares. A slope that is `held`, or would fall below its least, stays at its least."""
    free = ~held
    while True:
        slopes = np.where(free, 0, least)
        slopes[free] = np.linalg.solve(gram[np.ix_(free, free)], (moments - gram @ slopes)[free])
        if not (falling := slopes < least).any():
            return slopes
        free[falling] = False
