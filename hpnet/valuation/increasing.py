"""Keeping more or better from being worth less, whatever the model.

For a count or a grade, the model is shown a value drawn toward the one that the house's other
attributes suggest. The rest of the way is priced by a curve that can only rise, fitted to the
model's own answers. A model that is shown none of an attribute cannot reverse it at all.

Comparables are chosen by size, so the model sees sizes whole. Where it is seen to reverse one,
a house is never valued below the same house a tenth smaller.
"""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from hpnet.data.houses import Houses
from hpnet.features.encoding import Encoding
from hpnet.features.increasing_columns import Kind, is_count
from hpnet.features.training_sales import Query, TrainingSales
from hpnet.valuation.predictor import Prediction, Predictor

_SAMPLE_ROWS = 800
_KNOTS = 9
_TOLERANCE = 0.008
_EXCEPTIONS = 0.003
_SAFETY = 1.15
"""A new house may react this much further from the curve than those in the sample did."""
_SIZE_STEP = 1.1
_MOST_FLOORS = 2
_REAL_REVERSAL = -0.05
"""A step that costs most homes this much is no slip of the model's: the codes are not in order."""
_LEAST_SLOPE = 0.2
_HEDONIC_SHARE = 0.5
"""A model can credit a rare feature to the place, so a curve keeps this much hedonic slope."""


@dataclass
class RisingCurve:
    """One attribute's premium in log value, over its encoded values."""

    column: int
    knots: np.ndarray
    premiums: np.ndarray
    shown: float
    """The share of the way from the suggested value to the true one that the model sees."""

    def __call__(self, encoded: np.ndarray) -> np.ndarray:
        return np.interp(encoded, self.knots, self.premiums)


@dataclass
class Increasing:
    encoding: Encoding
    curves: list[RisingCurve] = field(default_factory=list)
    suggestion: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    """(`_context` columns, curves): predicts each attribute from the others."""
    floors: list[int] = field(default_factory=list)
    """The sizes for which a smaller house sets a floor under the value."""

    @classmethod
    def fit(
        cls,
        predictor: Predictor,
        past: TrainingSales,
        encoding: Encoding,
        columns: dict[int, Kind],
        slopes: np.ndarray,
    ) -> "Increasing":
        """Measure how the model answers a step up in each column, and allow for its reversals.

        Args:
            predictor: The trained model.
            past: Its sales.
            encoding: The training rows' encoding.
            columns: From `increasing_columns`.
            slopes: The hedonic model's slopes over the encoded attributes.
        """
        if not columns:
            return cls(encoding)
        sample = past.sample(_SAMPLE_ROWS)
        # Half are valued today, with their own sales as evidence, and half as unsold homes are.
        sample = replace(sample, day=np.where(np.arange(len(sample)) % 2, sample.day, np.nan))
        variants = [sample, *(_stepped_up(sample, at, past.sales) for at in columns)]
        values = predictor.predict(past.query(Houses.join(variants))).value
        before, *after = values.reshape(len(variants), -1)
        fitted, sizes = cls(encoding), [at for at, kind in columns.items() if kind == "size"]
        for (at, kind), stepped, value in zip(columns.items(), variants[1:], after, strict=True):
            gain = value - before
            if kind == "size":
                # The home's own size gets a floor at the first sign of need.
                needed = np.mean(gain < (0 if at == sizes[0] else -0.015)) > _EXCEPTIONS
                fitted.floors += [at] * int(needed and len(fitted.floors) < _MOST_FLOORS)
            elif kind != "inferred" or not _reverses(sample.numbers[:, at], gain):
                ends = [encoding.curves[at](each.numbers[:, at]) for each in (sample, stepped)]
                least = _HEDONIC_SHARE * max(slopes[at], 0)
                curve = _rising_curve(at, encoding, ends, gain, least, kind == "graded")
                curve.shown *= kind != "named"
                fitted.curves += [curve] * (curve.shown < 1)
        if fitted.curves:
            context, own = fitted._context(past.sample(20_000))
            gram = context.T @ context + np.eye(context.shape[1])
            fitted.suggestion = np.linalg.solve(gram, context.T @ own)
        return fitted

    def predict(self, predictor: Predictor, query: Query) -> Prediction:
        """The predictor's values, with these attributes' share of them kept rising."""
        if not self.floors:
            return self._along_curves(predictor, query)
        rows, variants = len(query.asked), [query.houses.numbers]
        for column in self.floors:
            variants.append(variants[0].copy())
            variants[-1][:, column] /= _SIZE_STEP
        # A smaller variant is still the same home, whose own sale must stay out of its evidence.
        shown = np.vstack(variants)
        repeated = Houses.join([query.asked] * len(variants))
        every = self._along_curves(predictor, replace(query, asked=repeated, shown=shown))
        return replace(every[:rows], value=every.value.reshape(-1, rows).max(axis=0))

    def _along_curves(self, predictor: Predictor, query: Query) -> Prediction:
        if not self.curves:
            return predictor.predict(query)
        context, own = self._context(query.houses)
        shown, premium = query.houses.numbers.copy(), np.zeros(len(own))
        for curve, true, usual in zip(
            self.curves, own.T, (context @ self.suggestion).T, strict=True
        ):
            scale, given = self.encoding.curves[curve.column], ~np.isnan(shown[:, curve.column])
            seen = (usual + curve.shown * (true - usual)).clip(*scale.outputs[[0, -1]])
            shown[given, curve.column] = np.interp(seen, scale.outputs, scale.inputs)[given]
            premium += given * (curve(true) - curve(seen))
        prediction = predictor.predict(replace(query, shown=shown))
        return replace(prediction, value=prediction.value + premium)

    def _context(self, houses: Houses) -> tuple[np.ndarray, np.ndarray]:
        """The other attributes with a constant, and the curves' own."""
        attributes = self.encoding.attributes(houses).astype(float)
        columns = [curve.column for curve in self.curves]
        others = np.delete(attributes, columns, axis=1)
        return np.column_stack([others, np.ones(len(houses))]), attributes[:, columns]


def _stepped_up(houses: Houses, column: int, sales: Houses) -> Houses:
    """The houses with the next count or grade in this column, or a tenth more of a measure."""
    numbers, known = houses.numbers.copy(), sales.numbers[:, column]
    steps, own = np.unique(known[~np.isnan(known)]), numbers[:, column]
    if is_count(known):
        numbers[:, column] = own + max(np.diff(steps).min(), 1.0 * (steps[-1] - steps[0] >= 1))
    else:
        numbers[:, column] = own + abs(own) * (_SIZE_STEP - 1)
    return replace(houses, numbers=numbers)


def _reverses(values: np.ndarray, gain: np.ndarray) -> bool:
    steps = pd.Series(gain).groupby(values).agg(["median", "size"])
    return bool(((steps["median"] < _REAL_REVERSAL) & (steps["size"] >= 5)).any())


def _rising_curve(
    column: int,
    encoding: Encoding,
    ends: list[np.ndarray],
    gain: np.ndarray,
    least: float,
    strict: bool,
) -> RisingCurve:
    """The rising curve nearest to the model's `gain` between each house's two `ends`.

    If the model's usual slope is below `least`, the curve is made steeper by the difference, and
    takes over more of the column.
    """
    from scipy.optimize import nnls  # Slow to import, and not needed to value houses.

    (start, end), outputs = ends, encoding.curves[column].outputs
    knots = np.unique(
        [outputs[0], *np.quantile(start, np.linspace(0.02, 0.98, _KNOTS)), outputs[-1]]
    )
    # How much of each piece of the curve every step covers.
    covered = end[:, None].clip(knots[:-1], knots[1:]) - start[:, None].clip(knots[:-1], knots[1:])
    usual = max(gain.sum() / max(covered.sum(), 1e-9), 0)
    # Each piece is drawn toward the usual slope, which decides where few houses are.
    prior = 0.5 * np.eye(len(knots) - 1)
    slopes = nnls(np.vstack([covered, prior]), np.append(gain, prior.diagonal() * usual))[0]
    slopes = np.maximum(slopes, _LEAST_SLOPE * usual) + max(least - usual, 0)
    rise = covered @ slopes
    # Grades and bathrooms are surely in order, so they get half the tolerance and no exceptions.
    tolerance, exceptions = (_TOLERANCE / 2, 0) if strict else (_TOLERANCE, _EXCEPTIONS)
    shortfall = np.maximum(_SAFETY * (rise - gain), 1e-9)
    shown = min(np.quantile((rise + tolerance) / shortfall, exceptions), 1)
    # That share assumes a model that is linear in the column. One that reverses often is not.
    shown = min(shown ** (1 + strict), usual / least if usual < least else 1)
    return RisingCurve(
        column, knots, np.append(0, np.cumsum(slopes * np.diff(knots))), float(shown)
    )
