"""Parses an address into its town, district, street and building, and hashes each part."""

import re
from typing import Any

import numpy as np
import pandas as pd

from hpnet.tables.cells import as_label, map_distinct
from hpnet.tables.passages import UNSPACED

TOWN, DISTRICT, STREET, BUILDING = range(4)
_UNIT = re.compile(r"(?:\b(?:apt|apartment|unit|flat|suite|piso|whg)\b\.?|#) ?\w*\d[\w-]*")
_NUMBER = re.compile(r"(?<![\w/-])\d+[a-z]?(?:[/-]\w+)?\b")
_NUMBERED_WORD = re.compile(r"\S*\d\S*")
# East Asian addresses run from the widest area to the narrowest, with a suffix on each part.
_WIDEST_FIRST = re.compile(
    rf"(?=[{UNSPACED}])(?P<town>.+?[区區县縣郡구군]|.+?[市시]|)(?P<street>\D*(?:\d+丁目)?)"
    r"(?P<number>\d+(?:-\d+)?|)"
)
_SHORT_FORMS = {"street": "st", "road": "rd", "avenue": "ave", "av": "ave", "drive": "dr"}
_SHORT_FORMS |= {"lane": "ln", "court": "ct", "place": "pl", "boulevard": "blvd", "terrace": "ter"}
_SHORT_FORMS |= {"north": "n", "south": "s", "east": "e", "west": "w", "no": ""}


def read_addresses(table: pd.DataFrame, columns: dict[str, list[str]]) -> np.ndarray:
    """Return (rows, 4) hashes of town, district, street and building, with 0 for an unknown part.

    Args:
        table: The cells. Absent columns are read as missing.
        columns: The columns of the address's `line`, and any of its `town`, `district` or `street`.
    """
    given = [name for names in columns.values() for name in names if name in table]
    if not given or not len(table):
        return np.zeros((len(table), BUILDING + 1), dtype=np.uint64)
    # Each distinct address is read once.
    which = table.groupby(list(dict.fromkeys(given)), dropna=False, sort=False).ngroup().to_numpy()
    table = table.iloc[np.unique(which, return_index=True)[1]]

    def joined(part: str) -> np.ndarray:
        text = np.full(len(table), "", dtype=object)
        for name in filter(table.__contains__, columns.get(part, [])):
            text = text + " " + map_distinct(table[name], as_label)
        return map_distinct(text, lambda cell: (cell or "").strip())

    parts = np.array(list(map(split_address, joined("line"))), dtype=object)
    for at, part in enumerate(("town", "district", "street")):
        if part in columns:
            parts[:, at] = joined(part)
    town, district, street, number = parts.T
    names = [town, town + "|" + district, town + "|" + street, town + "|" + street + "|" + number]
    known = parts != ""
    known[:, BUILDING] &= known[:, STREET]
    return (np.column_stack([pd.util.hash_array(each) for each in names]) * known)[which]


def split_address(line: str) -> tuple[str, str, str, str]:
    """`flat 2, 10 high street, leeds ls1` gives `leeds`, `leeds ls1`, `high st` and `10`."""
    if found := _WIDEST_FIRST.match(line):
        town, street, number = (part.replace(" ", "") for part in found.groups())
        return town, "", street, number
    parts = [part.strip() for part in _UNIT.sub("", line).split(",") if part.strip()]
    # A number may stand by itself, before its street or after it.
    numbers = [part for part in parts[:2] if _NUMBER.fullmatch(part)]
    parts = [part for part in parts if part not in numbers] or [""]
    # A building's name may come before a numbered street.
    at = int(len(parts) > 2 and not _NUMBER.search(parts[0]) and bool(_NUMBER.match(parts[1])))
    number = next(iter(numbers + _NUMBER.findall(parts[at])), "")
    rest = parts[at + 1 :]
    areas = filter(None, (_normalised(_NUMBERED_WORD.sub("", part)) for part in rest))
    street = _normalised(_NUMBER.sub(" ", parts[at]))
    return " ".join(list(areas)[-2:]), _normalised(" ".join(rest)), street, number


def address_words(cell: Any) -> str:
    """Remove the numbers from an address, since the text reader would take them for prices."""
    return re.sub(r"[0-9][0-9a-z]*", ",", as_label(cell))


def _normalised(text: str) -> str:
    words = re.findall(r"\w+", re.sub(r"stra(?:ss|ß)e\b", "str", text))
    return " ".join(filter(None, (_SHORT_FORMS.get(word, word) for word in words)))
