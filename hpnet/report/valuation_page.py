"""One house's valuation on one printable page."""

from pathlib import Path

import pandas as pd

from hpnet.report.comparables_map import comparables_map
from hpnet.report.rendering import money_format, write_page

_SHOWN = 5
_ATTRIBUTES_IN_GRID = 8


def write_valuation(
    path: str | Path,
    *,
    name: str,
    attributes: dict[str, str],
    valued_on: str,
    estimate: float,
    lower: float,
    upper: float,
    coverage: float,
    warning: str,
    own_value: float,
    comparables: pd.DataFrame,
    comparable_attributes: pd.DataFrame,
) -> None:
    """Write the estimate, its range, its parts, the comparison grid and a map.

    `comparables` has a row for each comparable sale, by falling weight: identifier, distance_km,
    east_km, north_km, date, price, adjusted_price, weight and effect. `own_value` and the effects
    sum to `estimate`. `comparable_attributes` has the same rows, and the keys of `attributes`
    (the most influential first) as columns.
    """
    shown, rest = comparables.iloc[:_SHOWN], comparables.iloc[_SHOWN:]
    in_grid = list(attributes)[:_ATTRIBUTES_IN_GRID] if len(shown) else []
    write_page(
        path,
        "valuation.html",
        name=name,
        valued_on=valued_on,
        estimate=estimate,
        lower=lower,
        upper=upper,
        coverage=coverage,
        warning=warning,
        own_value=own_value,
        form=money_format(estimate),
        attributes=attributes,
        grid={key: comparable_attributes[key].iloc[:_SHOWN].tolist() for key in in_grid},
        shown=shown.to_dict("records"),
        rest=rest.to_dict("records"),
        map=comparables_map(comparables, len(shown)) if len(shown) else "",
    )
