"""What each attribute adds to the price, read from a multiple linear regression."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from hpnet.data.houses import Houses
from hpnet.data.schema import Column
from hpnet.features.dataset import Dataset

_MOST_SALES = 30_000
_MOST_LEVELS_FITTED = 80
_MOST_LEVELS_SHOWN = 8
_FEWEST_IN_LEVEL = 10


class _Term(NamedTuple):
    values: np.ndarray
    attribute: str = ""
    """Empty for a term that is only held constant."""
    per: str = ""


def attribute_effects(dataset: Dataset) -> pd.DataFrame:
    """`attribute`, `effect`, `lower`, `upper` and `per`, from at most 30,000 training sales.

    An effect is in percent of price, with a robust (HC1) 95% interval: for a round step of a
    number, or for a level against its category's commonest. The market's level, a smooth surface
    over the map (unless a category names districts), missing cells and rare levels are held
    constant but not listed. A column that earlier ones determine is left out, and they carry its
    effect.
    """
    from statsmodels.regression.linear_model import OLS

    sales = dataset.train.sales
    sales = sales[np.sort(np.random.default_rng(0).permutation(len(sales))[:_MOST_SALES])]
    terms = list(_terms(sales, dataset))
    design = np.column_stack([term.values for term in terms])
    design -= design.mean(axis=0)
    spread = design.std(axis=0).clip(1e-9)
    design /= spread
    kept = _independent(design)[: len(sales) // 2]
    with_intercept = np.column_stack([design[:, kept], np.ones(len(sales))])
    fit = OLS(dataset.train.values(sales), with_intercept).fit(cov_type="HC1")
    slopes = np.column_stack([fit.params, fit.conf_int()])[:-1] / spread[kept, None]
    rows = [
        (terms[at].attribute, *percents, terms[at].per)
        for at, percents in zip(kept, 100 * np.expm1(slopes.clip(max=50)), strict=True)
        if terms[at].attribute
    ]
    return pd.DataFrame(rows, columns=["attribute", "effect", "lower", "upper", "per"])


def _terms(sales: Houses, dataset: Dataset) -> Iterator[_Term]:
    # Beside a map surface, a district's effect would be only what the surface had left over.
    if not any(_names_places(labels, sales) for labels in sales.categories.T):
        east, north = np.nan_to_num(sales.place).T
        yield from map(_Term, [east, north, east**2, north**2, east * north, 1.0 * sales.located])
    for column, numbers in zip(dataset.schema.having("number"), sales.numbers.T, strict=True):
        yield from _number_terms(column, numbers)
    for name, labels in zip(dataset.schema.names("category"), sales.categories.T, strict=True):
        yield from _category_terms(name, labels)


def _names_places(labels: np.ndarray, sales: Houses) -> bool:
    """Whether a category is made of districts, most of whose sales the regression can place."""
    common = pd.Series(labels).value_counts().index[:_MOST_LEVELS_FITTED]
    rows = sales.located & pd.Series(labels).isin(common).to_numpy()
    if rows.mean() < 0.5:
        return False
    places = pd.DataFrame(sales.place[rows])
    within = places - places.groupby(labels[rows]).transform("mean")
    return bool(within.var().sum() < 0.3 * places.var().sum())


def _number_terms(column: Column, numbers: np.ndarray) -> Iterator[_Term]:
    known = np.isfinite(numbers)
    if known.any() and np.ptp(numbers[known]) > 0:
        step = _round_step(numbers[known])
        unit = "years" if column.date_format else column.unit
        filled = np.where(known, numbers, np.median(numbers[known]))
        yield _Term(filled / step, column.name, f"+{step:,.10g} {unit}".strip())
    if not known.all():
        yield _Term(1.0 * known)


def _round_step(numbers: np.ndarray) -> float:
    """A power of ten near the usual difference between houses; at least 1 for counts."""
    usual = np.ptp(np.quantile(numbers, [0.25, 0.75])) or numbers.std()
    step = 10 ** np.floor(np.log10(usual))
    return float(max(step, 1) if np.ptp(numbers) >= 2 or (numbers % 1 == 0).all() else step)


def _category_terms(name: str, labels: np.ndarray) -> Iterator[_Term]:
    codes, levels = pd.factorize(labels, sort=True)
    counts = pd.Series(codes[labels != ""]).value_counts().head(_MOST_LEVELS_FITTED)
    common = counts.index[counts >= _FEWEST_IN_LEVEL]
    for rank, code in enumerate(common[1:]):
        shown = f"{name}: {levels[code]}" if rank < _MOST_LEVELS_SHOWN else ""
        yield _Term(1.0 * (codes == code), shown, f"against {levels[common[0]]}")
    yield _Term(1.0 * ~np.isin(codes, common))


def _independent(standard: np.ndarray) -> list[int]:
    """The columns that the ones before them do not determine."""
    left = standard.T @ standard / len(standard)
    kept = []
    for at in range(len(left)):
        if left[at, at] > 1e-6:
            kept.append(at)
            left -= np.outer(left[at], left[at] / left[at, at])
    return kept
