"""How far each sale's price can be believed."""

import numpy as np
import pandas as pd

from hpnet.data.houses import Houses
from hpnet.data.screening import by_day, first_reasons
from hpnet.features.hedonic import robust_deviation

_GROSS_FACTOR = 7  # A slipped digit is beyond it; most ruins and bare plots are not.
_GROSS_DEVIATIONS = 7


def implausible(sales: Houses, residuals: np.ndarray) -> np.ndarray:
    """Prices that the hedonic model cannot believe. Never applied to rows that are scored."""
    deviation = robust_deviation(residuals)
    gross = abs(residuals) > max(np.log(_GROSS_FACTOR), _GROSS_DEVIATIONS * deviation)
    # Several houses bought together each carry the whole price, far above their own value.
    high = sales.dated & (residuals > max(np.log(1.6), 3 * deviation))
    bundled = np.zeros(len(sales), dtype=bool)
    if high.any() and by_day(sales):
        deals = pd.DataFrame({"day": sales.day[high], "price": sales.price[high]})
        alike = deals.assign(house=sales.keys[high, 1]).duplicated(keep=False)
        bundled[high] = deals.duplicated(keep=False) & ~alike
    return first_reasons(
        len(sales), {"one price for several houses": bundled, "a gross recording error": gross}
    )
