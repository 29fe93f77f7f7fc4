"""Infers whether an attribute is a number, a grade or a category, or is to be ignored."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from hpnet.data.coordinates import holds_places
from hpnet.data.grades import given_order, inferred_order
from hpnet.data.headers import suggests
from hpnet.data.parts import figures_of, leading_part, opening_area
from hpnet.data.sale_dates import numeric_date_format
from hpnet.data.schema import Column, street_of, with_zeros
from hpnet.data.survey import Survey
from hpnet.tables.cells import STRING, as_label, as_text, map_distinct, unread_cells, words
from hpnet.tables.numbers import (
    is_loosely_written,
    plain_numbers,
    quantities_in,
    read_numbers,
    usual_unit,
)

FREE_TEXT, PERSONAL = "free text", "names or contact details"
_UNKNOWN = re.compile(r"\d|unk|unbek|inconnu|descono|tbd|none|^not |missing|未知")
_MISSING_CODES = [-99.0, -99.9, -888.0, -998.0, -999.0, -999.9, -999.99, -8888.0, -9998.0]
_MISSING_CODES += [-9999.0, -99999.0, -999999.0, -9999999.0]
_WORDS_FOR_NONE = ["none", "no", "keine", "aucun", "geen", "нет", "无", "なし"]
_ZERO_WORDS = ["studio", "bedsit", "monolocale", "estudio", "студия", "ground", "ground floor", "g"]
_ZERO_WORDS += ["gf", "eg", "erdgeschoss", "rdc", "rez-de-chaussée", "bajo", "planta baja", "terra"]
_ZERO_WORDS += ["piano terra", "térreo", "parter", "begane grond", "zemin"]
_LETTERED_POSTCODE = r"(?i)[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d"


def attribute(survey: Survey, name: str) -> Column:
    """Infer an attribute's role and format from its cells."""
    cells, texts = survey.sample[name], survey.texts[name]
    distinct = len(
        {as_label(text) for text in sorted(set(texts))[:200]}
    )  # Enough to tell few from many.
    if distinct < 2 and len(texts) in (0, len(cells)) and survey.table[name].nunique() < 2:
        plain = len(texts) and len(texts[0]) <= 40 and not survey.written_date_format(name)
        constant = as_label(texts[0]) if plain and not suggests(name, "person") else ""
        return Column(name, "ignore", note="the same in every row", constant=constant)
    if survey.current and _is_long_text(texts) and not holds_places(survey, name):
        return Column(name, "ignore", note=FREE_TEXT)
    if date_format := attribute_date_format(survey, name):
        if survey.current and survey.filled(name) < 0.5 and not suggests(name, "building"):
            return Column(name, "ignore", note="a date that most sales lack")
        return Column(name, "number", date_format=date_format)
    if survey.current and holds_places(survey, name):
        return Column(name, "ignore", note="a further geometry")
    values = plain_numbers(cells)
    if _is_code(name, texts, values):
        return Column(name, "category")
    bare = values is not None
    if values is None:
        if survey.current and (order := inferred_order(name, texts.tolist())):
            return Column(name, "number", order=order)
        if survey.current and _are_numbered_labels(texts):
            return _text_attribute(survey, name)
        values = read_numbers(cells, unit=usual_unit(name, texts), regional=survey.current)
        bare = not usual_unit("", texts)
        if survey.current:
            counts = with_zeros(cells, values, zero_labels(cells, values))
            # Floors such as `RDC`, `1er` and `2ème` are better as categories than partly read.
            values = counts if bare or not unread_cells(cells, counts).any() else values
        else:
            values[map_distinct(cells, lambda c: is_loosely_written(as_text(c)), bool)] = np.nan
    unread = map_distinct(cells[unread_cells(cells, values)], as_label)
    # `unknown` is a missing value, but `executive` among a few room counts is a kind of flat.
    stray = len(set(unread)) == 1 and (distinct > 12 or _UNKNOWN.search(unread[0]))
    allowed = 0.5 if stray else 0.1 if distinct > 30 else 0.01
    if survey.current and bare and len(set(unread)) <= 3 and distinct > len(set(unread)) + 1:
        allowed = max(allowed, 0.25)  # A count with a few stray words.
    if len(texts) and len(unread) <= allowed * len(texts):
        return Column(name, "number")
    return _text_attribute(survey, name)


def zero_labels(cells: pd.Series, values: np.ndarray) -> list[str]:
    """Return the words that mean 0, if the values are a count of rooms, floors or the like."""
    counts = np.unique(values[np.isfinite(values)])
    counts = counts[~np.isin(counts, _MISSING_CODES)]
    if len(counts) < 2 or (counts % 0.25).any() or not -9 <= counts[0] <= 2 or counts[-1] > 200:
        return []
    # If the column also writes 0, then `None` is a program's word for a missing value.
    both = 0 in counts and "none" in map_distinct(cells[unread_cells(cells, values)], as_label)
    return _ZERO_WORDS + ([] if both else _WORDS_FOR_NONE)


def attribute_date_format(survey: Survey, name: str) -> str:
    """The format of a date other than the sale's, or ''."""
    written = survey.written_date_format(name)
    if survey.current and not written and (suggests(name, "date") or suggests(name, "building")):
        written = numeric_date_format(survey, name)
    return written or ""


def _text_attribute(survey: Survey, name: str) -> Column:
    texts, cells = survey.texts[name], survey.table[name]
    if not survey.current and suggests(name, "person") and len(set(texts)) > 12:
        return Column(name, "ignore", note=PERSONAL)
    # A sample overstates how many cells of a long column are distinct.
    distinct = cells.nunique()
    # Text that repeats only when the same property is resold is not a category.
    few = distinct <= 0.5 * len(cells) and (distinct <= 50 or distinct <= 0.5 * survey.properties)
    wordy = len(texts) and np.mean([text.count(" ") for text in texts]) > 7
    if few and not (wordy and len(set(texts)) > 50):
        return Column(name, "category")
    if suggests(name, "address"):
        # A sample is enough, and sorting makes it independent of the order of the rows.
        some = cells if len(cells) <= 200_000 else cells.astype(STRING).sort_values().head(200_000)
        if 1 < len(set(map_distinct(some, street_of))) <= 0.5 * len(some):
            return Column(name, "category", street=True)
    return Column(name, "ignore", note=FREE_TEXT)


def _is_long_text(texts: np.ndarray) -> bool:
    """Whether the cells are too long to be numbers, dates or labels, which are slow to test."""
    some = set(texts[:300])
    return len(some) > 100 and np.median([len(text) for text in some]) > 120


def _is_code(name: str, texts: np.ndarray, values: np.ndarray | None) -> bool:
    """Whether the digits are a code, such as a postcode, and not a measurement."""
    if values is not None and np.nansum(values % 1):
        return False
    if not all(re.fullmatch(r"[\d. -]+", text) for text in texts[:20]):
        return False
    if suggests(name, "code"):
        return not re.search(r"\b(to|dist|distance|mean|avg|per)\b", " ".join(words(name)))
    padded = any(text[0] == "0" and len(text) > 2 and text.isdecimal() for text in set(texts))
    return padded and not suggests(name, "measure")


def _are_numbered_labels(texts: np.ndarray) -> bool:
    """Whether the cells are labels such as `12A` or `659-4`, and not quantities or ranges."""
    distinct = set(texts)
    letters = {text[-1].upper() for text in distinct if re.fullmatch(r"\d+ ?[A-Da-d]", text)}
    ends = [found for text in distinct if (found := re.fullmatch(r"(\d+)-(\d+)", text))]
    falling = sum(int(found[1]) > int(found[2]) for found in ends)
    return len(letters) > 1 or falling > max(1, 0.2 * len(ends))


def quantity_columns(survey: Survey, name: str) -> list[Column]:
    """Make a column for each unit, if cells hold several quantities or unconvertible units."""
    texts = survey.texts[name][:1000]
    if _is_long_text(texts):
        return []
    by_text = {text: quantities_in(text) for text in set(texts)}
    if not any(by_text.values()):
        return []
    found = [by_text[text] for text in texts]
    counts = Counter(unit for quantities in found for unit in quantities)
    # A lone letter, as in 12A, is part of a label.
    units = sorted(
        unit
        for unit, count in counts.items()
        if count >= 0.05 * len(texts) and not re.fullmatch("[a-z]", unit)
    )
    covered = sum(bool(quantities) and set(quantities) <= set(units) for quantities in found)
    several = any(len(quantities) > 1 for quantities in found)
    if (
        not 2 <= len(units) <= 6
        or covered < 0.85 * len(texts)
        or not (several or len(set(texts)) > 20)
    ):
        return []
    return [
        Column(f"{name} ({unit})", "number", source=name, part=f"unit:{unit}") for unit in units
    ]


def area_columns(survey: Survey, name: str) -> list[Column]:
    """Make a number column, if the cells begin with an area and continue with remarks."""
    areas = map_distinct(survey.texts[name][:300], opening_area)
    if len(set(areas)) <= 20 or np.mean(areas != "") < 0.85:
        return []
    return [
        Column(f"{name} (area)", "number", unit=usual_unit("", areas), source=name, part="area")
    ]


def figure_columns(survey: Survey, name: str) -> list[Column]:
    """Make a column for each figure of cells like `95/57/14`: a total area, then its parts."""
    found = [figures_of(text) for text in survey.texts[name][:1000]]
    width = Counter(map(len, found)).most_common(1)[0][0] if found else 0
    if width < (2 if suggests(name, "size") else 3):
        return []
    padded = [[*figures, *[""] * width][:width] for figures in found]
    cells = [pd.Series(figures, dtype=object) for figures in zip(*padded, strict=True)]
    unit = usual_unit(name, cells[0])
    whole, *parts = (read_numbers(figures, unit=unit) for figures in cells)
    if cells[0].nunique() <= 20 or np.mean(whole >= np.nansum(parts, axis=0)) < 0.85:
        return []
    return [
        Column(f"{name} (figure {at + 1})", "number", unit=unit, source=name, part=f"figure:{at}")
        for at in range(width)
    ]


def is_postcode(survey: Survey, name: str) -> bool:
    return suggests(name, "postcode") or survey.share(name, _LETTERED_POSTCODE) > 0.8


def postcode_columns(survey: Survey, name: str) -> list[Column]:
    """Make up to two columns of wider areas, if full postcodes have too few sales each."""
    codes = pd.Series(survey.table[name].dropna().unique())
    areas, sales = len(codes), survey.filled(name) * len(survey.table)
    columns: list[Column] = []
    for dropped in range(2, 7) if sales < 10 * areas else []:
        wider = len({leading_part(code, dropped) for code in codes} - {""})
        if len(columns) < 2 and 1 < wider <= min(areas / 2, sales / 3):
            label = f"{name} ({'wider ' * len(columns)}area)"
            columns.append(Column(label, "category", source=name, part=f"leading:{dropped}"))
            areas = wider
    return columns


def users_order(survey: Survey, name: str, listed: list[str]) -> list[str]:
    """Build `Column.order` from `--data.order`. Two numbers give only the scale's direction."""
    ends = read_numbers(pd.Series(listed, dtype=object))
    if len(ends) == 2 and np.isfinite(ends).all() and ends[0] != ends[1]:
        if ends[0] < ends[1]:
            return []
        values = np.append(read_numbers(survey.table[name]), ends)
        values = np.unique(values[(values <= ends[0]) & (values >= ends[1])])
        listed = Column(name, "number").text(values[::-1])
    return given_order(name, listed, survey.texts[name].tolist())


def unknown_codes(values: np.ndarray) -> list[float]:
    """Return the usual missing-value codes, such as -999, that this column cannot really hold."""
    small = [-1.0, -9.0]
    others = values[np.isfinite(values) & ~np.isin(values, _MISSING_CODES + small)]
    if not len(others) or others.min() < 0:
        return []
    # A floor can be -1, and an area cannot.
    far = others.max() > 0 and np.quantile(others[others > 0], 0.05) >= 10
    return _MISSING_CODES + small * bool(far)
