"""Fitting a model again at several past dates, and scoring the sales that followed each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hpnet.data.headers import suggests
from hpnet.data.inputs import read_sales
from hpnet.data.options import DataOptions, InputOptions
from hpnet.data.periods import sales_end, stray_dates
from hpnet.data.roles import infer_sale_date
from hpnet.data.schema import sale_days
from hpnet.errors import HpnetError, naming, require
from hpnet.evaluation.groups import bands, groups_of
from hpnet.evaluation.performance import differing_areas, performance, performance_by
from hpnet.features.dataset import Dataset, load_dataset
from hpnet.tables.cells import as_text, find_column, map_distinct
from hpnet.tables.dates import ISO, to_dates, to_day
from hpnet.tables.origin import origin_of
from hpnet.valuation.scoring import NewSales, value_new_sales
from hpnet.valuation.terms import Terms
from hpnet.valuation.valuer import Valuer
from hpnet.valuation.warnings import GRADES

_USUAL_ORIGINS = 6
_MOST_ORIGINS = 60
_SQUARES_ACROSS = 5


@dataclass
class Backtest:
    """The results of fitting at several past dates, or origins."""

    title: str
    model: str
    coverage: float
    sales: pd.DataFrame
    """A row for each sale and origin, with `origin`, `months_ahead` and `area`."""
    origins: pd.DataFrame
    """For each origin: its model's `identifier` and `training_sales`, and its performance."""
    notes: list[str]
    """Sentences on the joins, the filters and the choice of areas."""
    folder: Path | None = None
    """The run folder, if one was written."""

    @cached_property
    def overall(self) -> dict[str, Any]:
        """The error, level, coverage, hit rate and FSDs over all origins."""
        return performance(self.sales)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The performance by months ahead, area, price tier, confidence and fifth of FSD."""
        sales = self.sales
        # Tiers are drawn within each origin, or a rising market would sort them by date.
        place = sales.groupby("origin")["estimate"].rank(pct=True).to_numpy()
        tiers = zip(("cheapest", "second", "middle", "fourth", "dearest"), range(1, 6), strict=True)
        groups = {
            "months_ahead": groups_of(sales["months_ahead"].to_numpy().astype(str)),
            "area": groups_of(sales["area"].to_numpy(object)),
            "price_tier": [(f"{name} fifth", np.ceil(5 * place) == at) for name, at in tiers],
            "confidence": [
                (grade, (sales["confidence"] == grade).to_numpy()) for grade in GRADES[::-1]
            ],
            "fsd": bands(sales["fsd"].to_numpy()),
        }
        return {name: performance_by(sales, parts) for name, parts in groups.items()}

    @cached_property
    def differing_areas(self) -> pd.DataFrame:
        """The areas whose level differs from the rest by more than chance."""
        # A sale that follows several origins counts once, with its newest model.
        sales = self.sales.sort_values("origin").drop_duplicates("row", keep="last")
        errors = np.log(sales["ratio"])
        errors -= errors.groupby([sales["origin"], sales["months_ahead"]]).transform("median")
        placed = (sales["area"] != "").to_numpy()
        return differing_areas(errors.to_numpy()[placed], sales["area"].to_numpy(object)[placed])

    @property
    def metrics(self) -> dict[str, Any]:
        """The content of backtest.json."""
        tables = {"origins": self.origins, "differing_areas": self.differing_areas}
        tables |= {f"by_{name}": table for name, table in self.tables.items()}
        records = {name: table.to_dict("records") for name, table in tables.items()}
        return self.overall | {"model": self.model} | records


@dataclass
class Schedule:
    """When a backtest fits, and how far ahead it scores."""

    origins: int | Sequence[str] | None = None
    months: int = 6

    def __post_init__(self) -> None:
        given = _USUAL_ORIGINS if self.origins is None else self.origins
        count = given if isinstance(given, int) else len(given)
        require(1 <= count <= _MOST_ORIGINS, f"--origins takes 1 to {_MOST_ORIGINS}, not {count}.")
        require(1 <= self.months <= 36, f"--months must be from 1 to 36, not {self.months}.")

    def dates(self, days: np.ndarray) -> list[pd.Timestamp]:
        """The given dates, or firsts of months spread over the newer half of the period."""
        if not isinstance(self.origins, int | None):
            try:
                return sorted(
                    {pd.Timestamp(pd.to_datetime(str(each), format=ISO)) for each in self.origins}
                )
            except ValueError as error:
                raise HpnetError(
                    f"Write --origins as a count or as YYYY-MM-DD dates: {self.origins}"
                ) from error
        first, last = (
            pd.Timestamp(day, unit="D").to_period("M")
            for day in (np.nanquantile(days, 0.01), sales_end(days))
        )
        room = ((last - first).n + 1) // 2
        require(room >= 1, "The sales span a single month, so no later month is left to score.")
        count = self.origins or min(_USUAL_ORIGINS, room)
        require(
            room >= count,
            f"The sales span too few months for {count} origins. Give --origins {room} or fewer.",
        )
        step = min(self.months, room // count)
        return [(last + 1 - step * back).start_time for back in range(count, 0, -1)]


def run_backtest(
    options: DataOptions,
    table: pd.DataFrame | None,
    schedule: Schedule,
    fit: Callable[[Dataset], Valuer],
    terms: Terms,
    area: str | None,
    tell: Callable[[str], None],
) -> Backtest:
    """Fit on the sales before each origin, and value those of the months from it.

    Args:
        options: The sales, and how to read them.
        table: A data frame to take in the files' place.
        schedule: The origins and the horizon.
        fit: Trains a model on a data set, and gives the valuer that would be saved.
        terms: The ranges' coverage, and whether to forecast.
        area: The column that names areas. Inferred unless given.
        tell: Receives a line of progress after each origin.
    """
    require(options.path or table is not None, "Name the sales file with --data.path FILE.")
    require(options.target, "Name the price column with --data.target COLUMN.")
    table = read_sales(options, table)
    origin = origin_of(table)
    if area:
        find_column(area, table.columns, "--area")
    days = sale_days(infer_sale_date(table, options), table)
    require(
        np.isfinite(days).any(), "A backtest needs sale dates. Name their column with --data.date."
    )
    days[stray_dates(days)] = np.nan
    reading = InputOptions(**{name: getattr(options, name) for name in ("decimal", "date_format")})
    periods = [
        (start, start + pd.DateOffset(months=schedule.months)) for start in schedule.dates(days)
    ]
    for start, end in periods:
        require(
            (days < to_day(start)).any()
            and ((days >= to_day(start)) & (days < to_day(end))).sum() >= 2,
            f"The origin {start:%Y-%m-%d} needs sales before and after it. "
            f"They run from {' to '.join(to_dates([np.nanmin(days), np.nanmax(days)]))}.",
        )
    parts, summaries, areas = [], [], None
    # The newest model goes first, since it knows best which column names the areas.
    for start, end in reversed(periods):
        with naming(f"Origin {start:%Y-%m-%d}"):
            # Even the columns' roles are inferred from the earlier sales alone.
            valuer = fit(load_dataset(options, table[days < to_day(start)]))
            later = table[(days >= to_day(start)) & (days < to_day(end))]
            new = value_new_sales(valuer, later, reading, terms)
        areas = areas or _Areas(valuer, area)
        ahead = pd.PeriodIndex(
            pd.to_datetime(new.rows["date"]) - pd.Timedelta(days=start.day - 1), freq="M"
        )
        months = ahead.asi8 - start.to_period("M").ordinal + 1
        parts.append(
            new.rows.assign(origin=f"{start:%Y-%m-%d}", months_ahead=months, area=areas(new))
        )
        facts = {
            "identifier": valuer.provenance.identifier,
            "training_sales": len(valuer.past.sales),
        }
        summaries.append({"group": f"{start:%Y-%m-%d}"} | facts | performance(new.rows))
        tell(
            f"Origin {start:%Y-%m-%d}: {len(valuer.past.sales):,} sales to learn from, "
            f"{len(new.rows):,} scored, MdAPE {summaries[-1]['mdape']:.1f}%."
        )
    sales = pd.concat(parts[::-1], ignore_index=True)
    notes = [*origin.notes, f"Areas are {areas}."]
    return Backtest(
        options.title, valuer.name, terms.coverage, sales, pd.DataFrame(summaries[::-1]), notes
    )


class _Areas:
    """Names each sale's area: by a column or, without one, by its square of the map."""

    def __init__(self, valuer: Valuer, column: str | None) -> None:
        self.valuer, names = valuer, valuer.schema.names("category")
        labels = valuer.past.sales.categories
        # A column of streets has too few sales in each to show a level.
        coarse = [at for at, cells in enumerate(labels.T) if len(set(cells)) <= len(cells) / 50]
        places = [
            at for at in coarse if at == valuer.similarity.stand_in or suggests(names[at], "place")
        ]
        self.column = column or (names[places[0]] if places else None)
        place = valuer.past.sales.place[valuer.past.sales.located]
        span = np.ptp(np.quantile(place, [0.02, 0.98], axis=0), axis=0).max() if len(place) else 0
        self._side = float(f"{span / _SQUARES_ACROSS:.1g}") or 1.0

    def __call__(self, new: NewSales) -> np.ndarray:
        table = self.valuer.schema.with_parts(new.table)
        if self.column:
            return map_distinct(table[find_column(self.column, table.columns, "--area")], as_text)
        place = self.valuer.schema.read(self.valuer.schema.align(new.table)).place
        squares = np.round(place / self._side) * self._side + 0
        named = [f"{east:g} km east, {north:g} km north" for east, north in squares]
        return np.where(np.isnan(place[:, 0]), "", named).astype(object)

    def __str__(self) -> str:
        return (
            f"those of {self.column!r}"
            if self.column
            else f"squares of {self._side:g} km, placed from the market's centre"
        )
