"""Cells that hold a place: WKT, WKB, GeoJSON, or a pair of degrees."""

import re
from typing import Any

import numpy as np
import pandas as pd

_GEOMETRY = re.compile(
    r"(?:SRID=(\d+);)?(?:MULTI)?(?:POINT|POLYGON|LINESTRING)\b[ ZM]*\("
    r"""|0[01](?:[0-9A-F]{2}){20,}$|\{.*["']coordinates["']""",
    re.IGNORECASE,
)
_DEGREES = r"(-?\d{1,3}\.\d{3,})"
_PAIR = re.compile(rf"(?:^|[(\[]) ?{_DEGREES}°?(?:[,;] ?| ){_DEGREES}°? ?[)\]]?\s*$")
_STRUCT = re.compile(r"\{'x': ([-\d.e]+), 'y': ([-\d.e]+)")


def is_place(cell: Any) -> bool:
    """Whether the cell has the form of a geometry or of `latitude, longitude`."""
    if isinstance(cell, bytes):
        return cell[:1] in (b"\0", b"\1") and len(cell) >= 21
    forms = _GEOMETRY.match, _STRUCT.match, _PAIR.search
    return isinstance(cell, str) and any(form(cell.strip()) for form in forms)


def read_points(cells: pd.Series) -> np.ndarray:
    """(rows, 2) north and east, or NaN. A polygon gives its centroid."""
    import shapely

    codes, distinct = pd.factorize(cells)
    sources = np.array([*distinct.tolist(), None], dtype=object)
    forms = np.array([_form(cell) for cell in sources], dtype=object).reshape(-1, 2)
    shapes = np.full(len(sources), None, dtype=object)
    readers = {"wkt": shapely.from_wkt, "wkb": shapely.from_wkb, "json": shapely.from_geojson}
    for form, read in readers.items():
        chosen = forms[:, 0] == form
        shapes[chosen] = read(forms[chosen, 1], on_invalid="ignore")
    return shapely.bounds(shapely.centroid(shapes))[codes][:, [1, 0]]


def _form(cell: Any) -> tuple[str, Any]:
    """Return the cell's format (`wkt`, `wkb`, `json` or ''), and the value to parse."""
    if not isinstance(cell, str):
        return "wkb" if isinstance(cell, bytes) else "", cell
    cell = cell.strip()
    if _GEOMETRY.match(cell):
        if cell.startswith("{"):
            return "json", cell.replace("'", '"')
        return "wkb" if cell.startswith("0") else "wkt", cell.rpartition(";")[2]
    if pair := _PAIR.search(cell):
        # People write the latitude first. Lists in square brackets follow GeoJSON.
        north, east = pair.groups()[:: -1 if cell.startswith("[") else 1]
        north, east = (east, north) if abs(float(north)) > 90 else (north, east)
        return "wkt", f"POINT ({east} {north})"
    struct = _STRUCT.match(cell)
    return ("wkt", f"POINT ({struct[1]} {struct[2]})") if struct else ("", None)


def geojson_to_wkt(text: str) -> str:
    """Convert GeoJSON to WKT. Text that is not a geometry is returned unchanged."""
    import shapely

    shape = shapely.from_geojson(text, on_invalid="ignore")
    return text if shape is None else shapely.to_wkt(shape, rounding_precision=-1)


def bytes_to_text(cell: bytes) -> str:
    """WKB as WKT, and any other bytes in hexadecimal."""
    import shapely

    shape = shapely.from_wkb(cell, on_invalid="ignore")
    return cell.hex() if shape is None else shapely.to_wkt(shape, rounding_precision=-1)


def stated_unit(cell: Any) -> float | None:
    """Return the metres per unit of a geometry that names its reference system, as EWKT does."""
    named = _GEOMETRY.match(cell) if isinstance(cell, str) else None
    return metres_per_unit(int(named[1])) if named and named[1] else None


def metres_per_unit(system: Any) -> float | None:
    """The unit of a projected reference system, given by name, code or PROJJSON."""
    import pyproj

    try:
        known = pyproj.CRS.from_user_input(system)
    except pyproj.exceptions.CRSError:
        return None
    return known.axis_info[0].unit_conversion_factor if known.is_projected else None
