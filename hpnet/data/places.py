"""Coordinates, in degrees, metres or feet, as kilometres on a flat map of the market."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

_KM_PER_DEGREE = 111.195
METRES_PER_FOOT = 0.3048


@dataclass
class Projection:
    """A flat map centred on the point (`north`, `east`), which is in the units of the file."""

    degrees: bool
    north: float
    east: float
    metres_per_unit: float = 1.0

    @classmethod
    def around(cls, north: np.ndarray, east: np.ndarray) -> "Projection":
        usable = usable_places(north, east)
        centre = float(np.median(north[usable])), float(np.median(east[usable]))
        return cls(max(map(abs, centre)) <= 360, *centre)

    @property
    def unit(self) -> Literal["metres", "feet"]:
        """The unit of projected coordinates."""
        return "feet" if self.metres_per_unit < 0.5 else "metres"

    def to_kilometres(self, north: np.ndarray, east: np.ndarray) -> np.ndarray:
        """(rows, 2) east and north of the centre. Missing, (0, 0) and impossible places are NaN."""
        usable = usable_places(north, east)
        if self.degrees:
            usable &= (abs(north) <= 180) & (abs(east) <= 360)
            across = (east - self.east + 180) % 360 - 180
            # A latitude beyond 90 means that the columns are swapped, so its cosine is meaningless.
            cos_latitude = np.cos(np.radians(self.north)) if abs(self.north) < 85 else 1.0
            place = np.column_stack([across * cos_latitude, north - self.north]) * _KM_PER_DEGREE
        else:
            place = np.column_stack([east - self.east, north - self.north]) / 1000
            place *= self.metres_per_unit
        return np.where(usable[:, None], place, np.nan)


def usable_places(north: np.ndarray, east: np.ndarray) -> np.ndarray:
    """Mark the coordinates that are finite and are not (0, 0)."""
    return np.isfinite(north + east) & ((north != 0) | (east != 0))
