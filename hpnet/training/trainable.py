"""What every LightningModule here shares: seeding, the record of training, and safe resuming."""

import math
import time
from typing import Any

import numpy as np
import torch
from lightning.pytorch import LightningModule
from torch import Tensor

from hpnet.errors import HpnetError, require
from hpnet.features.dataset import Dataset
from hpnet.training.migration import CHECKPOINT_VERSION, migrate

History = dict[str, list[tuple[float, float]]]


class Trainable(LightningModule):
    """Draws its randomness from the seed and the epoch, so a checkpoint needs no random state."""

    dataset: Dataset
    seed: int
    full_precision = False
    """Whether mixed precision is refused, because the method compares nearly equal losses."""

    def __init__(self) -> None:
        super().__init__()
        self.history: History = {}
        self._losses: list[Tensor] = []
        self._speeds: list[float] = []

    def prepare(self, dataset: Dataset, seed: int) -> None:
        """Fit the encodings and build the network. Called once, before any Trainer sees this."""
        self.dataset, self.seed = dataset, seed
        torch.manual_seed(seed)

    def default_epochs(self) -> int:
        raise NotImplementedError

    def training_rows(self) -> int:
        """How many rows this epoch's batches are drawn from."""
        raise NotImplementedError

    def steps_per_epoch(self) -> int:
        """The same in every epoch."""
        raise NotImplementedError

    def tables(self) -> list[Tensor]:
        """This epoch's inputs and targets, on the device, with one row for each training row."""
        raise NotImplementedError

    def batch_loss(self, *batch: Tensor) -> Tensor:
        raise NotImplementedError

    def loss(self, rows: Tensor) -> Tensor:
        return self.batch_loss(*(table.index_select(0, rows) for table in self.tables()))

    def option(self, name: str, fallback: Any) -> Any:
        return fallback if self.hparams[name] is None else self.hparams[name]

    def require_positive(self, *names: str) -> None:
        for name in names:
            require(
                self.option(name, 1) > 0, f"--model.{name} must be above 0: {self.hparams[name]}"
            )

    def epoch_seed(self, *more: int) -> int:
        return int(
            np.random.SeedSequence([self.seed, self.current_epoch, *more]).generate_state(1)[0]
        )

    def record(self, **values: float) -> None:
        """Log this epoch's values, which must be the same on every rank, and keep them."""
        for name, value in values.items():
            self.history.setdefault(name, []).append((self.current_epoch + 1, value))
            shown = name in ("train_loss", "val_rmsle")
            self.log(name, value, prog_bar=shown, logger=False)
        for logger in self.loggers:
            logger.log_metrics(values, step=self.current_epoch + 1)

    def on_train_epoch_start(self) -> None:
        torch.manual_seed(self.epoch_seed(1 + self.global_rank))
        self._epoch_started = time.perf_counter()

    def training_step(self, rows: Tensor, batch_index: int) -> Tensor | None:
        loss = self.loss(rows)
        self._losses.append(loss.detach())  # Read once an epoch, so a GPU is not kept waiting.
        return loss

    def on_train_epoch_end(self) -> None:
        if not self._losses:
            return
        loss = float(self.trainer.strategy.reduce(torch.stack(self._losses).float().mean()))
        self._losses = []
        if not math.isfinite(loss):
            raise HpnetError(
                f"The loss stopped being finite in epoch {self.current_epoch + 1}, so no model was "
                "written. Lower --model.learning_rate, or use --trainer.precision 32."
            )
        self.record(train_loss=loss)
        self._speeds.append(self.rows_this_epoch() / (time.perf_counter() - self._epoch_started))

    def rows_this_epoch(self) -> int:
        return self.training_rows()

    def rows_per_second(self) -> float:
        """In the median epoch, validation included."""
        return float(np.median(self._speeds)) if self._speeds else math.nan

    def identity(self) -> dict[str, Any]:
        """What must not change between a checkpoint and the run that continues it."""
        return {
            "model": type(self).__name__,
            "sales, or the way they are read and split,": self.dataset.fingerprint,
            "seed": self.seed,
        } | {f"option --model.{name}": str(value) for name, value in self.hparams.items()}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["hpnet"] = {
            "version": CHECKPOINT_VERSION,
            "identity": self.identity(),
            "epochs": self.trainer.max_epochs,
            "history": self.history,
        }

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        migrate(checkpoint, len(self.dataset.train.sales))
        saved, identity = checkpoint["hpnet"], self.identity()
        for name, then in saved["identity"].items():
            require(
                then == identity.get(name),
                f"Cannot resume: the {name} changed since the checkpoint (from {then} to "
                f"{identity.get(name)}). Put it back, or start afresh without --ckpt_path.",
            )
        self.history = saved["history"]
