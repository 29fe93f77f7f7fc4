"""`hpnet COMMAND`, the same as `python -m hpnet.COMMAND`."""

import importlib
import sys

from hpnet.errors import suggest

COMMANDS = {
    "fit": "Train a model, score it on held-out sales and save it",
    "compare": "Train several models, rank them and average them",
    "predict": "Add an estimate and a range to each house in a file",
    "serve": "Serve a web page and an API that value houses",
    "evaluate": "Score a saved model on new sales",
    "backtest": "Refit at several past dates, and score the sales that followed",
    "revalue": "Value every parcel, and check the changes from previous values",
    "export": "Turn a checkpoint into a model file",
    "inspect": "Show how a file will be read",
    "demo": "Train on a simulated market and value five houses",
}


def main() -> None:
    name = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if name in ("-h", "--help"):
        print("usage: hpnet COMMAND [--help]\n")
        print("\n".join(f"  {command:<10}{job}" for command, job in COMMANDS.items()))
    elif name in COMMANDS:
        importlib.import_module(f"hpnet.{name}").main(sys.argv[2:])
    else:
        sys.exit(f"error: There is no command {name!r}. {suggest(name, COMMANDS)}")


if __name__ == "__main__":
    main()
