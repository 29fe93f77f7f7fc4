"""The papers' data steps: houses to pixels, and prices to [-1, 1], fitted on training rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hpnet.data.houses import Houses
from hpnet.data.schema import Schema
from hpnet.errors import HpnetError, require
from hpnet.features.papers.attribute_options import AttributeOptions, require_choice
from hpnet.features.papers.attribute_types import (
    TYPES,
    Binned,
    Graded,
    Labelled,
    Missing,
    best_range,
    correlations,
    infer_type,
)
from hpnet.features.training_sales import TrainingSales
from hpnet.tables.cells import find_column
from hpnet.tables.dates import to_day

SCALINGS = ("range", "centred", "standard")
_OPTION = "--model.attributes.types"
_THRESHOLDS = {"intermediate": 1, "interval": 2}
PixelMap = Graded | Binned | Labelled | Missing


@dataclass
class PriceScale:
    """Values (log prices, less the market's level) to [-1, 1] and back."""

    log: bool
    low: float
    high: float

    def __call__(self, values: np.ndarray) -> np.ndarray:
        low, high = self._warp(np.array([self.low, self.high]))
        return 2 * (self._warp(values) - low) / ((high - low) or 1.0) - 1

    def values(self, scaled: np.ndarray) -> np.ndarray:
        """The inverse, held within a factor of e of the training prices, so always finite."""
        low, high, least, most = self._warp(
            np.array([self.low, self.high, self.low - 1, self.high + 1])
        )
        warped = (low + (scaled.astype(float) + 1) / 2 * (high - low)).clip(least, most)
        return warped if self.log else np.log(warped)

    def _warp(self, values: np.ndarray) -> np.ndarray:
        return values if self.log else np.exp(values)


@dataclass
class Attribute:
    name: str
    column: int
    """Its position among `_columns`."""
    to_pixels: PixelMap


@dataclass
class Attributes:
    """What a network sees of a house, and of its price."""

    attributes: list[Attribute]
    selected: np.ndarray
    """The pixels that vary and pass the Pearson test."""
    centre: np.ndarray
    spread: np.ndarray
    price: PriceScale

    @classmethod
    def fit(
        cls, past: TrainingSales, schema: Schema, options: AttributeOptions, scaling: str = "range"
    ) -> "Attributes":
        houses, values = past.prepared(past.sales), past.values(past.sales)
        price = PriceScale(options.price == "log", float(values.min()), float(values.max()))
        attributes = list(_fit_attributes(houses, price(values), schema, options))
        pixels = _all_pixels(attributes, houses)
        strength = abs(correlations(pixels, price(values)))
        varies = np.ptp(pixels, axis=0) > 0
        require(
            varies.any(), "No attribute varies among the training sales. Add a column that does."
        )
        selected = np.flatnonzero(varies & (strength >= options.least_correlation))
        require(
            len(selected),
            f"No attribute's correlation with the price reaches {options.least_correlation}; the "
            f"strongest is {strength.max():.2f}. Lower --model.attributes.least_correlation.",
        )
        centre, spread = _centre_and_spread(pixels[:, selected], scaling).astype(np.float32)
        return cls(attributes, selected, centre, spread, price)

    def pixels(self, houses: Houses) -> np.ndarray:
        """(rows, pixels), from 0 to 1."""
        return np.ascontiguousarray(_all_pixels(self.attributes, houses)[:, self.selected])

    def inputs(self, houses: Houses) -> np.ndarray:
        return (self.pixels(houses) - self.centre) / self.spread

    def examples(self, past: TrainingSales, sales: Houses) -> np.ndarray:
        """(rows, pixels + 1): the inputs, then the scaled price."""
        columns = self.inputs(past.prepared(sales)), self.price(past.values(sales))
        return np.column_stack(columns).astype(np.float32)


def without_dearest(past: TrainingSales, share: float) -> TrainingSales:
    values = past.values(past.sales)
    return past[values <= np.quantile(values, 1 - share)]


def interpolated(examples: np.ndarray, neighbours: int, inputs: int = -1) -> np.ndarray:
    """The examples, then the midpoint of each pair that is near in its first `inputs` columns."""
    if not neighbours:
        return examples
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=min(neighbours, len(examples) - 1))
    near = search.fit(examples[:, :inputs]).kneighbors(return_distance=False)
    pairs = np.column_stack([np.arange(len(near)).repeat(near.shape[1]), near.ravel()])
    return np.vstack([examples, examples[np.unique(np.sort(pairs), axis=0)].mean(axis=1)])


def _centre_and_spread(pixels: np.ndarray, scaling: str) -> np.ndarray:
    """range and centred both keep inputs within [-1, 1]; centred puts their mean at 0."""
    mean = pixels.mean(axis=0, dtype=float)
    if scaling == "range":
        return np.full((2, len(mean)), 0.5)
    if scaling == "centred":
        return np.array([mean, np.maximum(mean, 1 - mean)])
    flags = np.isin(pixels, (0, 1)).all(axis=0)  # A rare flag's standard score would be huge.
    return np.array([mean, np.where(flags, 0.5, pixels.std(axis=0, dtype=float).clip(0.05))])


def _columns(houses: Houses) -> list[np.ndarray]:
    measures = [*houses.numbers.T, *houses.place.T[::-1], houses.day]
    return [*measures, *houses.categories.T, *houses.words.T]


def _column_names(schema: Schema) -> list[str]:
    """In the order of `_columns`, with '' for coordinates or a date that the table lacks."""
    place, date = schema.names("coordinate") or ["", ""], schema.names("date")[:1] or [""]
    return [*schema.names("number"), *place, *date, *schema.names("category")]


def _all_pixels(attributes: list[Attribute], houses: Houses) -> np.ndarray:
    columns = _columns(houses)
    blocks = [each.to_pixels(columns[each.column]) for each in attributes]
    return np.hstack([np.zeros((len(houses), 0)), *blocks], dtype=np.float32)


def _fit_attributes(
    houses: Houses, target: np.ndarray, schema: Schema, options: AttributeOptions
) -> Iterator[Attribute]:
    names = _column_names(schema) + [""] * houses.words.shape[1]
    declared = {
        find_column(name, filter(None, names), _OPTION): text
        for name, text in options.types.items()
    }
    for at, (name, column) in enumerate(zip(names, _columns(houses), strict=True)):
        kind, thresholds = _parse(declared[name], name, schema) if name in declared else ("", [])
        if column.dtype == object:
            require(
                kind in ("", "enumerated"),
                f"{name!r} is a category, so its type can only be enumerated. To read it as a "
                f"number, use --data.roles '{{{name}: number}}'.",
            )
            yield Attribute(name, at, Labelled.fit(column))
            continue
        known = ~np.isnan(column)
        if len(np.unique(column[known])) > 1:
            # A peak would give two places, or two dates, the same pixel.
            peaks = options.infer_peaks and name in schema.names("number")
            kind = kind or infer_type(column[known], target[known], peaks)
            fitted = _fit_number(kind, thresholds, column[known], target[known], options)
            yield Attribute(name, at, fitted)
        if known.any() and not known.all():
            yield Attribute(name, at, Missing())


def _fit_number(
    kind: str,
    thresholds: list[float],
    known: np.ndarray,
    target: np.ndarray,
    options: AttributeOptions,
) -> Graded | Binned:
    if kind == "enumerated":
        return Binned.fit(known, options.bins)
    best = (min(thresholds), max(thresholds)) if thresholds else best_range(kind, known, target)
    return Graded.fit(kind, known, best, options.even, options.clip)


def _parse(text: str, name: str, schema: Schema) -> tuple[str, list[float]]:
    """'interval 3 5' gives ('interval', [3, 5]). Thresholds may be left to the data."""
    kind, *words = str(text).lower().split() or [""]
    require_choice(f"The type of {name!r} in {_OPTION}", kind, TYPES)
    try:
        thresholds = [_threshold(word, name, schema) for word in words]
        if len(words) in (0, _THRESHOLDS.get(kind)) and np.isfinite(thresholds).all():
            return kind, thresholds
    except ValueError:
        pass
    raise HpnetError(
        f"{_OPTION} gives {name!r} the type {text!r}. Write large, small, enumerated, "
        "'intermediate PEAK' or 'interval FROM TO', with numbers, or YYYY-MM-DD for the sale date."
    )


def _threshold(word: str, name: str, schema: Schema) -> float:
    """From the file's units to those of `Houses`."""
    if name in schema.names("date"):
        return to_day(word)
    if schema.projection and name in schema.names("coordinate"):
        axis = schema.names("coordinate").index(name)
        point = np.array([[schema.projection.north], [schema.projection.east]])
        point[axis] = float(word)
        return float(schema.projection.to_kilometres(*point)[0, 1 - axis])
    return float(word)
