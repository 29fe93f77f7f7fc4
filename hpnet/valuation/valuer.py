"""The fitted valuer. Every model ends as one, so ranges, warnings and evidence are written once."""

import datetime
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hpnet.data.houses import Houses
from hpnet.data.schema import Schema
from hpnet.data.wording import Wording
from hpnet.errors import require
from hpnet.evaluation.outlook import Outlook
from hpnet.features.comparables import Search
from hpnet.features.construction import Construction, age_at_sale
from hpnet.features.similarity import Similarity
from hpnet.features.training_sales import Query, TrainingSales
from hpnet.tables.dates import DAYS_IN_MONTH, to_dates
from hpnet.tables.options import FileOptions
from hpnet.valuation import checks, gaps
from hpnet.valuation.absent_columns import refuse_renamed_texts
from hpnet.valuation.adjustments import Adjuster
from hpnet.valuation.appraisal import Appraisal
from hpnet.valuation.calibration import Calibration
from hpnet.valuation.evidence import Explanation, explain
from hpnet.valuation.filling import Filling
from hpnet.valuation.hindsight import FEWEST_EARLIER_SALES, HindsightCost, hindsight_cost
from hpnet.valuation.increasing import Increasing
from hpnet.valuation.memory import Memory
from hpnet.valuation.model_file import save_content
from hpnet.valuation.novelty import Familiarity, Novelty
from hpnet.valuation.predictor import Prediction, Predictor
from hpnet.valuation.provenance import Provenance
from hpnet.valuation.spot_check import SpotCheck
from hpnet.valuation.terms import REJECTED, Terms
from hpnet.valuation.warnings import USELESS_FSD, Reason, Warnings, confidence, warning_texts
from hpnet.valuation.without_text import WithoutText

_ROWS_AT_ONCE = 100_000
_REMEMBERED_DATES = 256


@dataclass
class Valuer:
    """Values houses from past sales, which it alone holds. `hpnet.load` returns one."""

    name: str
    schema: Schema
    """How each column of the training file is read."""
    past: TrainingSales
    predictor: Predictor
    similarity: Similarity
    familiarity: Familiarity
    increasing: Increasing
    construction: Construction
    outlook: Outlook
    calibration: Calibration
    provenance: Provenance
    """The `Provenance`: which sales, options and release produced this model."""
    memory: Memory = field(default_factory=Memory)
    without_text: WithoutText = field(default_factory=WithoutText)
    scores: dict[str, Any] = field(default_factory=dict)
    """The content of its run's metrics.json."""
    wording: Wording = field(default_factory=Wording)

    def predict(
        self,
        frame: pd.DataFrame,
        *,
        coverage: float = 0.9,
        as_of: str | datetime.date | None = None,
        own_sales: bool = True,
        reject: Collection[str] = (),
        forecast: bool | None = None,
        device: str = "cpu",
        reading: FileOptions | None = None,
    ) -> pd.DataFrame:
        """Value each house in a data frame.

        Args:
            frame: The houses, under the training file's column names. No price is needed.
            coverage: The share of prices that the ranges should hold.
            as_of: Value every house on this date, citing no later sale. Otherwise a house is
                valued on its own date, or else on the model's.
            own_sales: False values each home as if it had never been sold.
            reject: The identifiers of past sales that must not be comparables.
            forecast: False holds the market flat past the model's date. Otherwise it is forecast.
            device: cpu, or cuda for a GPU.
            reading: `FileOptions` that settle ambiguous numbers and dates.

        Returns:
            The frame with `estimate`, `lower`, `upper`, `fsd`, `warning`, `valued_on` (for a model
            with dates) and `confidence`.
        """
        terms = Terms(coverage, as_of, forecast, device, own_sales, reject)
        houses, warnings = self.read(frame, reading, terms)
        return append_columns(frame, self.value(houses, terms, warnings))

    def explain(
        self,
        frame: pd.DataFrame,
        *,
        as_of: str | datetime.date | None = None,
        own_sales: bool = True,
        reject: Collection[str] = (),
        forecast: bool | None = None,
        reading: FileOptions | None = None,
    ) -> Explanation:
        """Return the comparable sales and the adjustments behind each estimate.

        Args:
            frame: The houses, as in `predict`.
            as_of: The valuation date, as in `predict`.
            own_sales: `False` values each home as if it had never been sold.
            reject: The identifiers of past sales that must not be comparables.
            forecast: `False` holds the market flat after the model's date.
            reading: `FileOptions` that settle ambiguous numbers and dates.

        Returns:
            The `Explanation`.
        """
        terms = Terms(as_of=as_of, forecast=forecast, own_sales=own_sales, reject=reject)
        return self.evidence(self.read(frame, reading, terms)[0], terms)

    def market_index(self) -> pd.DataFrame:
        """Compute the quality-adjusted market index.

        Returns:
            A data frame of each month's `date` and `index`, with the first month as 100.
        """
        index = self.past.index
        levels = 100 * np.exp(index.levels - index.levels[:1].sum())
        return pd.DataFrame({"date": to_dates(index.days), "index": levels.round(2)})

    def save(self, path: str | Path) -> None:
        """Write the model file that `hpnet.load` opens.

        Args:
            path: The file to write, usually ending in `.hpnet`.
        """
        save_content(self, path, SpotCheck.of(self.model_values, self.past))

    def read(
        self, frame: pd.DataFrame, reading: FileOptions | None = None, terms: Terms | None = None
    ) -> tuple[Houses, Warnings]:
        """Parse a data frame as the training sales were parsed.

        Args:
            frame: The houses, under the training file's column names.
            reading: `FileOptions` that settle ambiguous numbers and dates.
            terms: The terms of the valuation. With an as-of date, no date column is needed.

        Returns:
            The parsed houses, and the warnings for cells that could not be used.
        """
        require(
            isinstance(frame, pd.DataFrame), f"Give a data frame, not a {type(frame).__name__}."
        )
        table = self.schema.align(frame, needs_date=terms is None or terms.as_of is None)
        refuse_renamed_texts(frame, self.schema, self.past)
        houses = self.schema.adapted_to(table, reading or FileOptions()).read(table)
        unread = self.schema.unread(table, houses)
        for name in self.schema.names("coordinate"):
            unread.pop(name, None)  # Such a house is warned of as having no coordinates.
        experience = self.familiarity.experience(self.past)
        warnings = checks.other_kinds(table, self.schema, experience)
        usual_kind = ~np.any([np.zeros(len(houses)), *warnings.values()], axis=0)
        for name, rows in unread.items():
            warnings[Reason(f"{name} could not be read", replaces=f"{name} is missing")] = rows
        warnings |= checks.blank_impossible(houses, self.schema, experience)
        checks.refuse_other_units(houses[usual_kind], self.schema, experience)
        return houses, warnings

    def value(
        self, houses: Houses, terms: Terms | None = None, warnings: Warnings | None = None
    ) -> pd.DataFrame:
        """The output columns for typed houses, given the warnings from reading them."""
        terms, warnings = terms or Terms(), warnings or {}
        if len(houses) > _ROWS_AT_ONCE:
            pieces = [slice(at, at + _ROWS_AT_ONCE) for at in range(0, len(houses), _ROWS_AT_ONCE)]
            valued = (
                self.value(houses[rows], terms, {why: mask[rows] for why, mask in warnings.items()})
                for rows in pieces
            )
            return pd.concat(valued, ignore_index=True)
        return self.columns(self.appraise(houses, terms), terms, warnings)

    def columns(self, found: Appraisal, terms: Terms, warnings: Warnings) -> pd.DataFrame:
        """The output columns for an appraisal."""
        query, prediction, novelty, log_estimate, *_ = found
        for reason, rows in warnings.items():
            novelty.note(reason, rows, reason.deviation)
        half, deviation = self.calibration.widths(
            prediction, novelty, self._months_ahead(query.days), terms.coverage
        )
        wider = self.without_text(query)
        half, deviation = np.minimum(wider * half, 10), np.minimum(wider * deviation, 2)
        decimals = max(2, 7 - int(self.calibration.centre / np.log(10)))
        fsd = np.sqrt(np.expm1(deviation**2)).round(5)
        novelty.note(Reason("the sales leave its value wide open", "none"), fsd > USELESS_FSD, 0.0)
        columns = {
            "estimate": np.exp(log_estimate).round(decimals),
            "lower": np.exp(log_estimate - half).round(decimals),
            "upper": np.exp(log_estimate + half).round(decimals),
            "fsd": fsd,
            "warning": warning_texts(novelty.warnings, len(fsd)),
        }
        if len(self.past.index.days):
            columns["valued_on"] = to_dates(query.days)
        columns["confidence"] = confidence(fsd, novelty.warnings)
        return pd.DataFrame(columns, copy=False)

    def evidence(self, houses: Houses, terms: Terms) -> Explanation:
        """`explain`, for typed houses."""
        return self.itemised(self.appraise(houses, terms), terms)

    def itemised(self, found: Appraisal, terms: Terms) -> Explanation:
        """The evidence for an appraisal that was made on these terms."""
        own, houses = found, self.filled(found.query).houses
        if found.prediction.evidence:
            own = self.appraise(found.query.asked, replace(terms, unaided=True))
        own_value = np.exp(own.log_estimate - own.correction)
        return explain(found, houses, own_value, self.adjuster, self.wording)

    @cached_property
    def adjuster(self) -> Adjuster:
        """What adjusts comparables to a house."""
        fitted = self.familiarity, self.construction, self.similarity.stand_in
        return Adjuster(self.past, self.schema, *fitted, self.increasing.curves, self.model_values)

    def learnt(self, sales: Houses) -> np.ndarray:
        """Which of these priced sales the model has learnt from, however they were saved since."""
        search, known = Search.of(self.past, self.similarity), np.zeros(len(sales), dtype=bool)
        for subjects, rows, candidates in search.candidates(self.past.query(sales)):
            known[rows] = search.recogniser.learnt(subjects, rows, candidates)
        return known

    def appraise(self, houses: Houses, terms: Terms) -> Appraisal:
        """Each house's log value on its valuation date, with all that bears on its range."""
        query = terms.query(self.past, houses, self.schema)
        prediction = self.model_values(query)
        if not terms.own_sales:
            search = Search.of(self.past, self.similarity)
            prediction.value = self.memory.forgotten(prediction.value, query, search)
        novelty = self.familiarity.assess(query.asked, self.schema, self.past)
        unplaced = ~houses.located & self.familiarity.experience(self.past).has_places
        for_gaps, variance = self._gap_costs(unplaced, novelty.gaps)
        for_land, uncertainty = self.construction(query.asked, self.past)
        level, drift = self.market_level(query.days, terms)
        novelty.extra_variance += variance + uncertainty + drift
        for_gaps += self._without_later_sales(query, prediction, novelty)
        novelty.note(
            Reason("dated before it was finished, so valued as land", "low"), for_land < 0, 0
        )
        unbuilt = age_at_sale(replace(houses, day=query.days), self.past.built) < -1
        novelty.note(
            Reason("dated over a year before it was built", "low"), unbuilt & (for_land == 0), 0
        )
        if len(terms.reject) and len(houses):
            require(prediction.evidence, "This model cites no comparables, so it can reject none.")
            novelty.note(REJECTED, np.ones_like(unplaced), 0)
        value = self.calibration.corrected(prediction.value + for_gaps) + for_land
        value += self.calibration.offsets(novelty)
        correction = value - (prediction.value + for_gaps + for_land)
        return Appraisal(query, prediction, novelty, value + level, level, correction)

    def model_values(self, query: Query) -> Prediction:
        """The model's own values, with gaps filled in, and kept rising in size and quality."""
        if not len(query.asked):
            return Prediction(np.zeros(0))
        return self.increasing.predict(self.predictor, self.filled(query))

    def filled(self, query: Query) -> Query:
        """The query, with its houses' rare gaps filled in for the model."""
        exact = [curve.column for curve in self.increasing.curves if not curve.shown]
        filling = Filling(self.familiarity.experience(self.past), exact)
        return replace(query, shown=filling(query.asked))

    def market_level(self, days: np.ndarray, terms: Terms) -> tuple[np.ndarray, np.ndarray]:
        """The market's log level on each day, and its variance: the index, then the forecast."""
        change, variance = self.outlook(self._months_ahead(days), terms.forecast in (None, True))
        return self.past.index(days) + change, variance

    def _without_later_sales(self, query: Query, prediction: Prediction, novelty: Novelty) -> float:
        """Widen the ranges for a past as-of date, and return the correction in log value."""
        if prediction.evidence is None or query.known_on == np.inf:
            return 0.0
        cost = self._hindsight_cost(query.known_on)
        novelty.extra_variance += cost.variance
        if prediction.log_spread is not None:
            prediction.log_spread = prediction.log_spread + cost.log_spread
        if query.known_on < self.past.index.last_day:
            few = np.sum(self.past.sales.day <= query.known_on) < FEWEST_EARLIER_SALES
            reason = Reason("too few sales before the as-of date to compare with", "low")
            novelty.note(reason, np.full(len(query.asked), few), 0)
        return cost.shift

    @cached_property
    def _hindsight_cost(self) -> Callable[[float], HindsightCost]:
        return lru_cache(_REMEMBERED_DATES)(partial(hindsight_cost, self.model_values, self.past))

    def _months_ahead(self, days: np.ndarray) -> np.ndarray:
        return np.nan_to_num((days - self.past.index.last_day) / DAYS_IN_MONTH, nan=-np.inf)

    @cached_property
    def _gap_costs(self) -> gaps.GapCosts:
        def value(houses: Houses) -> np.ndarray:
            return self.model_values(replace(self.past.query(houses), own_sales=False)).value

        sample = self.past.sample(gaps.SAMPLE_ROWS)
        return gaps.GapCosts(sample, value, self.familiarity.effects, self.similarity.stand_in)

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in self.__dataclass_fields__}


def append_columns(frame: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """Both tables side by side. An input column with an output's name gets `_input` after it."""
    renamed = {}
    for name in set(added.columns.tolist()) & set(frame.columns.tolist()):
        renamed[name] = f"{name}_input"
        while renamed[name] in frame.columns:
            renamed[name] += "_input"
    kept = frame.rename(columns=renamed) if renamed else frame
    return pd.concat([kept, added.set_axis(frame.index)], axis=1)
