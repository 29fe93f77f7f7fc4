"""Measure how well a model's evidence explains its estimates, on sales that it has not seen.

    python scripts/benchmark/evidence.py --model model.hpnet --sales later_sales.csv

Each figure is a percentage. Sales with the confidence `none` are left out.
"""

import argparse

import numpy as np
import pandas as pd

import hpnet
from hpnet.data.inputs import with_joins

CLEAR_PULL = 0.01


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--sales", required=True, help="A CSV file of sales with their prices.")
    parser.add_argument("--rows", type=int, default=1500, help="How many of them to value.")
    parser.add_argument("--rejections", type=int, default=100)
    options = parser.parse_args()
    valuer = hpnet.load(options.model)
    sales = with_joins(pd.read_csv(options.sales, nrows=options.rows, dtype=str), valuer.schema)
    sales = sales[valuer.predict(sales)["confidence"] != "none"]
    price, found = valuer.read(sales)[0].price, valuer.explain(sales)
    cited, unexplained = found.comparables, abs(found.unexplained / found.estimate)
    house = cited["house"].to_numpy()
    weight = np.bincount(house, cited["weight"], len(sales))

    def miss(column: str) -> float:
        misses = cited["weight"] * abs(cited[column] / price[house] - 1)
        return np.nanmedian(np.bincount(house, misses, len(sales)) / weight)

    pull = cited["weight"] * (cited["adjusted_price"] / found.indicated_value[house] - 1)
    right = []
    for at in pull.index[pull.abs() > CLEAR_PULL][: options.rejections]:
        after = valuer.predict(sales.iloc[[house[at]]], reject=[cited["identifier"][at]])
        right.append((after["estimate"].item() - found.estimate[house[at]]) * pull[at] < 0)
    figures = {
        "Unexplained, median": np.median(unexplained),
        "Unexplained, 90th percentile": np.quantile(unexplained, 0.9),
        "Weight of the comparables, median": np.median(weight),
        "Median error of the comparables' prices": miss("price"),
        "Median error of their adjusted prices": miss("adjusted_price"),
        "Median error of the indicated value": np.nanmedian(abs(found.indicated_value / price - 1)),
        "Median error of the estimate": np.nanmedian(abs(found.estimate / price - 1)),
        f"Of {len(right)} rejections, those that move the value the expected way": np.mean(right),
    }
    for name, share in figures.items():
        print(f"{100 * share:5.1f}  {name}")


if __name__ == "__main__":
    main()
