"""Draw error against time from the lines that accuracy.py printed.

python scripts/benchmark/chart.py results.jsonl docs/images/error-against-time.png
"""

import sys

import numpy as np
import pandas as pd
from matplotlib.figure import Figure


def main(results: str, image: str) -> None:
    table = pd.read_json(results, lines=True).set_index(["contender", "task"])[["seconds", "rmsle"]]
    relative = table.div(table.loc["autogluon"], level="task")
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, tasks in relative.groupby("contender"):
        (dots,) = axes.plot(tasks["seconds"], tasks["rmsle"], ".", alpha=0.45)
        axes.plot(
            *np.exp(np.log(tasks).mean()), "o", color=dots.get_color(), markersize=11, label=name
        )
    axes.set(xscale="log", xlabel="Time over AutoGluon's", ylabel="RMSLE over AutoGluon's")
    axes.set_xticks([0.05, 0.1, 0.2, 0.5, 1], ["0.05", "0.1", "0.2", "0.5", "1"])
    axes.set_title("Small dots are tasks, and large ones their geometric mean", size=10)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    axes.grid(alpha=0.25)
    figure.savefig(image, dpi=100)


if __name__ == "__main__":
    main(*sys.argv[1:])
