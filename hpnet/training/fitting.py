"""Trains a network on a data set, in two stages. Every command and API function uses this."""

import inspect
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.cli import LightningCLI
from lightning.pytorch.utilities.exceptions import SIGTERMException

from hpnet.errors import require
from hpnet.features.dataset import Dataset
from hpnet.training.attribute_regressor import AttributeRegressor
from hpnet.training.checkpoints import LAST, SCORED, EpochCheckpoint, module_name, read_checkpoint
from hpnet.training.datamodule import SalesDataModule
from hpnet.training.final_stage import FinalStage, scored_part
from hpnet.training.migration import migrate
from hpnet.training.papers.gan import Gan
from hpnet.training.progress import quiet_lightning
from hpnet.training.regressor import Regressor
from hpnet.training.tensorboard import board_in
from hpnet.training.trainer_options import as_list, chosen_options, new_trainer


@dataclass
class Training:
    """One network's run: a stage on the training rows, which is scored, then the final stage."""

    model: Regressor
    dataset: Dataset
    seed: int = 0
    options: dict[str, Any] = field(default_factory=dict)
    """Lightning's Trainer arguments."""
    folder: Path | None = None
    """Where TensorBoard's events and the checkpoints go. None writes neither."""
    final_stage: bool = True
    """False stops after the scored stage, for when no model is to be saved."""
    checkpointing: bool = True
    """Whether a run with a folder saves checkpoints there by default."""
    optimizer: Callable[..., torch.optim.Optimizer] | None = None
    """Makes an optimiser from the parameters, in place of the model's own and its schedule."""
    lr_scheduler: Callable[..., Any] | None = None
    """Makes a scheduler from the optimiser, in place of the model's own."""

    def __post_init__(self) -> None:
        require(
            isinstance(self.seed, int) and 0 <= self.seed < 2**32,
            f"The seed must be a whole number from 0 to {2**32 - 1}, not {self.seed!r}.",
        )
        self.options = chosen_options(self.options)
        self._use_optimizer()

    @cached_property
    def trainer(self) -> Trainer:
        options = dict(self.options)
        if self.model.full_batch and str(options.get("precision")).endswith(("16", "mixed")):
            del options["precision"]
        with quiet_lightning():
            return new_trainer(options)

    def start_from(self, path: str | Path, resuming: bool = False) -> None:
        """Load a checkpoint's encodings and, unless `resuming`, its scored weights."""
        checkpoint, model = read_checkpoint(path), self.model
        saved = checkpoint["hpnet"]
        if resuming:
            if saved.get("inputs") is not None:
                model.seed, model.fingerprint = self.seed, self.dataset.fingerprint
                model.require_identity(saved["identity"])
                model.restore_inputs(saved)
            return
        if saved.get("inputs") is None:
            model.attach(self.dataset, self.seed)
        model.on_load_checkpoint(checkpoint)
        model.load_state_dict(checkpoint["state_dict"])

    def run(self, checkpoint: str | Path | None = None) -> None:
        """Train the model, or resume the run that wrote `checkpoint`."""
        with quiet_lightning(), torch.random.fork_rng(devices=[]):
            model, trainer = self.model, self.trainer
            self._use_folder()
            model.attach(self.dataset, self.seed)
            model.history = {}
            model.recipe()  # Options that a model file cannot hold are refused before training.
            resumed = self._resumed(checkpoint)
            epochs, steps = self._length(resumed)
            share = model.hparams["final_share"]
            model.run_facts = model.run_facts | {"epochs": epochs, "max_steps": steps}
            if resumed and resumed["hpnet"]["scored_weights"] is not None:
                stage = FinalStage.resumed(resumed, share, epochs)
                if _same_length(resumed, stage, epochs, steps):
                    model.scored_weights = resumed["hpnet"]["scored_weights"]
                    return self._finish(stage, checkpoint)
                checkpoint = _scored_checkpoint(Path(str(checkpoint)), resumed)
            if not trainer.fast_dev_run:  # type: ignore[attr-defined]
                trainer.fit_loop.max_epochs = scored_part(epochs, share)
                trainer.fit_loop.epoch_loop.max_steps = scored_part(steps, share)
            self._fit(checkpoint if resumed else None)
            if trainer.fast_dev_run or not self.final_stage:  # type: ignore[attr-defined]
                return None
            following = FinalStage.after(trainer, share, epochs, steps)
            if self._keeps_checkpoints:  # Callbacks such as SWA change the weights at the very end.
                trainer.save_checkpoint(self._root / (SCORED if following else LAST), False)
            return self._finish(following, None) if following else None

    def _finish(self, stage: FinalStage, checkpoint: str | Path | None) -> None:
        stage.take_over(self.trainer)
        self._fit(checkpoint)
        self.model.end_final_stage(stage.is_complete(self.trainer))

    def _fit(self, checkpoint: str | Path | None) -> None:
        try:
            sales = SalesDataModule.of(self.dataset)
            self.trainer.fit(self.model, sales, ckpt_path=checkpoint, weights_only=True)
        except (RuntimeError, ValueError) as error:
            refused = ("Early stopping conditioned", "`val_check_interval`")
            require(not any(words in str(error) for words in refused), str(error).strip())
            raise
        except SIGTERMException:
            sys.exit(143)  # Lightning would exit with 0, as if the model had been written.

    def _resumed(self, path: str | Path | None) -> dict[str, Any] | None:
        """Load the regressor's checkpoint. A GAN's checkpoint is passed on to the GAN instead."""
        if not path:
            return None
        checkpoint = read_checkpoint(path)
        if module_name(checkpoint) == Gan.__name__:
            require(getattr(self.model, "gan_options", None), f"{path} is from a run with a GAN.")
            assert isinstance(self.model, AttributeRegressor)
            self.model.gan_checkpoint = path
            return None
        require(
            "optimizer_states" in checkpoint,
            f"{path} holds only weights, so it cannot be resumed. Start from it with --weights.",
        )
        migrate(checkpoint, len(self.dataset.train.sales))
        return checkpoint

    def _length(self, resumed: dict[str, Any] | None) -> tuple[int, int]:
        """Return the limits on epochs and steps for both stages together. -1 means no limit."""
        steps = self.options.get("max_steps", -1)
        earlier = resumed and resumed["hpnet"]["epochs"]
        usual = max(self.model.default_epochs(), self.options.get("min_epochs", 0))
        unset = -1 if steps != -1 else earlier if earlier and earlier > 0 else usual
        return self.options.get("max_epochs", unset), steps

    @property
    def _keeps_checkpoints(self) -> bool:
        asked = self.options.get("enable_checkpointing")
        return bool(self.folder and self.checkpointing) if asked is None else asked

    @property
    def _root(self) -> Path:
        return self.folder or Path(self.options.get("default_root_dir", "."), "lightning_logs")

    def _use_folder(self) -> None:
        """Point the Trainer at the run folder, which is chosen only once the rank is known."""
        trainer: Any = self.trainer
        # Under Slurm, Lightning resumes any hpc_ckpt in the root, so each run has its own.
        trainer._default_root_dir = str(self._root)
        for callback in [each for each in trainer.callbacks if isinstance(each, EpochCheckpoint)]:
            callback.path = self._root / LAST
            if not self._keeps_checkpoints:
                trainer.callbacks.remove(callback)
        logger = self.options.get("logger")
        if self.folder and logger is not False:
            own = [board_in(self.folder)] if trainer.is_global_zero else []
            trainer.loggers = own + as_list(None if logger is True else logger)

    def _use_optimizer(self) -> None:
        if not (self.optimizer or self.lr_scheduler):
            return
        model, usual = self.model, _default_options(type(self.model))
        for name in ("learning_rate", "weight_decay") if self.optimizer else ():
            require(
                model.hparams.get(name) == usual.get(name),
                f"--model.{name} belongs to the model's own optimiser. Set it on --optimizer.",
            )
        chosen = repr([self.optimizer, self.lr_scheduler])
        model.optimized_by = re.sub(r" at 0x\w+", "", chosen)
        # As LightningCLI does, so that it also replaces a subclass's own.
        makers = model, self.optimizer, self.lr_scheduler
        vars(model)["configure_optimizers"] = partial(_chosen_optimizers, *makers)


def _chosen_optimizers(model: Regressor, make_optimizer: Any, make_scheduler: Any) -> Any:
    optimizer = make_optimizer(model.parameters()) if make_optimizer else model.make_optimizer()
    scheduler = make_scheduler(optimizer) if make_scheduler else None
    return LightningCLI.configure_optimizers(model, optimizer, scheduler)


def _default_options(kind: type) -> dict[str, Any]:
    """The defaults of a class's constructor, and of those that it passes its options on to."""
    return {
        name: parameter.default
        for parent in reversed(kind.__mro__)
        if issubclass(parent, Regressor)
        for name, parameter in inspect.signature(parent.__init__).parameters.items()
    }


def _same_length(checkpoint: dict[str, Any], stage: FinalStage, epochs: int, steps: int) -> bool:
    own = checkpoint["hpnet"]
    if "max_steps" in own:
        return (own["epochs"], own["max_steps"]) == (epochs, steps)
    # hpnet 0.2 validated in each epoch of the scored stage, and in none after it.
    scored = own["history"].get("val_loss", [(0, 0)])[-1][0]
    per_epoch = checkpoint["global_step"] // (checkpoint["epoch"] + 1)
    return stage.first_step == scored * per_epoch or own["epochs"] == epochs


def _scored_checkpoint(path: Path, checkpoint: dict[str, Any]) -> Path:
    """Find `scored.ckpt`. A run of another length must resume from before the final stage."""
    scored = path.with_name(SCORED.name)
    require(
        scored.is_file()
        and read_checkpoint(scored)["hpnet"]["identity"] == checkpoint["hpnet"]["identity"],
        f"{path} has learnt from the held-out sales, so a run of another length could not be "
        "scored. Keep its length, or train on from its scored weights with --weights.",
    )
    return scored
