"""The base of every network that values houses.

One run has two parts. The first learns from the training rows, and its weights are the ones that
are scored. The last few epochs go on to learn from every sale, and give the saved model.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hpnet.errors import require
from hpnet.evaluation.metrics import score
from hpnet.features.training_sales import TrainingSales
from hpnet.training.trainable import Trainable
from hpnet.valuation.predictor import Predictor
from hpnet.valuation.stored_network import StoredNetwork, build_network

_WARM_UP = 0.25
_FINAL_PEAK = 0.5


class Regressor(Trainable):
    """A network that values houses."""

    network: Any
    skip_final_part = False
    """Stop after the first part, when the saved model is not wanted."""

    def __init__(self, final_share: float) -> None:
        super().__init__()
        require(
            0 <= final_share < 1, f"--model.final_share must be from 0 to below 1: {final_share}"
        )
        self.final_share = final_share
        self.scored_weights: dict[str, Tensor] | None = None
        self._loaded: TrainingSales | None = None

    def load_sales(self, past: TrainingSales) -> None:
        """Put the past's rows on the device and, unless finishing, the validation rows."""
        raise NotImplementedError

    def validation_values(self, rows: Tensor) -> Tensor:
        """Log prices, less the market's level, for these positions among the validation rows."""
        raise NotImplementedError

    def predictor(self, network: StoredNetwork) -> Predictor:
        raise NotImplementedError

    def prerequisite(self) -> Trainable | None:
        """A module to train before this one."""
        return None

    def build(self, kind: str, **arguments: Any) -> nn.Module:
        self._recipe = kind, arguments
        self.network = build_network(kind, arguments)
        return self.network

    def predictors(self) -> tuple[Predictor, Predictor]:
        """The predictor that never saw a held-out row, and the one that draws on every sale."""
        final = self._weights()
        scored, saved = (
            StoredNetwork(
                *self._recipe, {name: each.cpu().numpy() for name, each in weights.items()}
            )
            for weights in (self.scored_weights or final, final)
        )
        return self.predictor(scored), self.predictor(saved)

    @property
    def largest_batch(self) -> int:
        """A GPU takes a large batch in the time of a small one."""
        return 8192 if self.trainer.strategy.root_device.type == "cuda" else 1024

    @property
    def scored_epochs(self) -> int:
        epochs = self.trainer.max_epochs or 1
        return epochs - int(epochs * self.final_share + 1e-9)

    @property
    def finishing(self) -> bool:
        """Whether this epoch learns from the held-out rows too."""
        return self.scored_weights is not None

    @property
    def past(self) -> TrainingSales:
        return self.dataset.everything if self.finishing else self.dataset.train

    def on_train_epoch_start(self) -> None:
        if self.current_epoch >= self.scored_epochs and not self.finishing:
            self.scored_weights = self._weights()
        self._load()
        super().on_train_epoch_start()

    def on_train_batch_start(self, rows: Tensor, batch_index: int) -> None:
        if self.automatic_optimization:
            rate = self.hparams["learning_rate"] * self._schedule(batch_index)
            for group in self.trainer.optimizers[0].param_groups:
                group["lr"] = rate

    def on_train_epoch_end(self) -> None:
        super().on_train_epoch_end()
        if self.automatic_optimization:
            self.record(learning_rate=self.trainer.optimizers[0].param_groups[0]["lr"])
        if self.skip_final_part and self.current_epoch + 1 >= self.scored_epochs:
            self.trainer.should_stop = True

    def on_validation_epoch_start(self) -> None:
        self._load()
        self._validated = torch.zeros(len(self.dataset.validation), device=self.device)

    def validation_step(self, rows: Tensor, batch_index: int) -> None:
        if len(rows) and not self.finishing:
            self._validated[rows] += self.validation_values(rows).float()

    def on_validation_epoch_end(self) -> None:
        if self.finishing or self.trainer.sanity_checking:
            return
        held = self.dataset.validation
        values = self.trainer.strategy.reduce(self._validated, reduce_op="sum").cpu().numpy()
        log_estimate = (values + self.dataset.train.index(held.day)).clip(-100, 100)
        scores = score(np.exp(log_estimate), held.price)
        self.record(val_loss=scores["rmsle"] ** 2, **{f"val_{k}": v for k, v in scores.items()})

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["hpnet"]["scored_weights"] = self.scored_weights

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self.scored_weights = checkpoint["hpnet"]["scored_weights"]

    def _load(self) -> None:
        if self._loaded is not self.past:
            self.load_sales(self.past)
            self._loaded = self.past

    def _weights(self) -> dict[str, Tensor]:
        return {name: each.detach().clone() for name, each in self.network.state_dict().items()}

    def _schedule(self, batch_index: int) -> float:
        """One cycle for each part of the run, as a share of the peak learning rate."""
        epoch = self.current_epoch + (batch_index + 0.5) / self.steps_per_epoch()
        if epoch < self.scored_epochs:
            progress, peak = epoch / self.scored_epochs, 1.0
        else:
            remaining = (self.trainer.max_epochs or 1) - self.scored_epochs
            progress, peak = (epoch - self.scored_epochs) / remaining, _FINAL_PEAK
        if progress < _WARM_UP:
            return peak * (0.04 + 0.96 * progress / _WARM_UP)
        return peak * (1 + math.cos(math.pi * (progress - _WARM_UP) / (1 - _WARM_UP))) / 2
