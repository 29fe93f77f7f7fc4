"""Lightning's Trainer arguments, as `fit`, `compare` and the bridge take them."""

import inspect
from pathlib import Path
from typing import Any

from lightning.pytorch import Trainer
from lightning.pytorch.accelerators import CUDAAccelerator
from lightning.pytorch.callbacks import Checkpoint, ProgressBar
from lightning.pytorch.plugins import TorchCheckpointIO
from lightning.pytorch.plugins.environments import ClusterEnvironment, LightningEnvironment
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from hpnet.errors import HpnetError, require, suggest
from hpnet.training.checkpoints import LAST, AtomicCheckpointIO, EpochCheckpoint
from hpnet.training.progress import RunProgress

TRAINER_DEFAULTS: dict[str, Any] = {
    "devices": 1,
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
}
_USUAL = {
    name: each.default for name, each in inspect.signature(Trainer).parameters.items()
} | TRAINER_DEFAULTS
_EVERY_ROW = "every test row is scored. Choose how many with --data.test_share"
REFUSED = {
    "limit_test_batches": _EVERY_ROW,
    "limit_predict_batches": _EVERY_ROW,
    "use_distributed_sampler": "ranks always share each batch between them",
    "barebones": "a run needs its metrics. Turn off the logger and the progress bar instead",
    "model_registry": "a run's model is a file. Upload model.hpnet when the run ends",
}


def chosen_options(options: dict[str, Any]) -> dict[str, Any]:
    """The options that differ from the usual, with those refused that a run cannot honour."""
    for name in options:
        require(name in _USUAL, f"The Trainer has no option {name!r}. {suggest(name, _USUAL)}")
    chosen = {
        name: value
        for name, value in options.items()
        if type(value) is not type(_USUAL[name]) or value != _USUAL[name]
    }
    for name in chosen.keys() & REFUSED.keys():
        raise HpnetError(f"--trainer.{name} cannot be honoured here: {REFUSED[name]}.")
    epochs, steps = chosen.get("max_epochs"), chosen.get("max_steps")
    require(steps is None or steps > 0, f"--trainer.max_steps must be above 0, not {steps}.")
    require(
        epochs is None or epochs > 0 or (epochs == -1 and steps),
        f"The learning rate follows --trainer.max_epochs, so it must be above 0, not {epochs}.",
    )
    require(
        "min_steps" not in chosen or epochs or steps,
        "--trainer.min_steps needs --trainer.max_steps or --trainer.max_epochs beside it.",
    )
    require(
        chosen.get("limit_train_batches") != 0, "--trainer.limit_train_batches 0 learns nothing."
    )
    return chosen


def new_trainer(options: dict[str, Any]) -> Trainer:
    """A Trainer with hpnet's progress bar and its checkpoint of each epoch."""
    options = TRAINER_DEFAULTS | options
    callbacks, plugins = (as_list(options.get(name)) for name in ("callbacks", "plugins"))
    if options.get("enable_checkpointing") is not False:
        callbacks.append(EpochCheckpoint(Path(LAST)))
    shown = options.get("enable_progress_bar") is not False
    if shown and not any(isinstance(callback, ProgressBar) for callback in callbacks):
        callbacks.append(RunProgress())
    clusters = [each for each in plugins if isinstance(each, ClusterEnvironment)]
    clusters += as_list(getattr(options.get("strategy"), "cluster_environment", None))
    if options["devices"] == 1 and options.get("num_nodes", 1) == 1 and not clusters:
        plugins.append(LightningEnvironment())  # One device needs no cluster, wherever it runs.
    options = {
        "logger": False,
        "enable_checkpointing": any(isinstance(each, Checkpoint) for each in callbacks),
    } | options
    options.update(callbacks=callbacks, plugins=plugins)
    if options.get("accelerator", "auto") == "auto":  # Lightning's would also take MPS and TPUs.
        options["accelerator"] = "cuda" if CUDAAccelerator.is_available() else "cpu"
    try:
        trainer = Trainer(**options)
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise HpnetError(f"Lightning refuses the --trainer options: {error}") from error
    require(
        "Multiprocessing" not in type(trainer.strategy.launcher).__name__,
        "Spawned and forked strategies are not supported. Use --trainer.strategy ddp.",
    )
    if type(trainer.strategy.checkpoint_io) is TorchCheckpointIO:
        trainer.strategy.checkpoint_io = AtomicCheckpointIO()
    return trainer


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value] if value else []
