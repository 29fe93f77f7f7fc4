"""Finding the column or columns that say when each house was sold."""

import numpy as np
import pandas as pd

from hpnet.data.headers import suggests
from hpnet.data.schema import Column, sale_days
from hpnet.data.survey import Survey
from hpnet.errors import HpnetError, listing, require
from hpnet.tables.cells import as_text, unread_cells, words
from hpnet.tables.dates import ISO, has_fractional_years, infer_date_format, read_dates, to_day
from hpnet.tables.numbers import read_numbers

_PARTS = {"year": (1900, 2100), "month": (1, 12), "day": (1, 31)}


def find_sale_date(survey: Survey, undecided: list[str]) -> list[str]:
    """Return the date column, or the columns of its parts from the year down, or an empty list."""
    names = [name for name in undecided if not suggests(name, "other event")]
    # Every sale has a sale date, so a mostly empty column dates some other event.
    fewest = {name: 0.1 if suggests(name, "sale") else 0.5 for name in names}
    names = [name for name in names if survey.filled(name) >= fewest[name] or not survey.current]
    dates = [name for name in names if _holds_dates(survey, name)]
    joined = {name for join in survey.origin.joins for name in join["columns"]}
    for preferred in (
        lambda name: name not in joined,
        lambda name: survey.filled(name) >= 0.5 or not survey.current,
        lambda name: suggests(name, "sale"),
        lambda name: suggests(name, "date"),
    ):
        dates = list(filter(preferred, dates)) or dates
    require(
        len(dates) < 2,
        f"Columns {listing(dates)} all hold dates. Name the sale date with --data.date.",
    )
    parts = _named_parts(survey, names)
    if survey.current:
        parts = max(
            parts, _month_and_day(survey, dates, names), _unnamed_parts(survey, names), key=len
        )
    # Use a column of months or years alone only if no other columns make the date more exact.
    return parts if len(parts) > 1 and set(dates) <= set(parts) else dates or parts


def _holds_dates(survey: Survey, name: str) -> bool:
    if survey.written_date_format(name):
        return True
    if not len(survey.texts[name]):
        return False
    if survey.current and _numbers_are_dates(survey, name):
        return True
    if not suggests(name, "date"):
        return False
    if "date" in words(name) and suggests(name, "sale"):
        return True  # Claim it, so that unreadable cells raise an error.
    if date_format := survey.options.date_format:
        return bool(np.isfinite(read_dates(survey.sample[name], date_format)).any())
    return bool(infer_date_format(survey.table[name]))


def numeric_date_format(survey: Survey, name: str) -> str | None:
    """Return the date format of whole numbers such as 202104 or 1090406, if nearly all fit one."""
    values = survey.whole_numbers(name)
    if (
        values is None
        or len(np.unique(values)) < 6
        or np.median(values) < 1e5
        or suggests(name, "code")
    ):
        return None
    # Any ten digits are a valid Unix time, so require whole half hours or a header about time.
    timed = suggests(name, "date") or {"sold", "at", "timestamp"}.intersection(words(name))
    hours = timed or not (values % 1800).any()
    formats = ["%Y%m%d", "%Y%m"] + ["minguo"] * bool(values.max() > 1e6) + ["epoch"] * bool(hours)
    some = pd.Series(survey.texts[name][:300], dtype=object)
    for date_format in formats:
        days = read_dates(some, date_format)
        days = days[days < to_day("today") + 366]
        months = np.unique(days.astype("datetime64[D]").astype("datetime64[M]").astype(int) % 12)
        if len(days) >= 0.97 * len(some) and len(months) >= 3:
            return date_format
    return None


def _numbers_are_dates(survey: Survey, name: str) -> bool:
    other = suggests(name, "identifier") or suggests(name, "parcel") or suggests(name, "money")
    return not other and bool(numeric_date_format(survey, name))


def _within(survey: Survey, name: str, low: int, high: int) -> bool:
    values = read_numbers(survey.sample[name])
    return bool(np.mean((values >= low) & (values <= high)) > 0.8)


def _named_parts(survey: Survey, names: list[str]) -> list[str]:
    """Find the year of sale by its header, with any columns for its month and day or quarter."""

    def find(part: str, low: int, high: int) -> list[str]:
        for name in names:
            bare = len(set(words(name)) - {"date"}) == 1
            if suggests(name, part) and (suggests(name, "sale") or bare):
                unread = np.isnan(read_numbers(survey.sample[name])).all() and survey.filled(name)
                if (part in ("month", "quarter") and unread) or _within(survey, name, low, high):
                    return [name]
        return []

    parts: list[str] = []
    for part, limits in _PARTS.items():
        names = [name for name in names if name not in parts]
        if not (found := find(part, *limits)):
            break
        parts += found
    if len(parts) == 1 and survey.current:
        parts += [
            name for name in find("quarter", 1, 4) if survey.share(name, r"\D*[1-4]\D*") > 0.8
        ]
    # A lone `year` may as well be the year of building.
    return parts if len(parts) > 1 or any(suggests(name, "sale") for name in parts) else []


def _counts_to(survey: Survey, name: str | None, most: int) -> bool:
    """Whether the cells spread over 1 to `most` as months or days do, unlike floors or rooms."""
    short = name and all(len(text) <= 4 for text in survey.texts[name][:5])
    values = survey.whole_numbers(name) if name and short else None
    if values is None or values.min() < 1 or not 0.85 * most <= values.max() <= most:
        return False
    return bool(0.35 * most < np.median(values) < 0.7 * most)


def _month_and_day(survey: Survey, dates: list[str], names: list[str]) -> list[str]:
    """Find a column of months such as 202104, and a column of days that completes it."""
    if not dates or survey.share(dates[0], r"\d{4}\D?\d\d?\D?") < 0.9:
        return []
    named = [n for n in names if suggests(n, "day") and _within(survey, n, *_PARTS["day"])]
    beside = [n for n in names if n == survey.neighbour(dates[0], 1) and _counts_to(survey, n, 31)]
    return [dates[0], (beside + named)[0]] if beside + named else []


def _unnamed_parts(survey: Survey, names: list[str]) -> list[str]:
    """Find adjacent year, month and day columns by their values, whatever their headers."""
    for month in names:
        if _counts_to(survey, month, 12):
            for step in (1, -1):
                year, day = survey.neighbour(month, -step), survey.neighbour(month, step)
                free = year in names and day in names and _counts_to(survey, day, 31)
                if year and day and free and _within(survey, year, *_PARTS["year"]):
                    return [year, month, day]
    return []


def settle_date_formats(survey: Survey, columns: list[Column]) -> None:
    """Set the date columns' formats, or raise if over a tenth of the cells are not dates."""
    require(len(columns) <= 3, "--data.date takes one column, or [year, month, day].")
    if not columns:
        return
    table, first = survey.table, columns[0]
    if len(columns) == 1 or (len(columns) == 2 and not _within(survey, first.name, 0, 2100)):
        first.date_format = (
            survey.options.date_format or infer_date_format(table[first.name]) or ISO
        )
    elif suggests(columns[1].name, "quarter"):
        columns[1].date_format = "quarter"
    fractional = first.date_format == "year" and has_fractional_years(survey.texts[first.name])
    first.periods = survey.current and not fractional
    days = sale_days(columns, table)
    unread = np.flatnonzero(unread_cells(table[columns[-1].name], days))
    if len(unread) > 0.1 * (len(unread) + np.isfinite(days).sum()):
        cells = (repr(as_text(table[column.name].iloc[unread[0]])) for column in columns)
        raise HpnetError(
            f"Column {listing(repr(column.name) for column in columns)} should hold sale dates, "
            f"but row {survey.origin.row_labels(table.index[unread[:1]])[0]} has {listing(cells)}. "
            "Give --data.date_format, another --data.date or [year, month], or --data.date none."
        )
