"""Dates as days since 1970. One format, and so one order of day and month, serves a column."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from hpnet.errors import HpnetError, require
from hpnet.tables import calendars
from hpnet.tables.cells import as_text, map_distinct

DAYS_IN_YEAR = 365.25
DAYS_IN_MONTH = DAYS_IN_YEAR / 12
ISO = "%Y-%m-%d"
# The year can follow the time, as in `Sat Feb 05 00:00:00 EDT 2022`.
_TIME_OF_DAY = re.compile(
    r"^\d\d?:\d\d[:\d]*(?: ?[AP]M)?,? |(?:T\d{6}|[T ,]+\d{1,2}:\d\d).*?( (?:19|20)\d\d)?$"
)
_TIME_FORMAT = re.compile(r"^%[HI]\S*(?: ?%p)?,? |[T ]%[HIXT].*?( %Y)?$")
_ISO_TIME = r"^(\d{4}[-/]\d\d[-/]\d\d)[T ]\d\d:.*", r"\1"
_WORDS_AROUND = re.compile(r"^\D+(?=\d+-\d+-\d)|(?<=-\d{4})\D+$")
_SEPARATORS = re.compile(r"(?:[-/., 年月日년월일]|(?<=\d)(?:st|nd|rd|th)\b)+")
# These cannot be mistaken for another, so they are accepted in any column.
_UNAMBIGUOUS = [ISO, "%Y%m%d", "%Y-%m", "%m-%Y", "%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y"]
_UNAMBIGUOUS += ["%b-%Y", "%B-%Y", "%d-%b-%y", "quarter", "words:en"]
_ORDERED = ["%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d"]
_NUMERIC = ["%y%m%d", "%d%m%y", "%Y%m", "%d%m%Y", "%m%d%Y", "year", "excel", "epoch"]
_WIDTHS = {"%Y%m%d": 8, "%d%m%Y": 8, "%m%d%Y": 8, "%y%m%d": 6, "%d%m%y": 6, "%Y%m": 6}
_REWRITTEN = {"quarter": calendars.from_quarter, "minguo": calendars.from_minguo}
_YEAR_DOT_MONTH = "year.month"
_DOTTED_MONTH = re.compile(r"\d{4}[.,](0[1-9]|1[012]|[1-9])")
MONTH_AND_SHORT_YEAR = re.compile(r"(?i)(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[- ]\d\d")
_HALF_A_QUARTER = 45
_EARLIEST, _LATEST = -70 * DAYS_IN_YEAR, 130 * DAYS_IN_YEAR


def to_day(date: Any) -> float:
    return float(np.datetime64(date, "D").astype(int))


def to_dates(days: Any) -> np.ndarray:
    """Days as `YYYY-MM-DD` text, with '' for a missing one."""
    days = np.asarray(days, dtype=float)
    text = np.nan_to_num(days).astype("datetime64[D]").astype(str)
    return np.where(np.isnan(days), "", text)


def read_dates(cells: pd.Series, date_format: str, periods: bool = True) -> np.ndarray:
    """Days since 1970, with NaN where a cell is no date.

    Args:
        cells: The column.
        date_format: The format to try first, before the unambiguous ones.
        periods: Whether to read years and quarters as their midpoints, and `2022.1` as October
            where other cells look like `2022.01`.
    """
    if cells.dtype.kind == "M":
        days = (
            pd.DatetimeIndex(pd.to_datetime(cells))
            .tz_localize(None)
            .to_numpy()
            .astype("datetime64[D]")
        )
        return np.where(np.isnat(days), np.nan, days.astype(float))
    codes, texts = _distinct(cells)
    days = _parse_any(texts, [date_format, *_UNAMBIGUOUS])
    return np.append(_adjust_periods(days, texts, date_format) if periods else days, np.nan)[codes]


def _adjust_periods(days: np.ndarray, texts: np.ndarray, date_format: str) -> np.ndarray:
    """Move years and quarters to their midpoints, and `2022.1` to October where that is meant."""
    if date_format in ("year", "%Y") and not has_fractional_years(texts):
        middles = _parse_pattern([f"{text.removesuffix('.0')}-7-1" for text in texts], ISO)
        days = np.where(np.isnan(days + middles), days, middles)
    dates = days.astype("datetime64[D]")
    starts = np.flatnonzero(dates == dates.astype("datetime64[3M]"))
    days[[at for at in starts if calendars.from_quarter(texts[at])]] += _HALF_A_QUARTER
    tenths = [at for at in starts if re.fullmatch(r"\d{4}[.,]1", texts[at])]
    if tenths and _has_padded_months(texts, date_format == _YEAR_DOT_MONTH):
        days[tenths] = _parse_pattern(texts[tenths] + "0", "%Y-%m")
    return days


def has_fractional_years(texts: Iterable[str]) -> bool:
    """Whether any cell is like `2013.25`. If so, `2013` means the start of the year."""
    return any(re.fullmatch(r"\d{4}[.,]0*[1-9]\d*", text) for text in texts)


def _has_padded_months(texts: np.ndarray, expected: bool = False) -> bool:
    """Whether months are like `2022.01`, so that October loses its zero if saved as a number."""
    months = {found[1] for text in texts if (found := _DOTTED_MONTH.fullmatch(text))}
    padded = expected or any(month[0] == "0" for month in months)
    return padded and not months.intersection("23456789")


def infer_date_format(cells: pd.Series, flag: str = "--data.date_format") -> str | None:
    """Return the column's date format, or None if it holds no dates. Raise if two formats fit."""
    if cells.dtype.kind == "M":
        return ISO
    codes, texts = _distinct(cells)
    counts = np.bincount(codes[codes >= 0], minlength=len(texts)) * (texts != "")
    plain = _parse_any(texts, _UNAMBIGUOUS)
    rest = np.isnan(plain) & (counts > 0)
    readings = _readings_by_format(texts[rest])
    gained = {form: counts[rest][~np.isnan(days)].sum() for form, days in readings.items()}
    best = max(gained, key=lambda form: gained[form], default=ISO)
    if counts[~rest].sum() + gained.get(best, 0) <= 0.9 * counts.sum():
        # A mixture of day-first and month-first cells is still a column of dates.
        either = _parse_any(texts[rest], _ORDERED)
        if counts[~rest].sum() + counts[rest][~np.isnan(either)].sum() <= 0.9 * counts.sum():
            return None
    if not gained.get(best):
        usual = texts[[np.argmax(counts * ~rest)]]
        if _DOTTED_MONTH.fullmatch(usual[0]) and _has_padded_months(texts):
            return _YEAR_DOT_MONTH
        return next((form for form in _UNAMBIGUOUS if np.isfinite(_parse(usual, form))), ISO)
    for alternative, days in readings.items():
        differs = ~np.isnan(days) & (days != readings[best])
        mixed = alternative == swap_order(best) and np.isnan(readings[best][differs]).any()
        if differs.any() and (mixed or gained[alternative] == gained[best]):
            raise HpnetError(
                f"Column {cells.name!r} has dates such as {texts[rest][differs][0]!r}, and the "
                f"column does not settle whether they are {best} or {alternative}. "
                f"Say which, as in {flag} {best}"
            )
    require(
        best not in _ORDERED or not _half_converted(plain, readings[best]),
        f"In column {cells.name!r}, a spreadsheet seems to have swapped day and month wherever it "
        f"could, and left the rest, such as {texts[rest][0]!r}, as text. Export the dates again, "
        f"or accept them as they are with {flag} {best}",
    )
    return best


def holds_dates(cells: pd.Series, date_format: str = ISO) -> bool:
    """Whether most filled cells are dates, written in `date_format` or in any usual way."""
    codes, texts = _distinct(cells)
    filled = codes[np.append(texts, "")[codes] != ""]
    worded = [form for form in _possible_formats(texts) if form.startswith(("words", "%b"))]
    read = np.isfinite(_parse_any(texts, [date_format, *_UNAMBIGUOUS, *_ORDERED, *worded[:1]]))
    return bool(read[filled].sum() > len(filled) / 2)


def _readings_by_format(texts: np.ndarray) -> dict[str, np.ndarray]:
    """Parse with each possible format. Future dates are dropped, which settles two-digit years."""
    soon = to_day("today") + DAYS_IN_YEAR
    readings = {form: _parse(texts, form) for form in _possible_formats(texts)}
    return {form: np.where(days < soon, days, np.nan) for form, days in readings.items()}


def _possible_formats(texts: np.ndarray) -> list[str]:
    """Return the formats to try on the dates that no unambiguous format reads."""
    some = texts[:: len(texts) // 500 + 1]
    formats = _ORDERED + _NUMERIC if len(texts) else []
    if any(re.match(r"[01]\d\d(?:\d{4}$|\D)", text) for text in some):
        formats = [*formats, "minguo"]
    ends = {text[-2:] for text in texts if MONTH_AND_SHORT_YEAR.fullmatch(text)}
    if ends and not {"10", "20", "30"} <= ends:  # Those would be days of the month.
        formats = [*formats, "%b-%y"]
    if any(calendars.from_buddhist(text) != text for text in some):
        formats = [*formats, "buddhist"]
    if len(worded := list(filter(calendars.has_year_and_word, some))) > len(some) / 2:
        formats = [*formats, *(f"words:{name}" for name in calendars.best_languages(worded))]
    return formats


def _half_converted(converted: np.ndarray, written: np.ndarray) -> bool:
    """Detect a spreadsheet's swap: its dates all have days 1 to 12, and the text later days."""
    early, late = (pd.to_datetime(d[~np.isnan(d)], unit="D").day for d in (converted, written))
    return len(early) >= 5 and early.max() <= 12 < late.min()


def swap_order(date_format: str) -> str:
    """The same format with day and month exchanged."""
    return re.sub(r"%d(\W?)%m|%m(\W?)%d", lambda m: m[0][-2:] + m[0][2:-2] + m[0][:2], date_format)


def date_text(cell: Any) -> str:
    """The cell without its time of day, and with any era's year as a Western one."""
    return calendars.western_years(_TIME_OF_DAY.sub(r"\1", as_text(cell)))


def _distinct(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's code, and the distinct dates without their time of day."""
    if len(cells) == 1:  # For one house, finding the distinct cells would be the cost.
        return np.zeros(1, dtype=int), map_distinct(cells, date_text)
    codes, distinct = pd.factorize(cells)
    if isinstance(cells.dtype, pd.StringDtype) and len(distinct) > 20_000:
        # Timestamps are nearly all distinct, and too many to pass through Python one by one.
        codes, distinct = pd.factorize(cells.str.replace(*_ISO_TIME, regex=True))
    texts = [date_text(cell) for cell in distinct.tolist()]
    recoded, days = pd.factorize(np.array(texts, dtype=object))
    return np.append(recoded, -1)[codes], np.asarray(days, dtype=object)


def _parse_any(texts: np.ndarray, formats: list[str]) -> np.ndarray:
    days = np.full(len(texts), np.nan)
    for date_format in formats:
        if (unread := np.isnan(days) & (texts != "")).any():
            days[unread] = _parse(texts[unread], date_format)
    return days


def _parse(texts: np.ndarray, date_format: str) -> np.ndarray:
    name, _, language = date_format.partition(":")
    if date_format in ("year", "excel", "epoch"):
        days = _parse_counts(texts, date_format)
    elif date_format in _REWRITTEN:
        days = _parse_pattern(list(map(_REWRITTEN[date_format], texts)), ISO)
    elif date_format == _YEAR_DOT_MONTH:
        days = _parse_pattern(texts, "%Y-%m")
    elif date_format == "buddhist":
        western = np.array(list(map(calendars.from_buddhist, texts)), dtype=object)
        days = _parse_any(np.where(western == texts, "", western), ["%d-%m-%Y", ISO])
    elif name == "words":
        days = _parse_pattern([calendars.from_words(t, language or "en") for t in texts], ISO)
    else:
        days = _parse_pattern(texts, date_format)
    return np.where((days > _EARLIEST) & (days < _LATEST), days, np.nan)


def _parse_counts(texts: np.ndarray, date_format: str) -> np.ndarray:
    numbers = pd.to_numeric([t.replace(",", ".").rstrip("年년") for t in texts], errors="coerce")
    if date_format == "year":
        return np.round((numbers - 1970) * DAYS_IN_YEAR + 0.01)
    if date_format == "excel":
        return np.where(numbers > 20_000, np.floor(numbers) - 25_569, np.nan)
    # The unit is seconds, milliseconds or finer, and only one of them gives a recent date.
    counts = np.where(numbers >= 1e8, numbers, np.nan)
    return np.floor(counts / 1000 ** np.floor(np.log10(counts / 1e8) / 3) / 86_400)


def _parse_pattern(texts: Iterable[str], date_format: str) -> np.ndarray:
    pattern = _SEPARATORS.sub("-", _TIME_FORMAT.sub(r"\1", date_format)).strip("-")
    require(
        re.search("%[YyG]", pattern),
        f"{date_format!r} is not a date format with a year, such as %d/%m/%Y.",
    )
    cleaned = [_SEPARATORS.sub("-", text.removesuffix(".0")).strip("-") for text in texts]
    if re.fullmatch("(?:%[dmyY]-?){3}", pattern):
        cleaned = [_WORDS_AROUND.sub("", text) for text in cleaned]
    if width := _WIDTHS.get(pattern):
        # Spreadsheets drop a leading zero, and strptime would accept too few digits.
        cleaned = [t.zfill(width) if 0 <= width - len(t) <= 1 else "" for t in cleaned]
    try:
        parsed = pd.to_datetime(np.array(cleaned, dtype=object), format=pattern, errors="coerce")
    except (ValueError, re.error) as error:
        raise HpnetError(f"{date_format!r} is not a date format: {error}") from error
    return (parsed.to_numpy("datetime64[D]") - np.datetime64(0, "D")) / np.timedelta64(1, "D")
