"""The fitted valuer. Every model ends as one, so ranges, warnings and evidence are written once."""

import datetime
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hpnet.data.houses import Houses
from hpnet.data.schema import Schema
from hpnet.errors import HpnetError, require
from hpnet.features.dataset import Dataset
from hpnet.features.training_sales import TrainingSales
from hpnet.tables.dates import DAYS_IN_MONTH, to_dates, to_day
from hpnet.tables.options import FileOptions
from hpnet.valuation.calibration import Calibration
from hpnet.valuation.evidence import Explanation, explain
from hpnet.valuation.familiarity import Familiarity
from hpnet.valuation.predictor import Prediction, Predictor

_ROWS_AT_ONCE = 100_000
_LONGEST_FORECAST = 36


@dataclass(frozen=True)
class Terms:
    """What a valuation is asked for."""

    coverage: float = 0.9
    as_of: str | datetime.date | None = None
    forecast: bool = False
    device: str = "cpu"

    def __post_init__(self) -> None:
        require(
            isinstance(self.coverage, Real) and 0 < self.coverage < 1,
            f"The coverage must lie between 0 and 1, such as 0.9 for 90%, not {self.coverage!r}.",
        )

    def days(self, houses: Houses) -> np.ndarray:
        if self.as_of is None:
            return houses.day
        try:
            day = to_day(datetime.datetime.fromisoformat(str(self.as_of)).date())
        except ValueError as error:
            raise HpnetError(f"Write the as-of date as YYYY-MM-DD, not {self.as_of!r}.") from error
        return np.full(len(houses), day)


@dataclass
class Valuer:
    """Values houses from past sales. `hpnet.load` returns one."""

    name: str
    schema: Schema
    past: TrainingSales
    predictor: Predictor
    familiarity: Familiarity
    calibration: Calibration
    scores: dict[str, Any] = field(default_factory=dict)
    """The content of its run's metrics.json."""

    def predict(
        self,
        frame: pd.DataFrame,
        *,
        coverage: float = 0.9,
        as_of: str | datetime.date | None = None,
        forecast: bool = False,
        device: str = "cpu",
        reading: FileOptions | None = None,
    ) -> pd.DataFrame:
        """The frame with `estimate`, `lower`, `upper`, `fsd` and `warning` added to each row.

        A model with dates also adds `valued_on`: `as_of`, or else the house's own date, or else
        that of the newest sale. Past that sale the market is flat, unless `forecast` is set.
        `reading` settles ambiguous numbers and dates.
        """
        houses, unread = self.read(frame, reading)
        valued = self.value(houses, Terms(coverage, as_of, forecast, device), unread)
        return append_columns(frame, valued)

    def explain(
        self,
        frame: pd.DataFrame,
        *,
        as_of: str | datetime.date | None = None,
        forecast: bool = False,
        reading: FileOptions | None = None,
    ) -> Explanation:
        """The comparable sales behind each estimate, and what the house's own attributes add."""
        return self.evidence(self.read(frame, reading)[0], Terms(as_of=as_of, forecast=forecast))

    def evidence(self, houses: Houses, terms: Terms) -> Explanation:
        houses = replace(houses, day=terms.days(houses))
        prediction, log_estimate = self._estimate(houses, terms)
        return explain(houses, log_estimate, prediction.evidence, self.past.sales)

    def learnt(self, sales: Houses) -> np.ndarray:
        """Which of these priced sales the model has learnt from."""
        return sales.among(self.past.sales)

    def market_index(self) -> pd.DataFrame:
        """The quality-adjusted price level by month, with the first month as 100."""
        index = self.past.index
        levels = 100 * np.exp(index.levels - index.levels[:1].sum())
        return pd.DataFrame({"date": to_dates(index.days), "index": levels.round(2)})

    def save(self, path: str | Path) -> None:
        from hpnet.valuation.model_file import save_content

        save_content(self, path)

    def read(
        self, frame: pd.DataFrame, reading: FileOptions | None = None
    ) -> tuple[Houses, dict[str, np.ndarray]]:
        """Typed houses, and a warning for the rows of each column that could not be read."""
        require(
            isinstance(frame, pd.DataFrame), f"Give a data frame, not a {type(frame).__name__}."
        )
        table = self.schema.align(frame)
        houses = self.schema.adapted_to(table, reading or FileOptions()).read(table)
        unread = self.schema.unread(table, houses)
        for name in self.schema.names("coordinate"):
            unread.pop(name, None)  # Such a house is warned of as having no coordinates.
        return houses, {f"{name} could not be read": rows for name, rows in unread.items()}

    def value(
        self,
        houses: Houses,
        terms: Terms | None = None,
        warnings: dict[str, np.ndarray] | None = None,
    ) -> pd.DataFrame:
        """The output columns for typed houses."""
        terms, warnings = terms or Terms(), warnings or {}
        if len(houses) > _ROWS_AT_ONCE:
            pieces = [slice(at, at + _ROWS_AT_ONCE) for at in range(0, len(houses), _ROWS_AT_ONCE)]
            valued = (
                self.value(houses[rows], terms, {why: mask[rows] for why, mask in warnings.items()})
                for rows in pieces
            )
            return pd.concat(valued, ignore_index=True)
        houses = replace(houses, day=terms.days(houses))
        prediction, log_estimate = self._estimate(houses, terms)
        novelty = self.familiarity.assess(houses, self.schema)
        half, deviation = self.calibration.widths(prediction, novelty, terms.coverage)
        half, deviation = np.minimum(half, 10), np.minimum(deviation, 2)
        decimals = max(2, 7 - int(self.calibration.centre / np.log(10)))
        columns = {
            "estimate": np.exp(log_estimate).round(decimals),
            "lower": np.exp(log_estimate - half).round(decimals),
            "upper": np.exp(log_estimate + half).round(decimals),
            "fsd": np.sqrt(np.expm1(deviation**2)).round(5),
            "warning": _join_reasons(warnings | novelty.warnings, len(houses)),
        }
        if len(self.past.index.days):
            columns["valued_on"] = to_dates(
                np.where(houses.dated, houses.day, self.past.index.last_day)
            )
        return pd.DataFrame(columns)

    def _estimate(self, houses: Houses, terms: Terms) -> tuple[Prediction, np.ndarray]:
        index = self.past.index
        require(
            len(index.days) or not (terms.as_of or terms.forecast),
            "This model's sales had no dates, so it cannot value as of a date or forecast.",
        )
        prediction = Prediction(np.zeros(0))
        if len(houses):
            prediction = self.predictor.predict(self.past.query(houses, terms.device))
        level = index(houses.day)
        if terms.forecast:
            from hpnet.evaluation.forecast import forecast_levels

            ahead = np.append(
                0, forecast_levels(index.levels, _LONGEST_FORECAST) - index.levels[-1]
            )
            months = np.nan_to_num((houses.day - index.last_day) / DAYS_IN_MONTH)
            level = level + np.interp(months, np.arange(len(ahead)), ahead)
        return prediction, self.calibration.corrected(prediction.value) + level


def calibrated_valuer(name: str, dataset: Dataset, predictor: Predictor) -> Valuer:
    """A valuer that knows the training rows, and takes its ranges from the validation rows."""
    familiarity = Familiarity.fit(dataset, dataset.train)
    prediction = predictor.predict(dataset.train.query(dataset.validation))
    calibration = Calibration.fit(prediction, dataset, familiarity)
    return Valuer(name, dataset.schema, dataset.train, predictor, familiarity, calibration)


def final_valuer(scored: Valuer, dataset: Dataset, predictor: Predictor) -> Valuer:
    """The valuer to save: it draws on every sale, and keeps the scored valuer's calibration."""
    familiarity = replace(scored.familiarity, past=dataset.everything)
    sample = dataset.train.query(dataset.train.sales[:: len(dataset.train.sales) // 2000 + 1])
    calibration = scored.calibration.carried_over(
        scored.predictor.predict(sample), predictor.predict(sample)
    )
    return replace(
        scored,
        past=dataset.everything,
        predictor=predictor,
        familiarity=familiarity,
        calibration=calibration,
    )


def append_columns(frame: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """Both tables side by side. An input column with an output's name gets `_input` after it."""
    renamed = {}
    for name in added.columns.intersection(frame.columns):
        renamed[name] = f"{name}_input"
        while renamed[name] in frame.columns:
            renamed[name] += "_input"
    kept = frame.rename(columns=renamed) if renamed else frame
    return pd.concat([kept, added.set_axis(frame.index)], axis=1)


def _join_reasons(reasons: dict[str, np.ndarray], rows: int) -> np.ndarray:
    text = np.full(rows, "", dtype=object)
    for reason, mask in reasons.items():
        text[mask] = np.where(text[mask] == "", reason, text[mask] + f"; {reason}")
    return text
