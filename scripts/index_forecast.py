"""The model average paper's forecast of a price index, against a flat market.

    python scripts/index_forecast.py beijing.csv --target totalPrice

Each forecast sees only the index's levels before its origin. Errors are in log level.
"""

import argparse

from hpnet.data.options import DataOptions
from hpnet.evaluation.forecast import backtest
from hpnet.features.dataset import load_dataset


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", help="the sales")
    parser.add_argument("--target", default="price", help="the price column")
    parser.add_argument("--exclude", nargs="*", default=[], help="columns to leave out")
    options = parser.parse_args()
    data = DataOptions(path=options.path, target=options.target, exclude=options.exclude)
    levels = load_dataset(data).everything.index.levels
    print(f"{len(levels)} months")
    print(backtest(levels).round(4).to_string(index=False))


if __name__ == "__main__":
    main()
