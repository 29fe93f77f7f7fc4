"""One house, or a few, typed as JSON."""

import json
import re
from pathlib import Path

import pandas as pd

from hpnet.data.schema import Schema
from hpnet.errors import HpnetError, listing, require, suggest
from hpnet.tables.cells import match_column


def is_json(source: str) -> bool:
    return bool(re.match(r"[\s[]*{", source)) or source.lower().endswith(".json")


def read_json_houses(source: str, schema: Schema) -> pd.DataFrame:
    """An object or a list of them. What is not given is missing; a misspelt name is an error."""
    try:
        content = json.loads(
            Path(source).read_bytes() if source.lower().endswith(".json") else source
        )
    except (OSError, ValueError) as error:
        raise HpnetError(f"Cannot read {source} as JSON: {error}") from error
    houses = content if isinstance(content, list) else [content]
    require(
        all(isinstance(house, dict) for house in houses)
        and not any(isinstance(cell, dict | list) for house in houses for cell in house.values()),
        'Write each house as names and values, such as {"area": 120, "bedrooms": 3}.',
    )
    frame = pd.DataFrame(houses, index=range(1, len(houses) + 1))
    used = schema.names("number", "category", "coordinate")
    known = used + schema.names("date")
    absent = [name for name in known if not match_column(name, frame.columns)]
    require(
        not set(used) <= set(absent),
        f"Give at least one of the model's columns: {listing(used, 30)}.",
    )
    for key in frame.columns:
        if absent and not match_column(key, [column.name for column in schema.columns]):
            raise HpnetError(f"The model has no column {key!r}. {suggest(key, known)}")
    return frame.reindex(columns=[*frame.columns, *(name for name in absent if name in used)])
