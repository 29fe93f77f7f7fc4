"""Letting a file lack some of the model's columns, unless they are there under other names."""

import difflib

import numpy as np
import pandas as pd

from hpnet.data.headers import axis_fit, suggests
from hpnet.data.houses import Houses
from hpnet.data.schema import Schema
from hpnet.errors import HpnetError
from hpnet.features.training_sales import TrainingSales
from hpnet.features.vocabulary import Vocabulary
from hpnet.tables.cells import match_column, without_nesting, words
from hpnet.tables.passages import joined_tokens, read_passages

_MEANINGS = ("size", "land", "bathrooms", "built", "postcode")
_NO_ATTRIBUTE = ("identifier", "row index", "price", "house number")
_COMMON_WORDS = {"code", "name", "num", "number", "the", "total", "type"}
_OUTPUT = ["estimate", "lower", "upper", "fsd", "warning", "valued_on", "confidence"]
_SAMPLE_ROWS = 500
_FEWEST_NUMBERS = 3
_FEWEST_WORDS = 5


def absent_columns(frame: pd.DataFrame, schema: Schema) -> list[str]:
    """The model's columns that `frame` lacks."""
    headers = list(map(str, frame.columns))
    return [name for name in schema.inputs() if not match_column(name, headers)]


def refuse_renamed(absent: list[str], frame: pd.DataFrame, schema: Schema, sales: Houses) -> None:
    """Refuse a file in which a column unknown to the model is like one that is absent.

    Args:
        absent: The columns that the file lacks.
        frame: The houses, under their own file's headers.
        schema: The model's schema.
        sales: The model's sales, which show what each column holds.
    """
    sample = _strangers(frame, schema)
    pairs = [(name, header) for name in absent for header in sample]
    _refuse_any(
        _with_like_names(pairs)
        or [p for p in pairs if _holds_the_like(p[0], sample[p[1]], schema, sales)]
    )


def absent_texts(frame: pd.DataFrame, schema: Schema, past: TrainingSales) -> dict[str, Vocabulary]:
    """The columns that `frame` lacks and whose words the model uses, with the terms it knows."""
    texts, headers = schema.having("text"), list(map(str, frame.columns))
    used = {
        texts[each.column].source or texts[each.column].name: each.vocabulary
        for each in (past.text.columns if past.text else [])
    }
    return {name: terms for name, terms in used.items() if not match_column(name, headers)}


def refuse_renamed_texts(frame: pd.DataFrame, schema: Schema, past: TrainingSales) -> None:
    """A text may be absent, but one that is there under another name must not be passed over."""
    if not (absent := absent_texts(frame, schema, past)):
        return
    sample = _strangers(frame, schema)
    written = [header for header in sample if sample[header].dtype.kind == "O"]
    pairs = [(name, header) for name in absent for header in written]
    _refuse_any(
        _with_like_names(pairs) or [p for p in pairs if _worded_alike(sample[p[1]], absent[p[0]])]
    )


def _strangers(frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """The first rows of the columns that the model does not know."""
    known = [column.name for column in schema.columns] + _OUTPUT
    sample = without_nesting(frame.head(_SAMPLE_ROWS)).rename(columns=str)
    return sample[[header for header in sample if not match_column(header, known)]]


def _refuse_any(alike: list[tuple[str, str]]) -> None:
    if alike:
        name, header = alike[0]
        raise HpnetError(
            f"There is no column {name!r}, which the model uses. Did you mean {header!r}? Rename "
            f"it or, if it is something else, add an empty column {name!r}."
        )


def _with_like_names(pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    return sorted((p for p in pairs if _named_alike(*p)), key=lambda p: -_resemblance(*p))


def _worded_alike(cells: pd.Series, vocabulary: Vocabulary) -> bool:
    """Whether the cells are passages, mostly of words that the model's column has."""
    tokens, rows = joined_tokens(read_passages(cells))
    found = tokens[tokens > 0]
    if len(found) < _FEWEST_WORDS * max(1, len(np.unique(rows))):
        return False
    return bool(np.mean(vocabulary.positions(found) >= 0) > 0.7)


def _resemblance(name: str, header: str) -> float:
    return difflib.SequenceMatcher(None, "".join(words(name)), "".join(words(header))).ratio()


def _named_alike(name: str, header: str) -> bool:
    ours, theirs = (
        [word.removesuffix("s") for word in words(each) if word not in _COMMON_WORDS]
        for each in (name, header)
    )
    stems = [sorted([one, other], key=len) for one in ours for other in theirs]
    return (
        _resemblance(name, header) >= 0.75
        or any(len(short) >= 3 and long.startswith(short) for short, long in stems)
        or any(suggests(name, meaning) and suggests(header, meaning) for meaning in _MEANINGS)
        or any(axis_fit(name, axis) and axis_fit(header, axis) for axis in ("north", "east"))
    )


def _holds_the_like(name: str, cells: pd.Series, schema: Schema, sales: Houses) -> bool:
    """Whether the cells have the labels, or the usual numbers, of the model's column `name`."""
    if any(suggests(str(cells.name), meaning) for meaning in _NO_ATTRIBUTE):
        return False
    sales = sales[:: len(sales) // 20_000 + 1]
    for column, known in zip(schema.having("category"), sales.categories.T, strict=True):
        if column.name == name:
            labels = [label for label in column.labels(cells) if label]
            return bool(labels) and pd.Series(labels).isin(set(known)).mean() > 0.8
    for column, known in zip(schema.having("number"), sales.numbers.T, strict=True):
        if column.name == name:
            values = column.numbers(cells)
            values = values[~np.isnan(values)]
            if len(values) < _FEWEST_NUMBERS or (np.diff(values) == 1).all():
                return False
            least, low, high, most = np.nanquantile(known, [0, 0.1, 0.9, 1])
            within = np.mean((values >= least) & (values <= most))
            return bool(within > 0.9 and low <= np.median(values) <= high)
    return False
