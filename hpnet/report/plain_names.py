"""Column names in plain words."""

import re

from hpnet.tables.cells import words

_ABBREVIATIONS = {
    "abv": "above",
    "abvgr": "above ground",
    "bldg": "building",
    "blt": "built",
    "bsmt": "basement",
    "cond": "condition",
    "dist": "distance",
    "flr": "floor",
    "gr": "ground",
    "lat": "latitude",
    "liv": "living",
    "lng": "longitude",
    "lon": "longitude",
    "mo": "month",
    "qc": "quality",
    "qual": "quality",
    "rms": "rooms",
    "tot": "total",
    "yr": "year",
    "zipcode": "ZIP code",
}
_UNITS = {"sq ft": r"sq ?ft|sf|square (?:feet|foot|footage)", "m²": r"sq ?m|m2"}


def plain_name(header: str) -> str:
    """`yr_built` gives `Year built`, and `sqft_living` gives `Living area (sq ft)`."""
    if re.fullmatch(r"rows in .+\.\w+", header):  # The count that a join adds.
        return "Buildings on the parcel"
    text = " ".join(_ABBREVIATIONS.get(word, word) for word in words(header))
    for unit, spelling in _UNITS.items():
        rest, found = re.subn(rf"\b(?:{spelling})\b", "", text)
        if found:
            rest = " ".join(re.sub(r"(?<=[a-z])(?=\d)", " ", rest).split())
            measured = re.search(r"area|size|\d$", rest)
            text = f"{rest if measured else f'{rest} area'.strip()} ({unit})"
    return text[:1].upper() + text[1:] if text else header
