"""Prediction from Python, by an already loaded model, for one house and for 100,000.

    python scripts/benchmark/latency.py hpnet
    PEERS/bin/python scripts/benchmark/latency.py autogluon

Run it in a folder that holds a train.csv and a test.csv, with a `price` column in the first.
"""

import statistics
import sys
import time
from collections.abc import Callable

import pandas as pd


def fitted(name: str) -> tuple[Callable[[pd.DataFrame], object], pd.DataFrame]:
    """The contender's predict function, and the test houses as it takes them."""
    if name == "hpnet":
        import hpnet.fit

        options = "--data.path train.csv --data.target price --output model.hpnet"
        hpnet.fit.main(options.split())
        return hpnet.load("model.hpnet").predict, pd.read_csv("test.csv")
    import peer

    table, y = peer.read_tables()
    predictor = peer.fit_autogluon(table[: len(y)], y)
    predictor.persist()  # Otherwise it reads its models from disk at every call.
    return predictor.predict, table[len(y) :]


def main(name: str) -> None:
    predict, houses = fitted(name)
    for rows, repeats in (1, 50), (100_000, 3):
        table, seconds = houses.sample(rows, replace=True, random_state=0, ignore_index=True), []
        for _ in range(repeats):
            started = time.perf_counter()
            predict(table)
            seconds.append(time.perf_counter() - started)
        print(f"{name}, {rows:,} houses: {statistics.median(seconds):.4f} s")


if __name__ == "__main__":
    main(sys.argv[1])
