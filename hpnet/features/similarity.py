"""What makes two houses comparable, and houses described in those terms."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial import KDTree

from hpnet.data.addresses import BUILDING
from hpnet.data.houses import Houses
from hpnet.features.addresses import address_codes, address_points
from hpnet.features.encoding import Encoding
from hpnet.features.hedonic import Hedonic, spread_out
from hpnet.features.text import TextEncoder
from hpnet.tables.dates import DAYS_IN_YEAR

_SEARCH_ATTRIBUTES = 5
_GRID_ATTRIBUTES = 16
_GRID_CATEGORIES = 4


@dataclass
class Similarity:
    """What makes two houses comparable in this market, learnt from the training rows."""

    encoding: Encoding
    attributes: list[int]
    """The encoded attributes that matter most, in order."""
    weights: np.ndarray
    categories: list[int]
    """The categories that matter most, in order."""
    category_points: list[np.ndarray]
    """For the first few of those, a point for each level, so that equal levels lie together."""
    reach: float
    """Kilometres within which a typical sale has its nearest comparables."""
    stand_in: int
    """The category, such as a postcode, that best places a house with no coordinates; or -1."""
    stand_in_places: np.ndarray
    words: list[int] = field(default_factory=list)
    """The scores of texts by which a house and its comparables are compared."""
    by_address: bool = False
    """Whether addresses say which sales are near, since there are no coordinates."""

    @classmethod
    def fit(
        cls, sales: Houses, encoding: Encoding, hedonic: Hedonic, text: TextEncoder | None = None
    ) -> "Similarity":
        strength = abs(hedonic.slopes)
        attributes = np.argsort(-strength, kind="stable")[:_GRID_ATTRIBUTES]
        weights = np.sqrt(strength[attributes[:_SEARCH_ATTRIBUTES]] / (strength.sum() or 1))
        codes = encoding.codes(sales)
        effects = hedonic.category_effects
        spreads = np.array(
            [effect[column].std() for effect, column in zip(effects, codes.T, strict=True)]
        )
        categories = np.argsort(-spreads, kind="stable")[:_GRID_CATEGORIES]
        random = np.random.default_rng(0)
        points = [
            random.normal(0, 8 * spreads[at], (len(effects[at]), 2))
            for at in (categories[:2] if not sales.located.any() else [])
        ]
        place = sales.place[sales.located]
        stand_in = _best_stand_in(place, codes[sales.located], list(map(len, effects)))
        return cls(
            encoding,
            attributes.tolist(),
            weights,
            categories.tolist(),
            points,
            _reach(place),
            *stand_in,
            [span.start for span in text.spans] if text else [],
            bool(sales.address.size) and not sales.located.any(),
        )

    @property
    def grid_categories(self) -> int:
        return len(self.categories) + (BUILDING + 1) * self.by_address

    def describe(self, houses: Houses) -> "Description":
        codes = self.encoding.codes(houses)
        guessed = self.stand_in_places[codes[:, self.stand_in] if self.stand_in >= 0 else [0]]
        place = np.where(houses.located[:, None], houses.place, guessed)
        attributes = self.encoding.attributes(houses)
        setting = self.encoding.place_and_time(replace(houses, place=place))
        origin = self.encoding.setting[2].inputs.mean()
        years = np.nan_to_num((houses.day - origin) / DAYS_IN_YEAR)
        compared = attributes[:, self.attributes]
        grid = [place / self.reach, years, ~houses.located, codes[:, self.categories]]
        grid += [address_codes(houses)] if self.by_address else []
        grid += [compared, houses.words[:, self.words]]
        area = [
            points[codes[:, at]]
            for at, points in zip(self.categories, self.category_points, strict=False)
        ]
        where = np.column_stack(area) if area else place / self.reach
        what = np.column_stack([compared[:, : len(self.weights)] * self.weights, 0.3 * years])
        if self.by_address:
            # The categories still say which homes are alike.
            what = np.column_stack([what[:, :-1], where / 4, what[:, -1]])
            where = address_points(houses.address)
        return Description(
            np.column_stack([attributes, setting, houses.words]),
            codes,
            np.column_stack(grid).astype(np.float32),
            where.astype(np.float32),
            what.astype(np.float32),
        )


@dataclass
class Description:
    """Houses as the comparables network and the search read them."""

    numbers: np.ndarray
    codes: np.ndarray
    grid: np.ndarray
    """East, north, years, a flag for a guessed place, then the compared categories and numbers."""
    where: np.ndarray
    what: np.ndarray

    def points(self, alike: bool) -> np.ndarray:
        if alike:
            return np.column_stack([self.where / 4, self.what])
        # Among flats in one block, the most alike and the latest count as the nearest.
        return np.column_stack([self.where, 0.03 * self.what[:, [0, -1]]])


def _reach(place: np.ndarray) -> float:
    if len(place) < 2:
        return 1.0
    sample = place[:: len(place) // 2000 + 1]
    tree = KDTree(spread_out(place), balanced_tree=False)
    return max(float(np.median(tree.query(sample, [min(24, len(place))])[0])), 0.05)


def _best_stand_in(
    place: np.ndarray, codes: np.ndarray, sizes: list[int]
) -> tuple[int, np.ndarray]:
    best, centres, least = -1, np.zeros((1, 2)), 0.8 * abs(place).sum()
    for at, column in enumerate(codes.T):
        counts = np.bincount(column, minlength=sizes[at]).clip(1)
        means = np.column_stack([np.bincount(column, axis, sizes[at]) / counts for axis in place.T])
        if (miss := abs(place - means[column]).sum()) < least:
            best, centres, least = at, means, miss
    return best, centres
