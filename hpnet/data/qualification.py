"""A register's own flag for sales that were not at arm's length or not at market price."""

import re

import numpy as np
import pandas as pd

from hpnet.tables.cells import as_label, map_distinct, words

_MOST_LABELS = 80
_FAIR = r"(?:qualif(?:ied|ication|ier|y)|valid(?:ity)?|arm\W?s?\W?length|usable|(?:full )?market)"
_DENIAL = r"(?:un|dis|in|non|not(?: at| an?)?)\W?"
_FILLER = (
    r"sales?|is|flag|ind(?:icator)?|price|value|code|cd|status|type|transaction|deed|reason|desc\w*"
)
_YES, _NO = {"y", "yes", "t", "true", "1"}, {"n", "no", "f", "false", "0"}


def unqualified_labels(header: str, cells: pd.Series) -> set[str] | None:
    """Return the labels that disqualify a sale, or None if the column is not such a flag."""
    rest = "".join(word for word in words(header) if not re.fullmatch(_FILLER, word))
    named = re.fullmatch(rf"({_DENIAL})?(?:{_FAIR}|qual|fullmarket|(?<=non)use)", rest)
    if not named and (cells.dtype.kind in "biufM" or cells.head(1000).nunique() > _MOST_LABELS):
        return None
    labels = {as_label(cell) for cell in cells.dropna().unique()[: 10 * _MOST_LABELS]} - {""}
    fair = {label for label in labels if re.match(rf"(?:\w\w?\W+)?{_FAIR}\b", label)}
    denied = {label for label in labels if re.search(rf"\b{_DENIAL}{_FAIR}\b", label)}
    if not named:
        about_sale = not rest or any(re.search(r"qualif|length|sale", label) for label in denied)
        return denied if denied and about_sale else None
    if labels and labels <= {"q", "u", "d"}:
        return labels - {"q"}
    coded = "code" in words(header) and labels <= {"0", "1"}  # Code 0 is often the valid one.
    if labels and labels <= _YES | _NO and not coded and rest != "qual":
        plain_market = rest == "market" and len(words(header)) == 1
        return None if plain_market else labels & (_YES if named[1] else _NO)
    if fair - denied and "market" not in rest:
        return labels - (fair - denied)
    if named[1] and not coded:
        return labels - _NO - {"none"}  # The reasons to disqualify, left blank for a market sale.
    return denied or None


def unqualified(table: pd.DataFrame, attributes: list[str]) -> np.ndarray:
    """Mark the rows that any flag disqualifies. Columns in `attributes` are not flags."""
    marked = np.zeros(len(table), dtype=bool)
    for name, cells in table.items():
        if name not in attributes and (labels := unqualified_labels(str(name), cells)):
            marked |= pd.Series(map_distinct(cells, as_label)).isin(labels).to_numpy()
    return marked
