"""Train and score one model."""

import argparse
import sys
from functools import partial

from hpnet.cli.parser import plain_errors, quick_imports

with quick_imports():
    from hpnet import running
    from hpnet.cli.fit_baseline import fit_baseline
    from hpnet.cli.fit_options import FitCLI
    from hpnet.report.outcome import describe_outcome
    from hpnet.training import runs
    from hpnet.training.fitting import Training
    from hpnet.training.registry import BASELINES


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    finder = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    finder.add_argument("--model", nargs="?")
    with plain_errors():
        if str(finder.parse_known_args(arguments)[0].model).lower() in BASELINES:
            fit_baseline(arguments)
        else:
            runs.requeue_on_signal()
            _fit(FitCLI(arguments))


def _fit(cli: FitCLI) -> None:
    output, ckpt_path, weights = (cli.config[name] for name in ("output", "ckpt_path", "weights"))
    running.check_model_output(output, cli.datamodule.options, ckpt_path or weights)
    training = Training(
        cli.model,
        cli.datamodule.dataset,
        cli.config["seed_everything"],
        cli.trainer_options,
        optimizer=cli.factory("optimizer"),
        lr_scheduler=cli.factory("lr_scheduler"),
    )
    tell = partial(print, flush=True)
    outcome = running.run_training(training, cli.dumped, output, ckpt_path, weights, tell)
    if outcome and training.folder:
        written = None if cli.trainer_options["fast_dev_run"] else output
        print(describe_outcome(outcome, training.folder, written))
