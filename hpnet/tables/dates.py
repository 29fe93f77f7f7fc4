"""Dates as days since 1970. One format, and so one order of day and month, serves a column."""

import re
from typing import Any

import numpy as np
import pandas as pd

from hpnet.errors import HpnetError, require
from hpnet.tables.cells import as_text

DAYS_IN_YEAR = 365.25
DAYS_IN_MONTH = DAYS_IN_YEAR / 12
ISO = "%Y-%m-%d"
_TIME_OF_DAY = re.compile(r"(?:T\d{6}|[T ,]+\d{1,2}:\d\d).*")
_SEPARATORS = re.compile(r"(?:[-/., 年月日]|(?<=\d)(?:st|nd|rd|th)\b)+")
# These cannot be mistaken for another, so they are accepted in any column.
_PLAIN = [ISO, "%Y%m%d", "%Y-%m", "%m-%Y", "%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y"]
_PLAIN += ["%b-%Y", "%B-%Y", "%d-%b-%y"]
_ORDERED = ["%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d"]
_NUMERIC = ["%y%m%d", "%d%m%y", "%Y%m", "%d%m%Y", "%m%d%Y", "year", "excel"]
_WIDTHS = {"%Y%m%d": 8, "%d%m%Y": 8, "%m%d%Y": 8, "%y%m%d": 6, "%d%m%y": 6, "%Y%m": 6}
_EARLIEST, _LATEST = -70 * DAYS_IN_YEAR, 130 * DAYS_IN_YEAR


def to_day(date: Any) -> float:
    return float(np.datetime64(date, "D").astype(int))


def to_dates(days: Any) -> np.ndarray:
    """Days as `YYYY-MM-DD` text, with '' for a missing one."""
    days = np.asarray(days, dtype=float)
    text = np.nan_to_num(days).astype("datetime64[D]").astype(str)
    return np.where(np.isnan(days), "", text)


def read_dates(cells: pd.Series, date_format: str) -> np.ndarray:
    """Days since 1970, with NaN where a cell is no date."""
    if cells.dtype.kind == "M":
        days = pd.DatetimeIndex(cells).tz_localize(None).to_numpy().astype("datetime64[D]")
        return np.where(np.isnat(days), np.nan, days.astype(float))
    codes, texts = _distinct(cells)
    return np.append(_parse_any(texts, [date_format, *_PLAIN]), np.nan)[codes]


def infer_date_format(cells: pd.Series, flag: str = "--data.date_format") -> str | None:
    """The format that reads the column, None if it holds no dates, or an error if two might."""
    if cells.dtype.kind == "M":
        return ISO
    codes, texts = _distinct(cells)
    counts = np.bincount(codes[codes >= 0], minlength=len(texts)) * (texts != "")
    plain = _parse_any(texts, _PLAIN)
    rest = np.isnan(plain) & (counts > 0)
    readings = _past_readings(texts[rest])
    gained = {form: counts[rest][~np.isnan(days)].sum() for form, days in readings.items()}
    best = max(gained, key=lambda form: gained[form], default=ISO)
    if counts[~rest].sum() + gained.get(best, 0) <= 0.9 * counts.sum():
        # Dates in both orders are still dates, and must not pass for something else.
        either = _parse_any(texts[rest], _ORDERED)
        if counts[~rest].sum() + counts[rest][~np.isnan(either)].sum() <= 0.9 * counts.sum():
            return None
    if not gained.get(best):
        usual = texts[[np.argmax(counts * ~rest)]]
        return next((form for form in _PLAIN if np.isfinite(_parse(usual, form))), ISO)
    for rival, days in readings.items():
        differs = ~np.isnan(days) & (days != readings[best])
        mixed = rival == swap_order(best) and np.isnan(readings[best][differs]).any()
        if differs.any() and (mixed or gained[rival] == gained[best]):
            raise HpnetError(
                f"Column {cells.name!r} has dates such as {texts[rest][differs][0]!r}, and the "
                f"column does not settle whether they are {best} or {rival}. "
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
    read = np.isfinite(_parse_any(texts, [date_format, *_PLAIN, *_ORDERED]))
    return bool(read[filled].sum() > len(filled) / 2)


def _past_readings(texts: np.ndarray) -> dict[str, np.ndarray]:
    """Each format's days. Two-digit years leave the order open, but no sale is in the future."""
    soon = to_day("today") + DAYS_IN_YEAR
    readings = {form: _parse(texts, form) for form in _ORDERED + _NUMERIC if len(texts)}
    return {form: np.where(days < soon, days, np.nan) for form, days in readings.items()}


def _half_converted(converted: np.ndarray, written: np.ndarray) -> bool:
    """Whether the true dates all fall on days 1 to 12, and those left as text all fall later."""
    early, late = (pd.to_datetime(d[~np.isnan(d)], unit="D").day for d in (converted, written))
    return len(early) >= 5 and early.max() <= 12 < late.min()


def swap_order(date_format: str) -> str:
    """The same format with day and month exchanged."""
    return re.sub(r"%d(\W?)%m|%m(\W?)%d", lambda m: m[0][-2:] + m[0][2:-2] + m[0][:2], date_format)


def _distinct(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's code, and the distinct dates without their time of day."""
    codes, distinct = pd.factorize(cells)
    texts = [_TIME_OF_DAY.sub("", as_text(cell)) for cell in distinct.tolist()]
    recoded, days = pd.factorize(np.array(texts, dtype=object))
    return np.append(recoded, -1)[codes], np.asarray(days, dtype=object)


def _parse_any(texts: np.ndarray, formats: list[str]) -> np.ndarray:
    days = np.full(len(texts), np.nan)
    for date_format in formats:
        if (unread := np.isnan(days) & (texts != "")).any():
            days[unread] = _parse(texts[unread], date_format)
    return days


def _parse(texts: np.ndarray, date_format: str) -> np.ndarray:
    if date_format in ("year", "excel"):
        numbers = pd.to_numeric([t.replace(",", ".") for t in texts], errors="coerce")
        if date_format == "year":
            days = np.round((numbers - 1970) * DAYS_IN_YEAR + 0.01)
        else:
            days = np.where(numbers > 20_000, np.floor(numbers) - 25_569, np.nan)
    else:
        pattern = _SEPARATORS.sub("-", re.split(r"[T ]%[HI]", date_format)[0]).strip("-")
        cleaned = [_SEPARATORS.sub("-", text.removesuffix(".0")).strip("-") for text in texts]
        if width := _WIDTHS.get(pattern):
            # Spreadsheets drop a leading zero, and strptime would accept too few digits.
            cleaned = [t.zfill(width) if 0 <= width - len(t) <= 1 else "" for t in cleaned]
        try:
            parsed = pd.to_datetime(cleaned, format=pattern, errors="coerce")
        except (ValueError, re.error) as error:
            raise HpnetError(f"{date_format!r} is not a date format: {error}") from error
        days = np.where(parsed.isna(), np.nan, parsed.to_numpy("datetime64[D]").astype(float))
    return np.where((days > _EARLIEST) & (days < _LATEST), days, np.nan)
