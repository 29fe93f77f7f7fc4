"""Training the default model."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from hpnet.errors import require
from hpnet.features.dataset import Dataset
from hpnet.features.training_sales import TrainingSales
from hpnet.networks.comparables import Sales, Subjects
from hpnet.networks.muon import MuonAdamW
from hpnet.training.regressor import Regressor
from hpnet.valuation.comparables import ComparablesPredictor, Comparison
from hpnet.valuation.stored_network import StoredNetwork

_TYPICAL_ROWS = 15_000
_HUBER = 0.3
_BASE_LOSS = 0.08
_ADJUSTED_LOSS = 0.03


class ComparablesCNN(Regressor):
    """A CNN over each house's grid of comparable sales. Unset options follow the data's size."""

    def __init__(
        self,
        members: int | None = None,
        width: int | None = None,
        channels: int = 24,
        nearest: int = 12,
        alike: int = 8,
        dropout: float | None = None,
        batch_size: int | None = None,
        learning_rate: float = 0.02,
        weight_decay: float | None = None,
        final_share: float = 0.35,
    ) -> None:
        """
        Args:
            members: Networks trained side by side and averaged.
            width: Units in each layer of a house's encoding.
            channels: Filters run over each row of the grid.
            nearest: Comparables chosen by distance.
            alike: More comparables, chosen by distance and attributes together.
            dropout: The share of units dropped in training.
            batch_size: Sales in each step, over all devices.
            learning_rate: The peak of the schedule.
            weight_decay: AdamW's weight decay.
            final_share: The share of epochs, at the end, that also learn from the held-out sales.
        """
        super().__init__(final_share)
        self.save_hyperparameters(logger=False)
        self.require_positive(
            "members", "width", "channels", "nearest", "alike", "batch_size", "learning_rate"
        )
        require(0 <= (dropout or 0) < 1, f"--model.dropout must be from 0 to below 1: {dropout}")

    def prepare(self, dataset: Dataset, seed: int) -> None:
        super().prepare(dataset, seed)
        options, sales, encoding = self.hparams, dataset.train.sales, dataset.encoding
        similarity = dataset.similarity
        values = dataset.train.values(sales)
        self._comparison = Comparison(
            similarity,
            options["nearest"],
            options["alike"],
            values.mean(),
            values.std() or 1.0,
        )
        self._size = len(sales) / _TYPICAL_ROWS
        self.build(
            "comparables",
            numbers=len(encoding.curves) + len(encoding.flagged) + 3,
            levels=[len(levels) for levels in encoding.levels],
            grid_categories=len(similarity.categories),
            grid_attributes=len(similarity.attributes),
            members=self.option("members", int(np.clip(round(2 * self._size**-0.6), 1, 8))),
            width=self.option("width", 16 * int(np.clip(round(4 * self._size**0.2), 4, 6))),
            channels=options["channels"],
            consensus=not dataset.options.rules_of,
            dropout=self.option("dropout", min(0.11 * self._size**-0.4, 0.35)),
        )

    def default_epochs(self) -> int:
        # A large table teaches more in each pass.
        return int(np.clip(round(28 * self._size**-0.3), 8, 18))

    def training_rows(self) -> int:
        return len(self.past.sales)

    def steps_per_epoch(self) -> int:
        rows = len(self.dataset.train.sales)
        usual = int(np.clip(rows // 24, 32, max(512, min(rows // 120, self.largest_batch))))
        return max(1, rows // max(self.option("batch_size", usual), self.trainer.world_size))

    def configure_optimizers(self) -> MuonAdamW:
        network = self.network
        hidden = [
            network.numbers.linear.weight,
            network.hidden.weight,
            network.correction_hidden.weight,
            network.grid_filters,
            network.conditioning.weight,
        ]
        free = [network.numbers.frequency, network.numbers.phase]
        free += [network.grid_price_filters, network.grid_scores]
        rest = [w for w in network.parameters() if not any(w is other for other in hidden + free)]
        groups: list[dict[str, Any]] = [
            {"params": hidden, "muon": 2.0},
            {"params": free, "weight_decay": 0.0},
            {"params": rest},
        ]
        # Decay acts at every step, so a long run needs less of it for the same effect.
        steps = self.steps_per_epoch() * self.default_epochs()
        return MuonAdamW(
            groups,
            self.hparams["learning_rate"],
            self.option("weight_decay", min(100 / steps, 1.0)),
        )

    def load_sales(self, past: TrainingSales) -> None:
        comparison = self._comparison
        self._subjects = comparison.subjects(past.query_itself(), self.device)
        self._targets = comparison.targets(past, self.device)
        if not self.finishing:
            self._held = comparison.subjects(past.query(self.dataset.validation), self.device)
        self._refresh()

    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
        if self._stale:
            self._refresh()

    def on_validation_epoch_start(self) -> None:
        super().on_validation_epoch_start()
        if self._stale:
            self._refresh()

    def tables(self) -> list[Tensor]:
        return [*self._subjects, self._targets]

    def batch_loss(self, *batch: Tensor) -> Tensor:
        self._stale = True
        found = self.network(Subjects(*batch[:-1]), self._sales)
        target = batch[-1].expand_as(found.estimate)
        error = found.estimate.detach() - target
        # Each comparable's adjusted price should be a fair estimate by itself, not just on average.
        shift = (found.weight * found.pull.detach()).sum(2)
        adjusted_error = (error - shift)[..., None] + found.pull
        return (
            F.huber_loss(found.estimate, target, delta=_HUBER)
            + _BASE_LOSS * F.huber_loss(found.base, target, delta=_HUBER)
            + _ADJUSTED_LOSS * (found.weight * adjusted_error.abs()).sum(2).mean()
            # Laplace's likelihood, which teaches the size of the error.
            + 0.01 * (error.abs() * (-found.log_spread).exp() + found.log_spread + 2).mean()
        )

    def validation_values(self, rows: Tensor) -> Tensor:
        estimate = self.network(self._held.take(rows), self._sales).estimate.mean(0)
        return estimate * self._comparison.scale + self._comparison.centre

    def predictor(self, network: StoredNetwork) -> ComparablesPredictor:
        return ComparablesPredictor(self._comparison, network)

    def _refresh(self) -> None:
        """Revalue the sales once an epoch, without gradients, which keeps a step cheap."""
        with torch.inference_mode(False):
            base = self.network.base_values(self._subjects.numbers, self._subjects.codes)
        self._sales, self._stale = Sales(self._subjects.grid, self._targets, base), False
