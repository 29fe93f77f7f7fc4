"""What all of hpnet's LightningModules share: seeding, the training history and safe resuming."""

import math
import time
from typing import Any

import numpy as np
import torch
from lightning.pytorch import LightningModule
from lightning.pytorch.tuner.lr_finder import _LRCallback
from torch import Tensor

from hpnet.errors import HpnetError, require
from hpnet.features.dataset import Dataset
from hpnet.training.migration import CHECKPOINT_VERSION

Batch = dict[str, Tensor]
History = dict[str, list[tuple[float, float]]]
SALES = "sales, or the way they are read and split,"


class Trainable(LightningModule):
    """Seeds its randomness from the run's seed and the epoch, so checkpoints need no RNG state."""

    dataset: Dataset
    seed: int
    fingerprint: str
    """The hash of the attached data set."""
    full_batch = False
    """Whether each step reads every row, in float32, and compares nearly equal losses."""

    def __init__(self) -> None:
        super().__init__()
        self.history: History = {}
        self.resolved: dict[str, Any] = {}
        """The values worked out for the options that were left unset."""
        self.optimized_by = ""
        """The optimiser and the scheduler that were chosen in place of the model's own."""
        self._losses: list[Tensor] = []
        self._speeds: list[float] = []
        self._epoch_started = time.perf_counter()
        self._epoch_rows = 0

    def default_epochs(self) -> int:
        raise NotImplementedError

    def steps_per_epoch(self) -> int:
        """Return the number of steps, which must be the same in every epoch."""
        raise NotImplementedError

    def training_tables(self) -> Batch:
        """This epoch's inputs and targets, on the device, with one row for each training row."""
        raise NotImplementedError

    def loss(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    @property
    def ranks(self) -> int:
        return self._trainer.world_size if self._trainer else 1

    @property
    def finding_rate(self) -> bool:
        """Whether Lightning's rate finder is taking its trial steps."""
        return any(
            isinstance(each, _LRCallback) for each in getattr(self._trainer, "callbacks", [])
        )

    @property
    def options(self) -> dict[str, Any]:
        """The hyperparameters, less LightningCLI's own entries."""
        return {name: value for name, value in self.hparams.items() if not name.startswith("_")}

    def option(self, name: str, fallback: Any) -> Any:
        self.resolved[name] = fallback if self.hparams[name] is None else self.hparams[name]
        return self.resolved[name]

    def require_positive(self, *names: str) -> None:
        for name in names:
            value = self.hparams[name]
            require(value is None or value > 0, f"--model.{name} must be above 0: {value}")

    def epoch_seed(self, *more: int) -> int:
        return _combined_seed(self.seed, self.current_epoch, *more)

    def row_order(self, rows: int) -> Tensor:
        self._epoch_rows = rows
        if self.full_batch:
            return torch.arange(rows)  # A fixed order keeps rounding independent of the seed.
        overfitting = getattr(self._trainer, "overfit_batches", 0)
        seed = _combined_seed(self.seed, 0) if overfitting else self.epoch_seed()
        return torch.randperm(rows, generator=torch.Generator().manual_seed(seed))

    def record(self, **values: float) -> None:
        """Log this epoch's values, which must be the same on every rank, and keep them."""
        for name, value in values.items():
            self.history.setdefault(name, []).append((self.current_epoch + 1, value))
            self.log(name, value, prog_bar=name in ("train_loss", "val_rmsle"), logger=False)
        for logger in self.loggers:
            logger.log_metrics(values, step=self.current_epoch + 1)

    def on_train_epoch_start(self) -> None:
        torch.manual_seed(self.epoch_seed(1 + self.global_rank))
        self._epoch_started = time.perf_counter()

    def training_step(self, batch: Batch, batch_index: int) -> Tensor | None:
        return self.loss(batch)

    def on_train_batch_end(self, outputs: Any, batch: Batch, batch_index: int) -> None:
        # Keep the losses on the device until the epoch ends, to avoid a synchronisation.
        if outputs:
            self._losses.append(outputs["loss"].detach())

    def on_train_epoch_end(self) -> None:
        if not self._losses:
            return
        # Lightning hands back each loss divided by the batches that it accumulates.
        losses = torch.stack(self._losses).float() * self.trainer.accumulate_grad_batches
        losses, self._losses = self.trainer.strategy.reduce(losses).cpu(), []
        if not losses.isfinite().all():
            raise HpnetError(
                f"The loss stopped being finite in epoch {self.current_epoch + 1}, so no model was "
                "written. Lower --model.learning_rate, or use --trainer.precision 32."
            )
        self.record(train_loss=float(losses.mean()))
        self._log_steps(losses[:: self.trainer.accumulate_grad_batches].tolist())
        self._speeds.append(self.rows_this_epoch() / (time.perf_counter() - self._epoch_started))

    def rows_this_epoch(self) -> int:
        return self._epoch_rows

    def rows_per_second(self) -> float:
        """Return the throughput of the median epoch, including its validation."""
        return float(np.median(self._speeds)) if self._speeds else math.nan

    def identity(self) -> dict[str, Any]:
        """What must not change between a checkpoint and the run that continues it."""
        options = {f"option --model.{name}": str(value) for name, value in self.options.items()}
        run = {
            SALES: self.fingerprint,
            "seed": self.seed,
            "optimiser": self.optimized_by or "usual",
        }
        return {"model": type(self).__name__} | run | options

    def require_identity(self, saved: dict[str, Any]) -> None:
        identity = self.identity()
        for name, then in saved.items():
            require(
                then == identity.get(name),
                f"Cannot resume: the {name} changed since the checkpoint (from {then} to "
                f"{identity.get(name)}). Put it back, or start a new run from the checkpoint with "
                "--weights in place of --ckpt_path.",
            )

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["hpnet"] = {
            "version": CHECKPOINT_VERSION,
            "identity": self.identity(),
            "history": self.history,
        }

    def _log_steps(self, losses: list[float]) -> None:
        every = self.trainer.log_every_n_steps  # type: ignore[attr-defined]
        for step, loss in enumerate(losses, self.global_step - len(losses) + 1):
            for logger in self.loggers if every and step % every == 0 else []:
                logger.log_metrics({"step_loss": loss}, step=step)


def _combined_seed(*seeds: int) -> int:
    return int(np.random.SeedSequence(seeds).generate_state(1)[0])
