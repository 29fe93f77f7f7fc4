"""Houses that are given as JSON."""

import re
from collections.abc import Iterable

import pandas as pd

from hpnet.data.schema import Schema
from hpnet.errors import HpnetError, listing, require, suggest
from hpnet.tables.cells import match_column


def is_typed_json(source: object) -> bool:
    """Whether `source` is JSON itself, and not a file's name."""
    return isinstance(source, str) and bool(re.match(r"[\s[]*{", source))


def with_absent_columns(frame: pd.DataFrame, schema: Schema, typed: Iterable[str]) -> pd.DataFrame:
    """Add the columns that the JSON omits, as empty. Raise if a key in `typed` is misspelt."""
    used = schema.inputs()
    known = used + schema.names("date") + schema.optional_inputs()
    absent = [name for name in known if not match_column(name, frame.columns)]
    require(
        not used or not set(used) <= set(absent),
        f"Give at least one of the model's columns: {listing(used, 30)}.",
    )
    for key in typed:
        if absent and not match_column(key, [column.name for column in schema.columns]):
            raise HpnetError(f"The model has no column {key!r}. {suggest(key, known)}")
    return frame.reindex(columns=[*frame.columns, *(name for name in absent if name in used)])
