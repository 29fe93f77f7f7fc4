"""Train and score one network."""

import time
from pathlib import Path

from hpnet.cli.parser import plain_errors, quick_imports

with quick_imports():
    from hpnet.report.outcome import Outcome
    from hpnet.report.summary import describe_roles, describe_rows
    from hpnet.tables.files import check_output, write_text
    from hpnet.training import runs
    from hpnet.training.checkpoints import LAST
    from hpnet.training.cli import FitCLI
    from hpnet.training.fitting import Training
    from hpnet.training.tensorboard import log_result
    from hpnet.valuation.fitting import calibrated_valuer, final_valuer


def main(arguments: list[str] | None = None) -> None:
    with plain_errors():
        runs.requeue_on_signal()
        _fit(FitCLI(arguments))


def _fit(cli: FitCLI) -> None:
    output, checkpoint = cli.config["output"], cli.config["ckpt_path"]
    if cli.trainer_options["fast_dev_run"]:
        output = None  # A smoke test must not replace a real model.
    if output:
        inputs = filter(None, [cli.datamodule.options.path, checkpoint])
        check_output(output, *inputs, ending=".hpnet")
    dataset = cli.datamodule.dataset
    training = Training(cli.model, dataset, cli.config["seed_everything"], cli.trainer_options)
    root = cli.trainer_options["default_root_dir"] or "."
    folder = runs.slurm_folder(root, cli.dumped)
    if restarted := bool(folder and runs.requeued() and (folder / LAST).exists()):
        checkpoint = Path(str(folder), LAST)
    if not training.is_leader():
        training.folder = folder or Path(root, "lightning_logs", "unused")
        training.run(checkpoint)
        return

    if not (folder and runs.requeued() and folder.exists()):
        folder = runs.claim_folder(root, folder)
    print("\n".join([*describe_roles(dataset.schema), "", *describe_rows(dataset), ""]), flush=True)
    if checkpoint:
        print(f"{'Requeued' if restarted else 'Resumed'}: continuing from {checkpoint}", flush=True)
    write_text(folder / "config.yaml", cli.dumped)
    training.log_to(folder)
    started = time.perf_counter()
    training.run(checkpoint)
    seconds = time.perf_counter() - started

    scored_predictor, final_predictor = cli.model.predictors()
    scored = calibrated_valuer(type(cli.model).__name__, dataset, scored_predictor)
    outcome = Outcome(dataset, scored, final_valuer(scored, dataset, final_predictor))
    outcome.study.history = {scored.name: cli.model.history}
    speed = {"seconds": seconds, "rows_per_second": cli.model.rows_per_second()}
    outcome.write(folder, output, speed | getattr(cli.model, "findings", {}))
    log_result(training, outcome.study.estimate, outcome.scores)
    print(outcome.summary(folder, output))
