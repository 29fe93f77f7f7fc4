"""Addresses as places: on the map if the sales have coordinates, else in a space of their own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hpnet.data.addresses import BUILDING, STREET
from hpnet.data.houses import Houses

_SCALES = [3.0, 0.5, 0.1, 0.02]
"""How far apart two towns, districts, streets and buildings lie."""
_DIMENSIONS = [3, 2, 2, 1]
_WIDEST_KM = 1.0
"""Sales that lie further than this from their middle are on several streets of one name."""
_NEXT_DOOR_KM = 0.03


@dataclass
class Gazetteer:
    """Where each street and building lies, according to the sales."""

    sales: Houses

    def places(self, houses: Houses) -> np.ndarray:
        """Each house's own place, or else its building's, or else its street's."""
        place = houses.place.copy()
        for part in (BUILDING, STREET) if houses.address.size and self.sales.address.size else ():
            if (rows := np.isnan(place[:, 0])).any():
                place[rows] = self._middles[part].reindex(houses.address[rows, part]).to_numpy()
        return place

    @cached_property
    def _middles(self) -> dict[int, pd.DataFrame]:
        middles = {}
        for part in (BUILDING, STREET):
            known = self.sales.located & (self.sales.address[:, part] > 0)
            names, place = self.sales.address[known, part], pd.DataFrame(self.sales.place[known])
            offsets = place - place.groupby(names).transform("median")
            compact = offsets.abs().sum(axis=1).groupby(names).quantile(0.75) < _WIDEST_KM
            middles[part] = place.groupby(names).median()[compact]
        # The middle of a street with one sale must not pass for that very home.
        return middles | {STREET: middles[STREET] + _NEXT_DOOR_KM}


def address_points(address: np.ndarray) -> np.ndarray:
    """Points such that the nearest are in the same building, then street, district and town."""
    axes = []
    for hashes, scale, dimensions in zip(address.T, _SCALES, _DIMENSIONS, strict=True):
        for axis in range(dimensions):
            uniform = (hashes >> np.uint64(16 * axis)).astype(np.uint16) / 2**15 - 1
            axes.append(np.where(hashes > 0, scale * 3**0.5 * uniform, 0))
    return np.column_stack(axes)


def address_codes(houses: Houses) -> np.ndarray:
    """Codes that single precision holds exactly. Unknown parts do not match each other."""
    return np.where(houses.address > 0, houses.address, houses.keys[:, 1:2]) % np.uint64(2**24)
