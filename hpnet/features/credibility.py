"""How far each sale is evidence of what its home is worth, judged by the hedonic model."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from hpnet.data.houses import Houses
from hpnet.data.options import DataOptions
from hpnet.data.periods import sales_end
from hpnet.data.screening import by_day, first_reasons
from hpnet.features.construction import FINISHED_AGE, LAND_DISCOUNT, Construction, age_at_sale
from hpnet.features.encoding import Encoding
from hpnet.features.hedonic import Hedonic, fit_hedonic, robust_deviation, spread_out

BEFORE_BUILDING = "sold before the home was built"
NO_DATE = "no sale date, in a moving market"
GROSS_ERROR = "a gross recording error"
ERRORS = "one price for several houses", GROSS_ERROR
SLIPPED_DIGIT = np.log(7)
"""A residual beyond this is a slipped digit. Most ruins and bare plots are within it."""
_GROSS_FACTOR = 3
_DOUBTED_HIGH, _DOUBTED_LOW = 1.45, 2
"""Factors from which a price is doubted. Low ones are more often real."""
_WITNESSES = 3
_FEWEST_DATED = 30
RARE = 0.003
"""Under this share of the sales, faulty ones are not worth fitting the hedonic model again."""


@dataclass
class Review:
    """What the hedonic model makes of some sales."""

    hedonic: Hedonic
    reasons: np.ndarray
    """Why each sale is left out, or ''."""
    credibility: np.ndarray
    """From 0 to 1: how much each sale may count as a comparable."""
    residuals: np.ndarray
    drops_undated: bool = False
    """Whether the market moves too much for a sale with no date to be of use."""
    construction: Construction = field(default_factory=Construction)

    def adjusted(self, sales: Houses) -> np.ndarray:
        """Each log price, less what attributes and place explain, with outliers held in."""
        limit = 3 * robust_deviation(self.residuals)
        return (self.residuals.clip(-limit, limit) + self.hedonic.index(sales.day)).astype(
            np.float32
        )


def review_sales(sales: Houses, encoding: Encoding, built: int, options: DataOptions) -> Review:
    """Fit the hedonic model, and find the sales that say little or nothing about their homes.

    Args:
        sales: Priced sales.
        encoding: The training rows' encoding.
        built: The position of the year of building among the numbers, or -1.
        options: Whether to screen, and by which release's rules.
    """
    if options.rules_of:
        hedonic = fit_hedonic(sales, encoding)
        gross = abs(hedonic.residuals) > max(SLIPPED_DIGIT, 7 * robust_deviation(hedonic.residuals))
        reasons = _implausible(sales, hedonic.residuals, gross, options)
        return Review(hedonic, reasons, credibility_of(sales, encoding, hedonic), hedonic.residuals)
    # The few sales after the real end must not carry the index on by themselves.
    sales = replace(sales, day=np.minimum(sales.day, sales_end(sales.day)))
    ages = age_at_sale(sales, built)
    unbuilt, new = ages < 0, ages < FINISHED_AGE
    # The lots of one new street would vouch for each other's prices, so they get no say.
    unheard = next((rows for rows in (new, unbuilt) if rows.mean() < 0.3), None)
    hedonic = fit_hedonic(sales, encoding, None if unheard is None else ~unheard)
    residuals, deviation = hedonic.residuals, robust_deviation(hedonic.residuals)
    credibility = credibility_of(sales, encoding, hedonic)
    # A very low price may be a ruin's, from which the weights can still learn.
    limit = np.where(residuals > 0, np.log(_GROSS_FACTOR), SLIPPED_DIGIT)
    gross = (credibility == 0) & (abs(residuals) > np.maximum(limit, 6 * deviation))
    review = Review(hedonic, _implausible(sales, residuals, gross, options), credibility, residuals)
    if not options.screen:
        return review
    dated = sales.day[sales.dated]
    review.drops_undated = len(dated) >= max(_FEWEST_DATED, 0.2 * len(sales)) and bool(
        hedonic.index(dated).std() > deviation / 2
    )
    review.construction = Construction.fit(sales, built, residuals)
    # Homes bought off plan fetch about what they will be worth. Land and teardowns do not.
    mostly_land = unbuilt.any() and np.median(residuals[unbuilt]) < -deviation
    cheap = sold_as_land(ages, residuals)
    if new.any():
        cheap[new] |= (
            review.construction.shift(sales.numbers[new, built], ages[new]) < -LAND_DISCOUNT
        )
    reasons = first_reasons(
        len(sales),
        {
            NO_DATE: ~sales.dated & review.drops_undated,
            BEFORE_BUILDING: unbuilt & mostly_land | cheap,
        },
    )
    review.reasons = np.where(reasons == "", review.reasons, reasons)
    if np.mean(reasons != "") > RARE:
        kept = review.reasons == ""
        review.hedonic = fit_hedonic(sales[kept], encoding)
        review.residuals = residuals.copy()
        review.residuals[kept] = review.hedonic.residuals
        review.credibility[kept] = credibility_of(sales[kept], encoding, review.hedonic)
    return review


def credibility_of(sales: Houses, encoding: Encoding, hedonic: Hedonic) -> np.ndarray:
    """1 for an ordinary price, falling to 0 for an odd one that no other sale bears out."""
    residuals, deviation = hedonic.residuals, robust_deviation(hedonic.residuals)
    odd = np.flatnonzero(abs(residuals) > np.log(_DOUBTED_HIGH))
    sign, support = np.sign(residuals[odd, None]), np.zeros(len(odd))
    usual = np.full(len(odd), deviation)
    if len(odd) and len(sales) > 2 * _WITNESSES:
        # Most of the homes like it are as odd: it is a kind of property, such as a parking space.
        kinds = _kinds(sales, encoding, hedonic)
        alike = KDTree(kinds, balanced_tree=False).query(kinds[odd], _WITNESSES + 1)[1][:, 1:]
        support = np.median(residuals[alike] * sign, axis=1)
    if hedonic.neighbours.size:
        near = hedonic.neighbours[(np.cumsum(sales.located) - 1)[odd]]
        nearby = residuals[sales.located][near] * sales.located[odd, None]
        # A sale next door is as odd: the cause lies in the place.
        support = np.maximum(support, (nearby[:, :_WITNESSES] * sign).max(axis=1))
        # Where prices scatter widely, a low one is often a ruin's, and says much about the street.
        usual = np.maximum(usual, nearby.std(axis=1) * (sign[:, 0] < 0))
    surprise = abs(residuals[odd]) - support * (support > 2.5 * deviation)
    doubted = np.maximum(4 * usual, np.log(np.where(sign[:, 0] > 0, _DOUBTED_HIGH, _DOUBTED_LOW)))
    credibility = np.ones(len(sales), dtype=np.float32)
    credibility[odd] = (1 - (surprise - doubted) / np.log(1.35)).clip(0, 1)
    return credibility


def _kinds(sales: Houses, encoding: Encoding, hedonic: Hedonic) -> np.ndarray:
    """Each sale as a point, made of what its most telling columns add to its price."""
    effects = zip(hedonic.category_effects, encoding.codes(sales).T, strict=True)
    parts = [*(encoding.attributes(sales) * hedonic.slopes).T, *(each[at] for each, at in effects)]
    parts = sorted(parts, key=np.std)[-5:] or [np.zeros(len(sales))]
    return spread_out(np.column_stack(parts))


def _implausible(
    sales: Houses, residuals: np.ndarray, gross: np.ndarray, options: DataOptions
) -> np.ndarray:
    """Prices that the hedonic model cannot believe. Never applied to rows that are scored."""
    if not options.screen:
        return first_reasons(len(sales), {})
    faults = bundled(sales, residuals), gross
    return first_reasons(len(sales), dict(zip(ERRORS, faults, strict=True)))


def sold_as_land(ages: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Sales of new homes, by `age_at_sale`, that fetched far less than the finished home would."""
    limit = max(LAND_DISCOUNT, 2.5 * robust_deviation(residuals)) if len(ages) else 0
    return (ages < FINISHED_AGE) & (residuals < -limit)


def bundled(sales: Houses, residuals: np.ndarray) -> np.ndarray:
    """Houses bought together: each carries the whole price, far above its own value."""
    found = np.zeros(len(sales), dtype=bool)
    if len(sales) and by_day(sales):
        high = sales.dated & (residuals > max(np.log(1.6), 3 * robust_deviation(residuals)))
        deals = pd.DataFrame({"day": sales.day[high], "price": sales.price[high]})
        alike = deals.assign(house=sales.keys[high, 1]).duplicated(keep=False)
        found[high] = deals.duplicated(keep=False) & ~alike
    return found
