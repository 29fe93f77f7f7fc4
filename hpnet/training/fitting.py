"""Taking a network from a data set to its predictors, under any Lightning strategy."""

import logging
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, ProgressBar
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.exceptions import MisconfigurationException, SIGTERMException
from tqdm.auto import tqdm

from hpnet.errors import HpnetError, require
from hpnet.features.dataset import Dataset
from hpnet.training.checkpoints import (
    LAST,
    AtomicCheckpointIO,
    EpochCheckpoint,
    module_name,
    read_checkpoint,
)
from hpnet.training.datamodule import SalesDataModule
from hpnet.training.migration import migrate
from hpnet.training.regressor import Regressor
from hpnet.training.trainable import Trainable

TRAINER_DEFAULTS: dict[str, Any] = {
    "devices": 1,
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
}
_ADVICE = [
    ".*is smaller than the logging interval",
    ".*It is recommended to use `self.log",
    ".*GPU available but not used",
    ".*The `srun` command is available",
    ".*You passed in a `val_dataloader` but have no `validation_step`",
    r".*isinstance\(treespec, LeafSpec\)",
]


@dataclass
class Training:
    """One network's run."""

    model: Regressor
    dataset: Dataset
    seed: int = 0
    options: dict[str, Any] = field(default_factory=dict)
    """Lightning's Trainer arguments."""
    folder: Path | None = None
    """Where logs and checkpoints go. None writes nothing."""
    loggers: list[Any] = field(default_factory=list)

    def run(self, checkpoint: str | Path | None = None) -> None:
        """Train the model, after whatever it needs trained first."""
        epochs = self.options.get("max_epochs")
        require(
            epochs is None or epochs > 0,
            f"The learning rate follows --trainer.max_epochs, so it must be above 0, not {epochs}.",
        )
        precision = str(self.options.get("precision") or 32)
        require(
            re.fullmatch(r"32(-true)?|(bf)?16(-mixed)?", precision),
            f"--trainer.precision must be 32, bf16-mixed or 16-mixed, not {precision}.",
        )
        self.model.prepare(self.dataset, self.seed)
        resumed = read_checkpoint(checkpoint) if checkpoint else None
        first = self.model.prerequisite()
        if first is not None and (not resumed or module_name(resumed) == type(first).__name__):
            self._fit(first, checkpoint, first.default_epochs())
            checkpoint = None
        elif resumed:
            migrate(resumed, len(self.dataset.train.sales))
            epochs = epochs or resumed["hpnet"]["epochs"]
        self._fit(self.model, checkpoint, epochs or self.model.default_epochs())

    def is_leader(self) -> bool:
        """Whether this process is the one that writes files."""
        kept = ("accelerator", "strategy", "devices", "num_nodes", "plugins", "precision")
        options = {name: self.options[name] for name in kept if name in self.options}
        with _quiet_lightning():
            return _new_trainer(**TRAINER_DEFAULTS | options, logger=False).is_global_zero

    def log_to(self, folder: Path) -> None:
        """Keep checkpoints and TensorBoard's events in `folder`, beside the user's loggers."""
        self.folder, chosen = folder, self.options.get("logger")
        if chosen is not False:
            board = TensorBoardLogger(folder.parent, "", folder.name, default_hp_metric=False)
            self.loggers = [board, *_as_list(None if chosen is True else chosen)]

    def _fit(self, module: Trainable, checkpoint: str | Path | None, epochs: int) -> None:
        with _quiet_lightning():
            trainer = self._trainer(module, epochs)
            launcher = type(trainer.strategy.launcher).__name__
            require(
                "Multiprocessing" not in launcher,
                "Spawned and forked strategies are not supported. Use --trainer.strategy ddp.",
            )
            try:
                trainer.fit(
                    module,
                    SalesDataModule.of(self.dataset),
                    ckpt_path=checkpoint,
                    weights_only=True,
                )
            except RuntimeError as error:
                require("Early stopping conditioned" not in str(error), str(error))
                raise
            except SIGTERMException:
                sys.exit(143)  # Lightning would exit with 0, as if the model had been written.

    def _trainer(self, module: Trainable, epochs: int) -> Trainer:
        options = TRAINER_DEFAULTS | self.options
        callbacks, plugins = (_as_list(options.get(name)) for name in ("callbacks", "plugins"))
        if module is not self.model:
            callbacks = []  # The user's callbacks watch the regressor's metrics.
        if self.folder and options.get("enable_checkpointing") is not False:
            callbacks.append(EpochCheckpoint(self.folder / LAST))
        shown = options.get("enable_progress_bar") is not False
        if shown and not any(isinstance(callback, ProgressBar) for callback in callbacks):
            callbacks.append(RunProgress())
        if not any(hasattr(plugin, "save_checkpoint") for plugin in plugins):
            plugins.append(AtomicCheckpointIO())
        if options["devices"] == 1 and options.get("num_nodes", 1) == 1 and len(plugins) == 1:
            plugins.append(LightningEnvironment())  # One device needs no cluster, wherever it runs.
        if module.full_precision:
            options["precision"] = "32-true"
        own = {
            "max_epochs": epochs,
            "callbacks": callbacks,
            "plugins": plugins,
            "logger": self.loggers or False,
            "enable_checkpointing": any(isinstance(each, Checkpoint) for each in callbacks),
            # Under Slurm, Lightning resumes any hpc_ckpt in the root, so each run has its own.
            "default_root_dir": self.folder or Path("lightning_logs", "unused"),
        }
        return _new_trainer(**options | own)


class RunProgress(ProgressBar):
    """One bar for the whole run, since an epoch may last a few milliseconds."""

    def __init__(self) -> None:
        super().__init__()
        self._shown = True

    def disable(self) -> None:
        self._shown = False

    def enable(self) -> None:
        self._shown = True

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._bar = tqdm(
            desc=type(pl_module).__name__,
            total=trainer.max_epochs,
            initial=trainer.current_epoch,
            unit="epoch",
            mininterval=0.2 if sys.stderr.isatty() else 10,
            disable=not self._shown,
        )

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._bar.set_postfix(trainer.progress_bar_metrics, refresh=False)
        self._bar.update()

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._bar.close()

    def on_exception(self, trainer: Trainer, pl_module: LightningModule, _: BaseException) -> None:
        if hasattr(self, "_bar"):
            self._bar.close()


@contextmanager
def _quiet_lightning() -> Iterator[None]:
    """Hide Lightning's tips and advice that does not apply, and make its refusals plain errors."""
    loggers = [logging.getLogger(f"lightning.{name}") for name in ("pytorch", "fabric")]
    loggers.append(logging.getLogger("lightning.pytorch.utilities.rank_zero"))
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings():
            for advice in _ADVICE:
                warnings.filterwarnings("ignore", advice)
            yield
    except MisconfigurationException as error:
        raise HpnetError(f"Lightning refuses the --trainer options: {error}") from error
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


def _new_trainer(**options: Any) -> Trainer:
    try:
        return Trainer(**options)
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise HpnetError(f"Lightning refuses the --trainer options: {error}") from error


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list) else [value] if value else []
