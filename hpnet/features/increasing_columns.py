"""Which columns measure size or quality, so that more of them is never worth less."""

from typing import Literal

import numpy as np

from hpnet.data.headers import suggests
from hpnet.data.houses import Houses
from hpnet.data.options import DataOptions
from hpnet.data.schema import Schema
from hpnet.errors import require
from hpnet.features.hedonic import Hedonic, robust_deviation
from hpnet.tables.cells import find_column

Kind = Literal["size", "graded", "inferred", "named"]
_MOST_STEPS = 24
"""A column with at most this many values is a count or a grade."""
_MOST_INFERRED = 6
_CLEAR = 3
"""Standard errors by which the sales must show that more is worth more."""


def increasing_columns(
    schema: Schema, sales: Houses, hedonic: Hedonic, options: DataOptions
) -> dict[int, Kind]:
    """The increasing numbers' positions, the most telling first, and what each is.

    Args:
        schema: How the columns are read.
        sales: The training sales.
        hedonic: Their hedonic model.
        options: Their `increasing` and `order` name columns.
    """
    if options.increasing == "none":
        return {}
    columns = schema.having("number")
    clear = _raising_price(sales, hedonic)
    sizes = [at for at in size_columns(schema, sales, hedonic) if at in clear]
    inferred = [
        at
        for at in clear
        if at in sizes
        or columns[at].order
        or suggests(columns[at].name, "quality")
        # Beside a floor area, a "size" that is a count is of rooms, and more may be smaller ones.
        or (suggests(columns[at].name, "size") and not (sizes and is_count(sales.numbers[:, at])))
    ]
    found: dict[int, Kind] = {
        at: "graded" if columns[at].order else "size" if at in sizes else "inferred"
        for at in inferred[:_MOST_INFERRED]
    }
    # Few homes have a view, so its slope ranks low, and a network can miss it altogether.
    found |= {
        at: "inferred" for at in clear if at not in found and suggests(columns[at].name, "outlook")
    }
    # A bathroom adds little once the size is known, so the sales need only not deny it.
    denied = _raising_price(sales, hedonic, -1)
    for at, column in enumerate(columns):
        if (
            suggests(column.name, "bathrooms")
            and at not in denied
            and _distinct(sales.numbers[:, at]) > 1
        ):
            found[at] = "graded"
    for at in named_increasing(schema, options):
        if _distinct(sales.numbers[:, at]) > 1:
            found[at] = "named"
    return found


def size_columns(schema: Schema, sales: Houses, hedonic: Hedonic) -> list[int]:
    """The positions among the numbers of the sizes, such as floor area and lot."""
    measures = [at for at, values in enumerate(sales.numbers.T) if _is_measure(values)]
    # Whatever it is called, the measure that raises the price most is the home's size.
    main = [at for at in _raising_price(sales, hedonic) if at in measures][:1]
    names = schema.names("number")
    named = [at for at in measures if suggests(names[at], "size") or suggests(names[at], "land")]
    return sorted({*main, *named}, key=lambda at: -hedonic.slopes[at])


def named_increasing(schema: Schema, options: DataOptions) -> list[int]:
    """The positions among the numbers of the columns that the user has named."""
    numbers, positions = schema.names("number"), []
    named = options.increasing if isinstance(options.increasing, list) else []
    for given in [*named, *options.order]:
        name = find_column(given, [column.name for column in schema.columns], "--data.increasing")
        require(
            name in numbers,
            f"--data.increasing names {name!r}, which is not read as a number. List its labels "
            f"with --data.order '{{{name}: [WORST, ..., BEST]}}', or see why with `hpnet inspect`.",
        )
        positions.append(numbers.index(name))
    return positions


def _raising_price(sales: Houses, hedonic: Hedonic, sign: int = 1) -> list[int]:
    """The numbers of which more is clearly worth more (or, at -1, less), the most telling first."""
    slopes = sign * hedonic.slopes[: sales.numbers.shape[1]]
    chance = _CLEAR * robust_deviation(hedonic.residuals) / np.sqrt(len(sales))
    return [at for at in np.argsort(-slopes, kind="stable").tolist() if slopes[at] > chance]


def _is_measure(values: np.ndarray) -> bool:
    """Whether a column has many values and spreads widely, as a size does and a year does not."""
    if is_count(values):
        return False
    low, high = np.nanquantile(values, [0.05, 0.95])
    return bool(0 <= 1.5 * low < high)


def is_count(values: np.ndarray) -> bool:
    """Whether a column holds a few steps, or small counts such as 2.25 bathrooms."""
    steps = np.unique(values[~np.isnan(values)])
    return len(steps) <= _MOST_STEPS or bool(np.isin(steps * 4, np.arange(81)).all())


def _distinct(values: np.ndarray) -> int:
    return len(np.unique(values[~np.isnan(values)]))
