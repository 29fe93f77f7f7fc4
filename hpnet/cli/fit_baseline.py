"""`hpnet fit` for a baseline, which has no Trainer."""

import re
from typing import Any

from hpnet import running
from hpnet.cli.parser import Parser
from hpnet.data.options import DataOptions
from hpnet.features.dataset import load_dataset
from hpnet.report.outcome import describe_outcome
from hpnet.tables.files import write_text
from hpnet.training.registry import build_model
from hpnet.training.runs import claim_folder


def fit_baseline(arguments: list[str]) -> None:
    parser = Parser(prog="hpnet fit --model BASELINE", description="Fit and score one baseline.")
    parser.add_argument("-c", "--config", action="config", help="A YAML file of these options.")
    parser.add_class_arguments(DataOptions, "data")
    parser.add_argument("--model", type=str, help="The baseline's name.")
    parser.add_argument(
        "--options",
        type=dict[str, Any],
        default={},
        help="The baseline's arguments, each given as --model.NAME.",
    )
    parser.add_argument("--seed_everything", type=int, default=0, help="The random seed.")
    parser.add_argument("--output", type=str | None, help="Also write the model to this path.")
    config = parser.parse_args([re.sub(r"^--model\.", "--options.", each) for each in arguments])
    given = parser.instantiate(config)
    regressor = build_model(given["model"], given["options"], given["seed_everything"])
    running.check_model_output(given["output"], given["data"], None)
    dataset, folder = load_dataset(given["data"]), claim_folder(".")
    print(running.describe_sales(dataset), flush=True)
    write_text(folder / "config.yaml", parser.dump(config, skip_unset=False))
    outcome = running.run_baseline(regressor, given["model"], dataset, folder, given["output"])
    print(describe_outcome(outcome, folder, given["output"]))
