"""Recognising a home, and the very sale that is being valued, among the past sales.

Two records are compared by counting the cells in which they differ. A small difference counts as a
small part of a cell, so recognition never switches at once. An identifier, or a spot where no other
home stands, forgives further cells.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hpnet.data.headers import suggests
from hpnet.data.houses import Houses
from hpnet.data.schema import Schema
from hpnet.features.encoding import Encoding
from hpnet.features.similarity import Description
from hpnet.features.training_sales import Query, TrainingSales
from hpnet.tables.cells import as_label, map_distinct
from hpnet.tables.dates import DAYS_IN_MONTH, DAYS_IN_YEAR

_WHOLE_CELL = 0.25
"""A number that differs by this many standard deviations counts as one corrected cell."""
_UNKNOWN_CELL = 0.1
_OTHER_DAY_CELL = 0.6
_FORGIVEN_CELLS = 1.25
_UNSUSPECTED_CELLS = 4
_RAMP = 0.5
_SAME_SPOT_KM = 0.003, 0.012
_SAME_SALE_DAYS = 31, 62
_CROWD = 5
"""Among this many identical homes, one of them could barely sway its own value."""


@dataclass
class Subjects:
    """A query's houses, encoded as they were given."""

    query: Query
    numbers: np.ndarray
    missing: np.ndarray
    codes: np.ndarray
    label_costs: np.ndarray
    """The cells that each label counts for if it differs. A blank one counts for little."""


@dataclass
class _Match:
    """Each array is (houses, candidate sales)."""

    mismatch: np.ndarray
    """How many cells differ, less those that are forgiven."""
    named: np.ndarray
    """Whether the identifiers agree."""

    @property
    def home(self) -> np.ndarray:
        """From 0 to 1, how surely the records could be of one home."""
        return (1 - (self.mismatch - _FORGIVEN_CELLS) / _RAMP).clip(0, 1)

    def best(self, among: np.ndarray | float = 1.0) -> np.ndarray:
        """`home`, for the closest records alone: a house is one home, however many resemble it."""
        mismatch = self.mismatch + _UNSUSPECTED_CELLS * (1 - among)
        behind = mismatch - mismatch.min(axis=1, keepdims=True)
        return self.home * among * (1 - behind / _RAMP).clip(0, 1)


@dataclass
class Recogniser:
    """Its methods take `rows` of the subjects and, for each, the positions of some `sales`."""

    past: TrainingSales
    encoding: Encoding
    described: Description

    def subjects(self, query: Query, houses: Description) -> Subjects:
        numbers = houses.numbers if query.shown is None else self.encoding.attributes(query.asked)
        costs = np.where(query.asked.categories == "", _UNKNOWN_CELL, 1.0).astype(np.float32)
        return Subjects(query, numbers, np.isnan(query.asked.numbers), houses.codes, costs)

    def looked_up(self, houses: Houses) -> np.ndarray:
        """(houses, 2): a sale with the same identifier, and one at the same place and price.

        In a crowd of identical homes, a search by nearness may miss these. -1 stands for none.
        """
        pairs = zip(self._lookups, _lookup_keys(houses), strict=True)
        return np.column_stack([index.reindex(keys, fill_value=-1) for index, keys in pairs])

    def barred(self, subjects: Subjects, rows: np.ndarray, sales: np.ndarray) -> np.ndarray:
        """From 0 to 1, how far each sale must not be evidence for its house."""
        query = subjects.query
        itself = (sales == rows[:, None]) & query.itself
        sales = np.where(itself, -1, sales)
        close, undated = self._close_in_time(query.days[rows], sales)
        for at in self.past.timing:
            undated &= ~(
                abs(query.asked.numbers[rows, at, None] - self.past.sales.numbers[sales, at]) > 1
            )
        suspected = np.maximum(close, undated)
        match = self._match(subjects, rows, sales, suspected > 0, close)
        alike = np.nonzero(match.mismatch < _FORGIVEN_CELLS + _RAMP + _UNSUSPECTED_CELLS)
        other_day = self._other_day(query.days[rows[alike[0]]], sales[alike])
        match.mismatch[alike] += _OTHER_DAY_CELL * other_day
        same_sale = match.best(suspected)
        # Identical homes are told apart by their identifiers. Within a month of the valuation
        # date, citing them is worth the risk only in a crowd.
        named = (query.asked.identifier[rows] != "")[:, None]
        crowd = np.where(undated & named, 2, _CROWD)
        barred = np.maximum(same_sale * ~self._neighbours(sales, match, crowd, True), itself)
        if not query.own_sales:
            barred = np.maximum(barred, self.own_sales(subjects, rows, sales))
        return np.maximum(barred, self._since_rebuilt(query.asked, rows, sales))

    def own_sales(self, subjects: Subjects, rows: np.ndarray, sales: np.ndarray) -> np.ndarray:
        """From 0 to 1, how surely each sale was of the house itself, at any date."""
        match = self._match(subjects, rows, sales, sales >= 0, np.zeros(sales.shape))
        named = (subjects.query.asked.identifier[rows] != "")[:, None]
        own = np.maximum(match.best(), match.home * match.named)
        # Where one home stands alone, its older records are its own too, though they match less.
        own = np.maximum(own, match.home * self._alone[sales])
        return own * ~(named & self._neighbours(sales, match, 2, False))

    def learnt(self, subjects: Subjects, rows: np.ndarray, sales: np.ndarray) -> np.ndarray:
        """Which of these rows, which have prices, record one of the past sales again."""
        asked = subjects.query.asked
        same_price = abs(asked.price[rows, None] / self.past.sales.price[sales] - 1) < 1e-3
        close, undated = self._close_in_time(asked.day[rows], sales)
        match = self._match(subjects, rows, sales, same_price | (close == 1), same_price * 1.0)
        named = (asked.identifier[rows] != "")[:, None]
        home = (match.home > 0.5) & ~(named & self._neighbours(sales, match, 2, False))
        # A home that is known for certain may have had its price or its date corrected.
        certain = match.named | (self._alone[sales] & (match.mismatch < 0))
        agrees = same_price & ((close > 0) | undated)
        return (home & (agrees | (certain & (same_price | (close == 1))))).any(axis=1)

    def _close_in_time(self, days: np.ndarray, sales: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How surely each pair of dates could be one sale's, and where either date is missing."""
        sold, days = self.past.sales.day[sales], days[:, None]
        undated = np.isnan(sold - days)
        if self._months_apart:
            months = _months(days) - self._sale_months[sales]
            close = ((months >= 0) & (months < self._months_apart)) * 1.0
        else:
            close = np.interp(abs(sold - days), _SAME_SALE_DAYS, [1, 0])
        return np.where(undated | (sales < 0), 0, close), undated & (sales >= 0)

    def _other_day(self, days: np.ndarray, sales: np.ndarray) -> np.ndarray:
        """Where two exact dates differ, and neither is the other cut to its month."""
        sold = self.past.sales.day[sales]
        first = _month_starts(days), _month_starts(sold)
        cut = (first[0] == first[1]) & ((days == first[0]) | (sold == first[1]))
        return np.nan_to_num(abs(sold - days) / 7).clip(0, 1) * ~cut * (not self._months_apart)

    def _match(
        self,
        subjects: Subjects,
        rows: np.ndarray,
        sales: np.ndarray,
        wanted: np.ndarray,
        corroborated: np.ndarray,
    ) -> _Match:
        """Compare the `wanted` pairs. A place may be the corrected cell only if `corroborated`."""
        asked, past = subjects.query.asked, self.past.sales
        pairs = np.nonzero(wanted & (sales >= 0))
        house, sale = rows[pairs[0]], sales[pairs]
        apart = np.interp(
            np.hypot(*(asked.place.take(house, 0) - past.place.take(sale, 0)).T),
            _SAME_SPOT_KM,
            [0, 1],
        )
        cells = self._differing_cells(subjects, house, sale)
        if self._has_places:
            cells += np.nan_to_num(apart * (2 - corroborated[pairs]), nan=2 * _UNKNOWN_CELL)
            cells -= 2 * np.nan_to_num(1 - apart) * self._alone[sale]
        # An identifier is looked at only where it could forgive enough.
        near = cells < _FORGIVEN_CELLS + _RAMP + 3
        agreement = np.zeros(len(cells))
        agreement[near] = _agreement(asked.identifier[house[near]], past.identifier[sale[near]])
        mismatch, named = np.full(sales.shape, 1e3), np.zeros(sales.shape, dtype=bool)
        mismatch[pairs], named[pairs] = cells - 1.5 * agreement, agreement > 0
        return _Match(mismatch, named)

    def _differing_cells(
        self, subjects: Subjects, house: np.ndarray, sale: np.ndarray
    ) -> np.ndarray:
        count = len(self.encoding.curves)
        gaps = subjects.numbers[:, :count].take(house, 0) - self._numbers.take(sale, 0)
        gaps = np.minimum(abs(gaps) / _WHOLE_CELL, 1)
        gaps[subjects.missing.take(house, 0) != self._missing.take(sale, 0)] = _UNKNOWN_CELL
        cells = np.einsum("ij->i", gaps)  # Quicker than `sum` along short rows.
        other_label = subjects.codes[house] != self.described.codes[sale]
        cells += (other_label * subjects.label_costs[house]).sum(axis=1)
        # A record with more cells has more of them corrected.
        return cells / max(1, (count + other_label.shape[1]) / 25)

    def _neighbours(
        self, sales: np.ndarray, match: _Match, fewest: np.ndarray | int, monthly: bool
    ) -> np.ndarray:
        """Sales of identical homes, each with an identifier of its own that is not the house's."""
        return ((self._twins_in_month if monthly else self._twins)[sales] >= fewest) & ~match.named

    def _since_rebuilt(self, asked: Houses, rows: np.ndarray, sales: np.ndarray) -> np.ndarray:
        """From 0 to 1, how surely each sale was of an earlier building on the house's spot."""
        rebuilt, past, at = np.zeros(sales.shape), self.past.sales, self.past.built
        if at < 0:
            return rebuilt
        built = asked.numbers[rows, at]
        since = built[:, None] - (1970 + past.day[sales] / DAYS_IN_YEAR) + 1
        pairs = np.nonzero(since > 0)
        house, sale = rows[pairs[0]], sales[pairs]
        apart = np.hypot(*(asked.place[house] - past.place[sale]).T)
        here = np.nan_to_num(np.interp(apart, _SAME_SPOT_KM, [1, 0]))
        here = np.maximum(here, _agreement(asked.identifier[house], past.identifier[sale]) > 0)
        newer = np.nan_to_num((built[pairs[0]] - past.numbers[sale, at]) / 5, nan=1)
        rebuilt[pairs] = here * newer.clip(0, 1) * since[pairs].clip(0, 1)
        return rebuilt

    @cached_property
    def _lookups(self) -> list[pd.Series]:
        positions = [pd.Series(range(len(keys)), keys) for keys in _lookup_keys(self.past.sales)]
        return [each[~each.index.duplicated(keep="last")] for each in positions]

    @cached_property
    def _has_places(self) -> bool:
        return bool(self.past.sales.located.any())

    @cached_property
    def _numbers(self) -> np.ndarray:
        return self.described.numbers[:, : len(self.encoding.curves)].astype(np.float32)

    @cached_property
    def _missing(self) -> np.ndarray:
        return np.isnan(self.past.sales.numbers)

    @cached_property
    def _sale_months(self) -> np.ndarray:
        return _months(self.past.sales.day)

    @cached_property
    def _months_apart(self) -> int:
        """The step between dates that name only a month, a quarter or a year. 0 for exact dates."""
        days = np.unique(self.past.sales.day[self.past.sales.dated])
        step = np.median(np.diff(days)) if len(days) > 1 else 0
        coarse = step > 27 and len(days) < len(self.past.sales) / 2
        return round(step / DAYS_IN_MONTH) if coarse else 0

    @cached_property
    def _alone(self) -> np.ndarray:
        """Whether each sale is of the only home on its spot, as far as the sales show."""
        sales = self.past.sales
        spot = pd.factorize(np.nan_to_num(sales.place) @ np.array([1, 1j]))[0]
        named = sales.identifier != ""
        homes = _distinct_within(spot, sales.identifier if named.any() else sales.keys[:, 2])
        return sales.located & (homes <= 1) & (named | (np.bincount(spot)[spot] <= 3))

    @cached_property
    def _twins(self) -> np.ndarray:
        """For each sale, how many homes are identical to it, itself included."""
        return self._homes_within(self.past.sales.keys[:, 2])

    @cached_property
    def _twins_in_month(self) -> np.ndarray:
        sales = self.past.sales
        return self._homes_within(sales.keys[:, 2] ^ self._sale_months.astype(np.uint64))

    def _homes_within(self, groups: np.ndarray) -> np.ndarray:
        """Two identifiers with one price may be one home that was listed twice."""
        sales = self.past.sales
        return np.minimum(
            *(_distinct_within(groups, each) for each in (sales.identifier, sales.price))
        )


def _lookup_keys(houses: Houses) -> list[np.ndarray]:
    spots = pd.DataFrame(np.column_stack([houses.place.round(3), houses.price]))
    digits = map_distinct(houses.identifier, _digits)
    return [digits, pd.util.hash_pandas_object(spots, index=False).to_numpy()]


def _months(days: np.ndarray) -> np.ndarray:
    return np.nan_to_num(days).astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)


def _month_starts(days: np.ndarray) -> np.ndarray:
    return _months(days).astype("datetime64[M]").astype("datetime64[D]").astype(float)


def _distinct_within(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each row, the number of different values in its group."""
    group = pd.factorize(groups)[0]
    shared = np.flatnonzero(np.bincount(group)[group] > 1)
    value = pd.factorize(values[shared])[0]
    pairs = pd.unique(group[shared].astype(np.int64) * len(group) + value)
    return np.bincount(pairs // len(group), minlength=len(group)).clip(1)[group]


def _agreement(given: np.ndarray, recorded: np.ndarray) -> np.ndarray:
    """2 where identifiers differ at most in punctuation, 1 where their digits agree, else 0."""
    agreement = np.zeros(len(given))
    both = (given != "") & (recorded != "")
    for spelling in (_letters_and_digits, _digits) if both.any() else ():
        first, second = (map_distinct(each[both], spelling) for each in (given, recorded))
        agreement[both] += (first == second) & (first != "")
    return agreement


def _letters_and_digits(identifier: Any) -> str:
    plain = isinstance(identifier, str) and identifier.isascii() and identifier.isalnum()
    label = identifier.lower() if plain else re.sub(r"[\W_]", "", as_label(identifier))
    return label.lstrip("0")


def _digits(identifier: Any) -> str:
    digits = re.sub(r"\D", "", str(identifier).removesuffix(".0"))
    return digits.lstrip("0") or digits[:1]


def timing_columns(schema: Schema) -> list[int]:
    """The numbers that say when a sale was made, though they do not make a whole date."""
    return [
        at
        for at, name in enumerate(schema.names("number"))
        if suggests(name, "sale") and any(suggests(name, part) for part in ("year", "month"))
    ]
