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
MOST_STEPS = 24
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
    varies = [len(np.unique(values[~np.isnan(values)])) for values in sales.numbers.T]
    slopes = hedonic.slopes[: len(columns)]
    chance = _CLEAR * robust_deviation(hedonic.residuals) / np.sqrt(len(sales))
    clear = [at for at in np.argsort(-slopes, kind="stable").tolist() if slopes[at] > chance]
    # Whatever it is called, the measure that raises the price most is the home's size.
    sizes = [at for at in clear if varies[at] > MOST_STEPS and _is_measure(sales.numbers[:, at])]
    inferred = [
        at
        for at in clear
        if at in sizes[:1]
        or columns[at].order
        or any(suggests(columns[at].name, meaning) for meaning in ("size", "quality", "bathrooms"))
    ]
    found: dict[int, Kind] = {
        at: "graded" if columns[at].order else "size" if at in sizes else "inferred"
        for at in inferred[:_MOST_INFERRED]
    }
    for at in named_increasing(schema, options):
        if varies[at] > 1:
            found[at] = "named"
    return found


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


def _is_measure(values: np.ndarray) -> bool:
    """Whether a column is positive and spreads widely, as a size does and a year does not."""
    low, high = np.nanquantile(values, [0.05, 0.95])
    return bool(0 < 1.5 * low < high)
