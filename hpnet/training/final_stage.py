"""The final stage, which continues training the scored network on every sale before it is saved."""

import math
from typing import Any, cast

from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import (
    BaseFinetuning,
    BatchSizeFinder,
    LearningRateFinder,
    ModelSummary,
    StochasticWeightAveraging,
    Timer,
    WeightAveraging,
)
from lightning.pytorch.utilities.types import LRSchedulerConfig

from hpnet.training.regressor import Regressor
from hpnet.training.schedule import OneCycle

_PEAK_FACTOR = 0.5
# These callbacks act on the scored weights, which the final stage only continues from.
_FIRST_STAGE_ONLY = (
    BaseFinetuning,
    BatchSizeFinder,
    LearningRateFinder,
    ModelSummary,
    StochasticWeightAveraging,
    WeightAveraging,
)


def scored_part(length: int, final_share: float) -> int:
    """Return how many of a run's epochs or steps precede the final stage. -1 means no limit."""
    return length if length == -1 else length - int(length * final_share + 1e-9)


class FinalStage(Callback):
    """A second `fit` by the same Trainer and optimiser, with one short learning-rate cycle.

    No rows are left to validate on, so callbacks that monitor a metric are removed.
    """

    def __init__(
        self, first_step: int, steps: int, last_epoch: int, peaks: list[float] | None
    ) -> None:
        self.first_step, self.steps, self.last_epoch = first_step, steps, last_epoch
        self.peaks = peaks
        self._optimizers: list[Any] = []

    @classmethod
    def after(cls, trainer: Trainer, share: float, epochs: int, steps: int) -> "FinalStage | None":
        """Plan the stage that follows the trainer's fit, or return None if nothing is left.

        Args:
            trainer: The Trainer that has just run the scored stage.
            share: The model's `final_share`.
            epochs: The whole run's limit on epochs, or -1.
            steps: The whole run's limit on steps, or -1.
        """
        timers = [each for each in trainer.callbacks if isinstance(each, Timer)]  # type: ignore[attr-defined]
        if any((each.time_remaining() or 0) < 0 for each in timers):
            return None
        done, epoch = trainer.global_step, trainer.current_epoch
        per_epoch = math.ceil(trainer.num_training_batches / trainer.accumulate_grad_batches)
        if done == trainer.max_steps:
            length = steps - done
        elif epoch == trainer.max_epochs:
            length = (epochs - epoch) * per_epoch
        else:  # A run that stopped early keeps the same proportions.
            length = int(epoch * share / (1 - share) + 1e-9) * per_epoch
        length = length if steps == -1 else min(length, steps - done)
        length = length if epochs == -1 else min(length, (epochs - epoch) * per_epoch)
        if length <= 0:
            return None
        stage = cls(done, length, epoch + math.ceil(length / per_epoch), _peaks(trainer))
        stage._optimizers = trainer.optimizers
        return stage

    @classmethod
    def resumed(cls, checkpoint: dict[str, Any], share: float, epochs: int) -> "FinalStage":
        if state := checkpoint.get("callbacks", {}).get(cls.__qualname__):
            return cls(**state)
        # hpnet 0.2 ran both stages in one fit, and always for whole epochs.
        per_epoch = checkpoint["global_step"] // (checkpoint["epoch"] + 1)
        scored = scored_part(epochs, share)
        return cls(scored * per_epoch, (epochs - scored) * per_epoch, epochs, None)

    def take_over(self, trainer: Any) -> None:
        """Set the Trainer up for this stage."""
        trainer.callbacks = [self, *filter(_runs_in_final_stage, trainer.callbacks)]
        for timer in (each for each in trainer.callbacks if isinstance(each, Timer)):
            timer.load_state_dict(timer.state_dict())  # So that it counts the time already spent.
        trainer.limit_val_batches = 0
        trainer.fit_loop.max_epochs = self.last_epoch
        if trainer.max_steps != -1:
            trainer.fit_loop.epoch_loop.max_steps = self.first_step + self.steps

    def is_complete(self, trainer: Trainer) -> bool:
        """Whether the cycle finished. Weights that stop at a high learning rate are noisy."""
        return trainer.current_epoch >= self.last_epoch

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._optimizers:
            trainer.optimizers = self._optimizers
            for optimizer in self._optimizers:
                optimizer.load_state_dict(optimizer.state_dict())  # Back onto the device.
            cast(Regressor, pl_module).begin_final_stage()
        if pl_module.automatic_optimization:
            self.peaks = self.peaks or _peaks(trainer)
            cycle = OneCycle(trainer.optimizers[0], list(self.peaks))
            trainer.strategy.lr_scheduler_configs = [LRSchedulerConfig(cycle, interval="step")]

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        for config in trainer.lr_scheduler_configs:
            cast(OneCycle, config.scheduler).seek(trainer.global_step - self.first_step, self.steps)

    def state_dict(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in ("first_step", "steps", "last_epoch", "peaks")
        }


def _peaks(trainer: Trainer) -> list[float]:
    """Half of hpnet's own peak or, after a user's schedule, the rate at which that ended."""
    for config in trainer.lr_scheduler_configs:
        if isinstance(config.scheduler, OneCycle):
            return [_PEAK_FACTOR * peak for peak in config.scheduler.peaks]
    return [float(group["lr"]) for group in trainer.optimizers[0].param_groups]


def _runs_in_final_stage(callback: Callback) -> bool:
    return not isinstance(callback, _FIRST_STAGE_ONLY) and not hasattr(callback, "monitor")
