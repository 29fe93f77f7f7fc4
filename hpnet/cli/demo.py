"""Train a model on a simulated market, and value five simulated houses with it."""

import shlex
import shutil
import sys
from pathlib import Path

from hpnet.cli.parser import Parser, plain_errors
from hpnet.errors import require


def main(arguments: list[str] | None = None) -> None:
    parser = Parser(prog="hpnet demo", description=__doc__)
    parser.add_argument("--folder", type=str, default="demo", help="The folder to write to.")
    parser.add_argument("--rows", type=int, default=5000, help="How many sales to simulate.")
    options = parser.parse_args(arguments)
    with plain_errors():
        require(options.rows >= 50, f"--rows must be at least 50, not {options.rows}.")
        _demo(Path(options.folder), options.rows)


def _demo(folder: Path, rows: int) -> None:
    import pandas as pd

    from hpnet.cli import fit, predict
    from hpnet.data.simulation import simulate_market
    from hpnet.tables.writing import write_table

    names = ["sales.csv", "houses.csv", "model.hpnet", "valued.csv"]
    sales, houses, model, valued = (str(folder / f"simulated_{name}") for name in names)
    unsold = simulate_market(5, seed=1)
    write_table(sales, simulate_market(rows).sales)
    write_table(houses, unsold.sales.drop(columns="price"))
    commands = {
        fit: ["--data.path", sales, "--data.target", "price", "--output", model],
        predict: ["--model", model, "--input", houses, "--output", valued, "--explain"],
    }
    for command, options in commands.items():
        print(f"\n$ {command.__name__.replace('.cli.', ' ')} {' '.join(options)}\n")
        command.main(options)
    table = pd.read_csv(valued, usecols=["id", "area", "estimate", "lower", "upper"])
    print("\nSimulated houses, beside the true values that only a simulation knows:")
    print(
        table.assign(true_value=unsold.value).to_string(index=False, float_format="{:,.0f}".format)
    )
    # scripts/run.py runs this in an environment that the user's shell has not activated.
    program = ["hpnet"] if shutil.which("hpnet") else [sys.executable, "-m", "hpnet"]
    serve = shlex.join([*program, "serve", "--model", model])
    print(f"\nTo value houses in a browser:\n\n$ {serve}")
