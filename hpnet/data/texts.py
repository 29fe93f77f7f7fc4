"""Decides which columns are read as text: descriptions, lists of features and addresses."""

import itertools
import re
from collections import Counter

import numpy as np
import pandas as pd

from hpnet.data.attributes import FREE_TEXT
from hpnet.data.headers import suggests
from hpnet.data.schema import Column, Schema
from hpnet.data.survey import Survey
from hpnet.data.wording import address_columns
from hpnet.tables.passages import UNSPACED, joined_tokens, list_items, read_passages

PART_OF_ADDRESS = "read only as part of the address"
_SAMPLE_CELLS = 300
_PROSE_WORDS = 5
_FEWEST_STREETS = 13
_CHARACTERS_IN_WORD = 1.5
_SEPARATOR = re.compile(r"[;|/、+]|,(?!\d)|['\"] ['\"]")
_PATH = r"(?i)\S*(?:://\S+|\.(?:jpe?g|png|webp|pdf))(?:[,;| ]+\S+)*"


def is_prose(survey: Survey, name: str) -> bool:
    """Whether the cells are descriptions. Names, codes and links have too few words."""
    texts = survey.texts[name][:_SAMPLE_CELLS]
    if not len(texts) or suggests(name, "address") or survey.share(name, _PATH) > 0.5:
        return False
    if not re.search(rf"[ {UNSPACED}]", "".join(texts)):
        return False
    tokens = joined_tokens(read_passages(pd.Series(texts, dtype=object)))[0]
    words = np.where(tokens & 1, 1 / _CHARACTERS_IN_WORD, tokens > 0).sum()
    return bool(words >= _PROSE_WORDS * len(texts))


def is_list(survey: Survey, name: str) -> bool:
    """Whether the cells combine a few items in many ways, as `Wood, Tile` does."""
    texts = survey.texts[name][: 4 * _SAMPLE_CELLS]
    distinct = sorted(set(texts))
    if len(distinct) < 6 or suggests(name, "address"):
        return False
    if sum(bool(_SEPARATOR.search(t)) for t in distinct) < 0.4 * len(distinct):
        return False
    cells = [set(list_items(text.casefold())) for text in distinct]
    counts = Counter(item for items in cells for item in items if re.search(r"[^\W\d]{2}", item))
    recurring = sum(count for count in counts.values() if count >= 3)
    return recurring >= 0.7 * sum(map(len, cells))


def add_address(survey: Survey, schema: Schema) -> None:
    """Record the columns that make up the address. Without coordinates, read it as text too."""
    usable = {
        column.name: column
        for column in schema.columns
        if column.note != "excluded" and not suggests(column.name, "person")
    }
    line = [
        name for name in address_columns(survey.sample, schema, survey.options) if name in usable
    ]
    # What follows the street is the number of a flat.
    while line and suggests(line[-1], "house number"):
        line.pop()
    areas = [c for c in usable.values() if c.part.startswith("leading")]
    if line and len(set(survey.texts[line[-1]])) >= _FEWEST_STREETS:
        schema.address = {"line": line}
    elif areas:
        schema.address = {"street": [areas[0].source], "town": [areas[-1].name]}
    else:
        return
    labels = [
        name
        for name, column in usable.items()
        if (column.role == "category" or column.note == FREE_TEXT) and name not in line
    ]
    towns = [name for name in labels if suggests(name, "town")]
    districts = [column.name for column in areas] + [
        name for meaning in ("postcode", "district") for name in labels if suggests(name, meaning)
    ]
    found = {"town": towns[:1], "district": districts[:1]}
    schema.address = {part: names for part, names in found.items() if names} | schema.address
    for name in itertools.chain(*schema.address.values()):
        if usable[name].role == "ignore" and not usable[name].note.startswith("read as"):
            usable[name].note = PART_OF_ADDRESS
    if "line" in schema.address and not schema.having("coordinate"):
        for name in dict.fromkeys([line[-1], *towns[:1], *districts[:1]]):
            if usable[name].role != "text" and not suggests(name, "postcode"):
                schema.columns.append(
                    Column(f"{name} (words)", "text", source=name, part="address")
                )
