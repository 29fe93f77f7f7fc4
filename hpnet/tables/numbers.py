"""Numbers as sales registers write them: with currencies, units, ranges and either decimal mark."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hpnet.tables.calendars import western_years
from hpnet.tables.cells import as_text, map_distinct, words

DEGREES = "°"
_MANY_CELLS = 100
_LARGEST = 1e18  # Beyond this a number is a code for a missing value, and would overflow.
_DIGITS = r"(?:\d+(?:[ '’]\d{3}(?!\d))*(?:[.,]\d+)*(?:\.(?!-))?|[.,]\d+)(?:e[-+]?\d+)?"
_CURRENCY = r"[a-z]{0,2}[$€£¥₹₩₪₺₽]|(?:usd|eur|gbp|chf|[snd][eok]k|[ac][ua]d|sgd|inr|rs|kr)\.?"
_QUANTITY = re.compile(
    rf"(?P<sign>[-+]?)(?P<currency>{_CURRENCY})? ?(?P<inner_sign>-?)(?P<low>{_DIGITS})"
    rf"(?: ?(?:-|–|to) ?(?P<high>{_DIGITS}))?(?:[.,:]-)? ?(?P<unit>[^\d]*[23]?)"
)
_YEARS_AND_MONTHS = re.compile(r"(\d+) years? (\d+) months?")
_PROVES_POINT = re.compile(r"-?\d+\.(?:\d\d?|\d{4,})")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,])\d{2,3})*?([.,])\d{3}")
_CURRENCY_CODES = {"€": "eur", "euro": "eur", "£": "gbp", "$": "usd", "us$": "usd", "₹": "inr"}
_MULTIPLES = {"k": 1e3, "mn": 1e6, "mio": 1e6, "million": 1e6, "万": 1e4}
_MULTIPLES |= {"lakh": 1e5, "lac": 1e5, "crore": 1e7, "cr": 1e7}
_MULTIPLES |= {"arab": 1e9, "bn": 1e9, "billion": 1e9, "만": 1e4, "млн": 1e6, "тыс": 1e3}
_MULTIPLES |= {"juta": 1e6, "miliar": 1e9, "triệu": 1e6, "tỷ": 1e9}
_MULTIPLES |= {"млрд": 1e9, "mln": 1e6, "mld": 1e9, "mrd": 1e9, "tys": 1e3, "tsd": 1e3, "萬": 1e4}
# These multipliers depend on the currency: `mil` is a thousand reais, but a million crowns.
_MULTIPLES_IN = {("l", "inr"): 1e5, ("l", "rs"): 1e5, ("mil", "r$"): 1e3, ("mi", "r$"): 1e6}
_MULTIPLES_IN |= {("mil", "kč"): 1e6, ("tis", "kč"): 1e3, ("t", "kr"): 1e3, ("t", "eur"): 1e3}
_HUNDRED_MILLIONS = re.compile(r"(\d+(?:\.\d+)?) ?([億亿억]) ?([\d,]*)[万萬만]?")
_CURRENCY_WORD = r"tl|try|zł|pln|kč|czk|huf|lei|ron|руб|rub|грн|aed|rp|rm|r|円|元|원"
_TOKEN = re.compile(
    r"(\d+(?: \d{3})*(?:[.,]\d+)*)\+? ?((?:sq\.? ?)?(?:(?:m|ft|yd|м)[23](?!\d)|[^\W\d_]+))"
)
_MULTIPLE_OF_CURRENCY = re.compile(
    rf"({'|'.join([*_MULTIPLES, *(short for short, _ in _MULTIPLES_IN)])}|m)"
    rf"({_CURRENCY}|{_CURRENCY_WORD}|euro|рублей|р|đồng|vnd)"
)
# `CA 94103` is an address.
_ROUGHLY = re.compile(
    r"^(?:[Cc]a|(?i:circa|cca|ap+rox\w*?|about|around|env|environ|ok|około|около|ок)|[~≈±约約약])"
    r"\.? ?(?=\W?\d)|(?<=\S) ?(?:\(?(?i:ap+rox[a-z]*|circa|environ)\.?\)?|左右|程度)$"
)
# NFKC turns `3½` into `31⁄2`, with a fraction slash. A plain `1/2` may mean floor 1 of 2.
_FRACTION = re.compile(r"(?<![\d.,/])(?:(\d*) ?(\d)⁄(10|[2-9])|(\d+)[ -]([1-7])/([2348]))(?![\d/])")
SEXAGESIMAL = re.compile(
    r"(?i)([-−NSEW]?) ?(\d{1,3}) ?[°o˚: ] ?([0-5]?\d(?:[.,]\d+)?)(?: ?['′’: ] ?"
    r"""(?:([0-6]?\d(?:[.,]\d+)?) ?["”'′’]{0,2})?)? ?([NSEW]?)"""
)
"""Degrees and minutes, with any seconds."""
_HEADER_UNITS = {
    "sqft": r"sq(?:uare)? ?(?:ft|feet|foot(?:age)?)|\b(?:ft2|sf)\b",
    "sqm": r"sq(?:uare)? ?m(?!i)(?:et(?:er|re)s?|trs?)?|\b(?:qm|kvm|mq)\b|м2|平米|平方米",
    "m2": r"(?<![a-z])m2",
    "sqyd": r"sq(?:uare)? ?y(?:ar)?ds?",
    "acre": r"\bacre(?:s|age)?\b",
    "ha": r"\bhectares?\b| ha$",
}
_CAPITAL_MILLIONS = re.compile(r"(?<=\d)M$")
_LEDGER_NEGATIVE = re.compile(r"\((.+)\)|(.*\d)-")
_TRUTHS = {"true": "1", "false": "0"}  # As pandas and Excel read them.
_UNITS = {
    name: (family, size)
    for family, size, names in [
        ("area", 1.0, "m2 sqm sqmeter sqmetre squaremeter squaremetre kvm qm 平米 平方米"),
        ("area", 0.09290304, "ft2 sqft sf sqfeet squarefeet squarefoot"),
        ("area", 0.83612736, "yd2 sqyd sqyard squareyard"),
        ("area", 4046.8564224, "acre ac"),
        ("area", 10_000.0, "ha hectare"),
        ("length", 1.0, "m meter metre"),
        ("length", 1000.0, "km"),
        ("length", 0.3048, "ft feet"),
        ("length", 1609.344, "mi mile"),
        ("time", 1.0, "year yr"),
        ("time", 1 / 12, "month"),
        ("bedrooms", 1.0, "bhk bedroom bed br bd rk"),
        ("rupees", 1.0, "inr rs"),
        ("rupees", 1e5, "l"),
    ]
    for name in names.split()
}
# Kept apart, because a model remembers whether its column converts them.
_REGIONAL_AREAS = {
    name: ("area", size)
    for size, names in [
        (1.0, "м2 квм mq mp m平方 平方公尺 ตรม"),
        (400 / 121, "坪 평 tsubo pyeong ping"),
        (0.83612736, "gaj gaz yard"),
        (4.0, "ตรว sqwa sqwah"),
        (225 * 0.09290304, "marla"),
        (4500 * 0.09290304, "kanal"),
        (25.29285264, "perch perche"),
        (40.468564224, "cent"),
        (100.0, "are сот сотка соток сотки"),
        (101.17141056, "guntha gunta"),
        (2400 * 0.09290304, "ground"),
        (1000.0, "dunam dönüm"),
        (1600.0, "rai ไร่"),
        (10_000.0, "га"),
    ]
    for name in names.split()
}
_ALL_UNITS = _UNITS | _REGIONAL_AREAS


class Quantity(NamedTuple):
    digits: tuple[str, ...]
    """The number as written, or both ends of a range."""
    factor: float
    unit: str


def split_quantity(text: str) -> Quantity | None:
    """`€700,352.42` gives (('700,352.42',), 1, 'eur'). Text that is no number gives None."""
    text = _ROUGHLY.sub("", text)
    if not text.isascii():
        text = _HUNDRED_MILLIONS.sub(_in_ten_thousands, western_years(text))
    text = _CAPITAL_MILLIONS.sub(" million", text).casefold().replace("−", "-")
    text = _TRUTHS.get(text, text)
    if ledger := _LEDGER_NEGATIVE.fullmatch(text):
        text = "-" + (ledger[1] or ledger[2])
    if lease := _YEARS_AND_MONTHS.fullmatch(text):
        return Quantity((str(12 * int(lease[1]) + int(lease[2])),), 1 / 12, "year")
    text, denominator = _without_fraction(text)
    found = _QUANTITY.fullmatch(text)
    if not found or (found["high"] and denominator > 1):
        return None
    factor = (-1.0 if "-" in (found["sign"], found["inner_sign"]) else 1.0) / denominator
    unit = _unit_name(found["unit"])
    currency = (found["currency"] or "").rstrip(".")
    trailing = _MULTIPLE_OF_CURRENCY.fullmatch(unit)
    if trailing and unit != "kr" and _multiple(*trailing.groups()):
        unit, currency = trailing.groups()
    if multiple := _multiple(unit, currency):
        factor, unit = factor * multiple, ""
    unit = unit or currency
    digits = (re.sub(r"[ '’]|\.$", "", end) for end in (found["low"], found["high"]) if end)
    return Quantity(tuple(digits), factor, _CURRENCY_CODES.get(unit, unit))


def is_loosely_written(text: str) -> bool:
    """Whether the text has a fraction or a word such as `about`."""
    return bool(_ROUGHLY.search(text) or _FRACTION.search(text))


def _without_fraction(text: str) -> tuple[str, int]:
    """`3 1/2 baths` gives ('7 baths', 2). This avoids adding a decimal mark of our own."""
    if found := _FRACTION.search(text):
        whole, above, below = (int(part or 0) for part in found.groups() if part is not None)
        if above < below:
            return f"{text[: found.start()]}{whole * below + above}{text[found.end() :]}", below
    return text, 1


def _multiple(word: str, currency: str) -> float | None:
    if word == "m" and currency:
        return 1e6
    return _MULTIPLES.get(word) or _MULTIPLES_IN.get(
        (word, _CURRENCY_CODES.get(currency, currency))
    )


def _in_ten_thousands(found: re.Match[str]) -> str:
    """`1億2000万` gives `12000万`."""
    count = round(float(found[1]) * 10_000) + int(found[3].replace(",", "") or 0)
    return f"{count}{'만' if found[2] == '억' else '万'}"


def quantities_in(text: str) -> dict[str, str]:
    """`42 m2, 2 rum` gives {'m2': '42', 'rum': '2'}. Text with anything else in it gives none."""
    text = _ROUGHLY.sub("", text).casefold()
    if re.search(r"\w", _TOKEN.sub("", text)):
        return {}
    return {_unit_name(unit): digits for digits, unit in _TOKEN.findall(text)}


def _unit_name(written: str) -> str:
    unit = re.sub(r"[ .^+]", "", written)
    return unit.removesuffix("s") if len(unit) > 2 else unit


def is_money(unit: str) -> bool:
    return bool(re.fullmatch(f"{_CURRENCY}|{_CURRENCY_WORD}", unit))


def decimal_mark(digits: str) -> str | None:
    """Return the decimal mark that the digits prove: '' if none, or None if it is ambiguous."""
    last = max(digits.rfind("."), digits.rfind(","))
    if last < 0:
        return ""
    mark, other = digits[last], ",."[digits[last] == ","]
    if other in digits or not _GROUPED.fullmatch(digits):
        return mark
    return other if digits.count(mark) > 1 else None


def last_mark(digits: str) -> str:
    """Return the only mark in ambiguous digits such as `1,234`."""
    return "," if "," in digits else "."


def marks_shown(cells: Iterable[Any]) -> dict[str | None, str]:
    """An example cell for each decimal mark in use, and under None for an ambiguous one."""
    shown: dict[str | None, str] = {}
    for cell in cells:
        marked = isinstance(cell, str) and ("." in cell or "," in cell)
        if "." in shown and marked and _PROVES_POINT.fullmatch(cell):
            continue
        if marked and (quantity := split_quantity(as_text(cell))):
            shown.setdefault(decimal_mark(quantity.digits[0]), cell)
    shown.pop("", None)
    return shown


def usual_unit(header: str, cells: Iterable[Any]) -> str:
    """The unit of most cells or, where most are bare numbers, the header's unit of area."""
    units: Counter[str] = Counter()
    crores = False
    for cell, count in Counter(cells).items():
        if isinstance(cell, str) and cell.replace(".", "", 1).isdecimal():
            units[""] += count
        elif quantity := split_quantity(as_text(cell)):
            units[quantity.unit] += count
            crores |= quantity.factor == _MULTIPLES["crore"]
    if crores and units["l"]:
        return "inr"  # Beside crores, `85 L` is lakhs.
    return (units.most_common(1)[0][0] if units else "") or split_header(header)[1]


@lru_cache(maxsize=4096)
def split_header(header: str) -> tuple[str, str]:
    """`Living area (sq ft)` gives ('livingarea', 'sqft'). The unit is one of area, or ''."""
    text = " ".join(words(header))
    rate = re.search(r"\bper\b|price", text) or re.search(r"[$€£¥₹] ?/", header)
    for unit, pattern in _HEADER_UNITS.items():
        if re.search(pattern, text) and not rate:
            return re.sub(f"{pattern}| ", "", text), unit
    return text.replace(" ", ""), ""


def is_area(unit: str) -> bool:
    return _ALL_UNITS.get(unit, ("",))[0] == "area"


def read_number(cell: Any, decimal: str = ".", unit: str = "", regional: bool = True) -> float:
    """Parse a cell. A range gives its midpoint, and other text or an unrelated unit gives NaN.

    Args:
        cell: Text or a number.
        decimal: The decimal mark, for a cell that does not show its own.
        unit: The unit to convert to.
        regional: Whether to convert regional units of area, such as the marla and the tsubo.
    """
    if isinstance(cell, int | float | Decimal | np.number):
        return float(cell)
    if isinstance(cell, str) and cell.isascii() and cell.isdigit():
        return float(cell)
    text = as_text(cell)
    if unit == DEGREES and (angle := SEXAGESIMAL.fullmatch(text)):
        before, *parts, after = angle.groups("0")
        size = sum(float(part.replace(",", ".")) / 60**at for at, part in enumerate(parts))
        return -size if set("-−SW").intersection((before + after).upper()) else size
    quantity = split_quantity(text)
    if quantity is None:
        return math.nan
    ends = []
    for digits in quantity.digits:
        # Degrees never reach a thousand, so their only mark is the decimal one.
        mark = decimal_mark(digits) or (last_mark(digits) if unit == DEGREES else decimal)
        try:
            ends.append(float(digits.replace(",."[mark == ","], "").replace(mark, ".")))
        except ValueError:
            return math.nan
    return sum(ends) / len(ends) * quantity.factor * _conversion(quantity.unit, unit, regional)


def _conversion(written: str, wanted: str, regional: bool) -> float:
    if written in ("", wanted) or (not wanted and re.fullmatch(_CURRENCY, written)):
        return 1.0
    if not wanted and _UNITS.get(written, ("",))[0] == "bedrooms":
        return 1.0
    if wanted == DEGREES:
        return {"n": 1.0, "e": 1.0, "s": -1.0, "w": -1.0}.get(written.lstrip(DEGREES), math.nan)
    units = _ALL_UNITS if regional else _UNITS
    if written in units and wanted in units and units[written][0] == units[wanted][0]:
        return units[written][1] / units[wanted][1]
    # An older model may have taken a multiple, such as `tkr`, for its column's unit.
    one = split_quantity(f"1 {wanted}")
    return 1 / one.factor if one and one.unit == written else math.nan


def plain_numbers(cells: pd.Series) -> np.ndarray | None:
    """Return the values of a column that is numeric or casts directly to float, or else None."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(float, na_value=np.nan)
    if isinstance(cells.dtype, pd.StringDtype):
        texts = pa.array(cells)
        # Arrow is slow to fail on a long column, so try a few cells first.
        with suppress(ValueError):
            _cast(texts[:20])
            return _cast(texts)
    return None


def _cast(texts: pa.Array) -> np.ndarray:
    filled = pc.if_else(pc.equal(texts, ""), None, texts)
    return filled.cast(pa.float64()).to_numpy(zero_copy_only=False)


def read_numbers(
    cells: pd.Series, decimal: str = ".", unit: str = "", regional: bool = True
) -> np.ndarray:
    """`read_number` for a whole column."""
    read = partial(read_number, decimal=decimal, unit=unit, regional=regional)
    if pd.api.types.is_numeric_dtype(cells.dtype):
        values = cells.to_numpy(float)
    elif decimal == "." and len(cells) > _MANY_CELLS and (cast := plain_numbers(cells)) is not None:
        values = cast
    elif isinstance(cells.dtype, pd.StringDtype) and len(cells) > _MANY_CELLS:
        # Bare numbers, which most cells are, need not pass through Python.
        bare = cells.str.fullmatch(rf"-?[0-9]+(?:[{decimal}][0-9]+)?", na=False).to_numpy(bool)
        texts = cells[bare].str.replace(",", ".") if decimal == "," else cells[bare]
        values = np.empty(len(cells))
        values[bare], values[~bare] = (
            _cast(pa.array(texts)),
            map_distinct(cells[~bare], read, float),
        )
    else:
        values = map_distinct(cells, read, float)
    return np.where(abs(values) < _LARGEST, values, np.nan)
