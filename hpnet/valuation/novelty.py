"""How a house differs from the sales that a model knows: for its range, and for its warnings."""

from dataclasses import dataclass

import numpy as np

from hpnet.data.headers import suggests
from hpnet.data.houses import Houses
from hpnet.data.schema import Schema
from hpnet.features.encoding import FEWEST_FOR_LEVEL, Encoding
from hpnet.features.hedonic import Hedonic
from hpnet.features.increasing_columns import size_columns
from hpnet.features.market_index import MarketIndex
from hpnet.features.training_sales import TrainingSales
from hpnet.tables.dates import DAYS_IN_YEAR
from hpnet.valuation.experience import Experience
from hpnet.valuation.warnings import Reason, Warnings

_KEY_EFFECT = 0.03
"""A column that moves log price by this much is worth a warning."""
_YEARLY_DRIFT = 0.08
"""How far the market may have moved in each year before the first sale."""
_RECENT_DAYS = 500
_ELSEWHERE = 3
"""A house this many times further out than the area's edge is in another market."""


@dataclass
class Novelty:
    features: np.ndarray
    """(rows, 2): how thin the local market is, and how unusual the attributes are."""
    extra_variance: np.ndarray
    """Variance of log price that held-out sales do not show, since they lack these faults."""
    warnings: Warnings
    gaps: np.ndarray
    """(rows, numbers + categories + 1): cells that the house lacks and most sales had.
    The last column marks the houses that are placed by their address."""
    recency: np.ndarray | float = 0.0
    """1 on the model's date and after it, falling to 0 for the distant past."""

    def note(self, reason: Reason | None, rows: np.ndarray, deviation: np.ndarray | float) -> None:
        """Widen these rows' ranges and, given a reason, warn of them."""
        if rows.any():
            self.extra_variance += np.where(rows, deviation, 0.0) ** 2
            if reason:
                self.warnings[reason] = rows


@dataclass
class Familiarity:
    """How much each column matters, by which a house's oddities are weighed."""

    encoding: Encoding
    number_effects: np.ndarray
    category_effects: np.ndarray
    sizes: list[int]
    """The positions of the sizes among the numbers."""

    @classmethod
    def fit(
        cls, schema: Schema, sales: Houses, encoding: Encoding, hedonic: Hedonic
    ) -> "Familiarity":
        effects = zip(hedonic.category_effects, encoding.codes(sales).T, strict=True)
        return cls(
            encoding,
            abs(hedonic.slopes[: len(encoding.curves)]),
            np.array([effect[column].std() for effect, column in effects]),
            size_columns(schema, sales, hedonic),
        )

    @property
    def effects(self) -> np.ndarray:
        """For the numbers, then the categories: how far each moves log price."""
        return np.append(self.number_effects, self.category_effects)

    def experience(self, past: TrainingSales) -> Experience:
        return past.derived(self, lambda: Experience(past, self.encoding, self.sizes))

    def assess(self, houses: Houses, schema: Schema, past: TrainingSales) -> Novelty:
        rows, experience = len(houses), self.experience(past)
        gaps = np.zeros((rows, len(self.effects) + 1), dtype=bool)
        found = Novelty(np.zeros((rows, 2)), np.zeros(rows), {}, gaps)
        distance, near = experience.neighbours(houses)
        if experience.has_places:
            found.gaps[:, -1] = ~houses.located & ~np.isnan(past.gazetteer.places(houses)[:, 0])
            _assess_place(found, houses.located, distance, experience)
        names, shares = schema.names("number"), self.number_effects
        encoded = self.encoding.attributes(houses)[:, : len(names)]
        found.features[:, 1] = np.sqrt(encoded**2 @ shares / (shares.sum() or 1))
        self._assess_numbers(found, houses.numbers, names, experience)
        self._assess_sizes(found, experience.misfits(houses, near), names)
        self._assess_categories(found, houses, schema.names("category"), experience)
        given = np.column_stack([~np.isnan(houses.numbers), houses.categories != ""])
        described = given.sum(axis=1) > 0 if given.size else houses.located | bool(past.text)
        found.note(Reason("nothing describes the home", "none"), ~described, 0.0)
        if len(past.index.days):
            _assess_date(found, houses.day, past.index)
        return found

    def _assess_numbers(
        self, found: Novelty, values: np.ndarray, names: list[str], experience: Experience
    ) -> None:
        low, high, spread, least_positive, usually_given = experience.bounds_table
        gaps = found.gaps[:, : len(names)] = np.isnan(values) & (usually_given > 0)
        excess = np.fmax(values - high, low - values) / spread
        # Sizes are skewed, so one that is far too small is not many deviations away.
        tiny = (values > 0) & (values < least_positive / 2)
        excess[tiny] = np.log(least_positive[tiny.nonzero()[1]] / values[tiny].clip(1e-100))
        for at in np.flatnonzero((gaps | (excess > 0.25)).any(axis=0)):
            name, effect, own = names[at], self.number_effects[at], excess[:, at]
            key = effect >= min(_KEY_EFFECT, self.number_effects.max())
            found.note(Reason(f"{name} is missing") if key else None, gaps[:, at], 0.0)
            deviation = effect * (1 + 2 * np.log1p(own.clip(0, 50)))
            far = own > (1.5 if key else np.where(tiny[:, at], 1.5, 3))
            beyond = Reason(f"{name} is beyond that of the sales")
            found.note(beyond if key else None, (own > 0.25) & ~far, deviation)
            found.note(beyond._replace(at_most="low"), far, deviation)

    def _assess_sizes(
        self, found: Novelty, misfits: dict[int, tuple[np.ndarray, float]], names: list[str]
    ) -> None:
        """One wrong size makes those that go with it look wrong too, so only the worst is named."""
        scores = np.fmax([abs(ratio) / limit for ratio, limit in misfits.values()], 0)
        if not (scores > 1).any():
            return
        for at, score in zip(misfits, scores, strict=True):
            reason = Reason(f"{names[at]} does not fit the rest of the record", "low")
            worst = (score > 1) & (score == scores.max(axis=0))
            found.note(reason, worst, 3 * self.number_effects[at])

    def _assess_categories(
        self, found: Novelty, houses: Houses, names: list[str], experience: Experience
    ) -> None:
        for at, (name, seen) in enumerate(zip(names, experience.labels, strict=True)):
            if seen is not None:
                unseen = np.array([label not in seen for label in houses.categories[:, at]], bool)
                found.gaps[:, len(self.number_effects) + at] = unseen
                key = self.category_effects[at] >= _KEY_EFFECT
                found.note(Reason(f"{name} is missing or new") if key else None, unseen, 0.0)
                if suggests(name, "use"):
                    _assess_use(found, name, houses.categories[:, at], seen, experience)


def _assess_use(
    found: Novelty, name: str, labels: np.ndarray, seen: dict[str, int], experience: Experience
) -> None:
    """Sales of houses say nothing of a hotel or a fire station, whatever its other attributes."""
    sales = np.array([seen.get(label, 0) if label else np.inf for label in labels])
    never = Reason(f"no sale had this {name}", "none", replaces=f"{name} is missing or new")
    found.note(never, sales == 0, experience.price_spread)
    seldom = Reason(f"too few sales had this {name}", "low")
    found.note(seldom, (sales > 0) & (sales < FEWEST_FOR_LEVEL), experience.price_spread)


def _assess_place(
    found: Novelty, located: np.ndarray, distance: np.ndarray, experience: Experience
) -> None:
    usual, furthest = experience.usual_distances
    found.features[:, 0] = np.log(0.3 + np.minimum(distance, furthest) / usual) * located
    found.note(Reason("no coordinates"), ~located & ~found.gaps[:, -1], 0.0)
    found.note(Reason("no coordinates, so placed by its address"), found.gaps[:, -1], 0.0)
    outside, elsewhere = (located & (distance > times * furthest) for times in (1, _ELSEWHERE))
    for grade, rows in ("low", outside & ~elsewhere), ("none", elsewhere):
        reason = Reason("outside the area of the sales", grade)
        found.note(reason, rows, 0.7 * experience.price_spread)


def _assess_date(found: Novelty, days: np.ndarray, index: MarketIndex) -> None:
    early = np.fmax(index.days[0] - days, 0)
    found.extra_variance += (_YEARLY_DRIFT * early / DAYS_IN_YEAR) ** 2
    far = np.fmax(days - index.last_day, early) > DAYS_IN_YEAR
    found.note(Reason("dated over a year from the period of the sales"), far, 0.0)
    found.recency = np.exp((index.within(days) - index.last_day) / _RECENT_DAYS)
