"""Finds the coordinate columns, and infers their unit."""

import itertools
import re

import numpy as np

from hpnet.data.headers import axis_fit, suggests
from hpnet.data.places import METRES_PER_FOOT, Projection, usable_places
from hpnet.data.schema import Column
from hpnet.data.survey import Survey
from hpnet.errors import listing, require
from hpnet.tables.cells import words
from hpnet.tables.geometry import is_place, stated_unit
from hpnet.tables.numbers import DEGREES, SEXAGESIMAL, read_numbers

_FINE_DEGREES = r"-?\d{1,3}[.,]\d{4,}"
_COMPASS = r"n|north|nord|hochwert|gkodn", r"e|east|ost|est|rechtswert|gkode"
_BESIDE_AXIS = r"\b(?:k?o+rd\w*|coord\w*|lv\d*|ch\d*|utm\d*|m|\d+)\b| "
_WIDEST_MAP = 2.1e7  # Half the equator, in metres.


def find_coordinates(survey: Survey, undecided: list[str]) -> list[str]:
    """Return the north and east columns, or one column of geometries, or an empty list."""
    named = _named_pair(survey, undecided)
    if not survey.current or (named and min(map(survey.filled, named)) > 0.5):
        return named
    places = [name for name in undecided if holds_places(survey, name)]
    found = sorted(places, key=survey.filled)[-1:] or named
    return found or _compass_pair(survey, undecided) or _unnamed_pair(survey, undecided)


def holds_places(survey: Survey, name: str) -> bool:
    """Whether the column's cells are geometries, or pairs of degrees."""
    cells = survey.sample[name].dropna()
    cells = [cell for cell in cells.head(200).tolist() if cell != ""]
    return sum(map(is_place, cells)) > len(cells) / 2


def _named_pair(survey: Survey, names: list[str]) -> list[str]:
    pair: list[str] = []
    for axis in ("north", "east"):
        numeric = [
            name
            for name in names
            if axis_fit(name, axis)
            and name not in pair
            and (survey.current or survey.share(name, SEXAGESIMAL) < 1)
            and np.nansum(abs(read_numbers(survey.sample[name], unit=DEGREES)))
        ]
        if not numeric:
            return []
        pair.append(max(numeric, key=lambda name: axis_fit(name, axis)))
    return pair


def _compass_pair(survey: Survey, names: list[str]) -> list[str]:
    """Find columns such as `N` and `E` whose values are clustered far from zero, as on a grid."""

    def on_a_grid(name: str) -> bool:
        values = read_numbers(survey.sample[name])
        if len(values := values[values > 0]) < len(survey.texts[name]) / 2 or not len(values):
            return False
        low, middle, high = np.quantile(values, [0.05, 0.5, 0.95])
        return bool(middle > 50_000 and 0 < high - low < min(1.5 * middle, 1e6))

    bare = {name: re.sub(_BESIDE_AXIS, "", " ".join(words(name))) for name in names}
    found = [
        [n for n in names if re.fullmatch(axis, bare[n]) and on_a_grid(n)] for axis in _COMPASS
    ]
    return [each[0] for each in found] if all(found) else []


def _unnamed_pair(survey: Survey, names: list[str]) -> list[str]:
    """Find two adjacent columns with many decimals that stay within one region of the globe."""
    for pair in itertools.pairwise(survey.table.columns):
        free = all(name in names and not suggests(name, "measure") for name in pair)
        if not free or min(survey.share(name, _FINE_DEGREES) for name in pair) < 0.7:
            continue
        values = np.array([read_numbers(survey.sample[name], unit=DEGREES) for name in pair])
        if not (usable := usable_places(*values)).any():
            continue
        low, middle, high = np.quantile(values[:, usable], [0.05, 0.5, 0.95], axis=1)
        centre, spread = abs(middle), high - low
        # Logarithms and ratios also have many decimals, but are small beside their own spread.
        compact = centre.max() > (4 if centre.max() > 25 else 20) * spread.max()
        if (
            compact
            and spread.max() < 6 * spread.min()
            and centre.min() <= 85
            and centre.max() <= 180
        ):
            swapped = centre[0] > 85 or "x" in words(pair[0]) or "y" in words(pair[1])
            return list(pair[:: -1 if swapped else 1])
    return []


def fit_projection(survey: Survey, columns: list[Column]) -> Projection:
    """Fit the market's map projection, and mark the columns as degrees if they are."""
    for column in columns:
        if not column.source and survey.share(column.name, SEXAGESIMAL) > 0.1:
            column.unit = DEGREES
    north, east = (column.numbers(column.cells(survey.table)) for column in columns)
    require(
        usable_places(north, east).any(),
        f"Columns {listing(column.name for column in columns)} hold no coordinates. "
        "Name others, or give --data.coordinates none.",
    )
    projection = Projection.around(north, east)
    if columns[0].per_degree == 1 and (scale := _per_degree(survey, columns[0], projection)):
        for column in columns:
            column.per_degree = scale
        names = listing(repr(column.name) for column in columns)
        survey.notes.append(f"Took {names} for degrees times {scale:,.0f}.")
        return fit_projection(survey, columns)
    if projection.degrees and any(column.unit != DEGREES for column in columns):
        for column in columns:
            column.unit = DEGREES
        if not (columns[0].source or min(survey.share(c.name, r"[-\d.]+") for c in columns) == 1):
            return fit_projection(survey, columns)  # As degrees, 122.3 W is negative.
    given = survey.options.coordinate_unit
    require(not (given and projection.degrees), "--data.coordinate_unit does not apply to degrees.")
    if given:
        projection.metres_per_unit = METRES_PER_FOOT if given == "feet" else 1.0
    elif survey.current and not projection.degrees:
        projection.metres_per_unit = _metres_per_unit(survey, columns, projection)
    return projection


def _per_degree(survey: Survey, north: Column, centre: Projection) -> float | None:
    """Return the scale factor of degrees that are too large even for projected coordinates."""
    named = any(word.startswith("lat") for word in words(north.name))
    if not (named and survey.current) or survey.options.coordinate_unit:
        return None
    up, across = abs(centre.north), abs(centre.east)
    scales = (scale for scale in (1e6, 1e7) if up <= 90 * scale and across <= 180 * scale)
    return next(scales, None) if max(up, across) > _WIDEST_MAP else None


def _metres_per_unit(survey: Survey, columns: list[Column], centre: Projection) -> float:
    if source := columns[0].source:
        stated = survey.origin.metres_per_unit or stated_unit(survey.texts[source][0])
        if stated:
            return stated
    if suggests(columns[0].name, "feet"):
        return METRES_PER_FOOT
    # Coordinates in feet usually come with sizes in feet, and exceed the eastings of any zone in
    # metres.
    imperial = any(suggests(name, "imperial area") for name in survey.table)
    if imperial and not suggests(columns[0].name, "metres"):
        if centre.east > 900_000:
            return METRES_PER_FOOT
        survey.notes.append(
            f"Took {listing(repr(column.name) for column in columns)} for metres, though sizes are "
            "in feet. If they are in feet too, give --data.coordinate_unit feet."
        )
    return 1.0
