"""Training the default model."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from hpnet.data.houses import Houses
from hpnet.errors import require
from hpnet.features.comparables import Search
from hpnet.features.training_sales import TrainingSales
from hpnet.networks.comparables import Appraisal, Sales, Subjects
from hpnet.networks.muon import MuonAdamW
from hpnet.training.regressor import Regressor, weighted_mean
from hpnet.training.trainable import Batch
from hpnet.valuation.comparables import ComparablesPredictor, Comparison
from hpnet.valuation.stored_network import StoredNetwork

_TYPICAL_ROWS = 15_000
_DEEP_ROWS = 5000
"""The deeper encoding overfits a smaller table."""
_HUBER = 0.3
_BASE_LOSS = 0.03
_ADJUSTED_LOSS = 0.03


class ComparablesCNN(Regressor):
    """A CNN over each house's grid of comparable sales. Unset options follow the data's size."""

    kind = "comparables"
    encoder_options = ("nearest", "alike")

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
        self.require_positive(
            "members", "width", "channels", "nearest", "alike", "batch_size", "learning_rate"
        )
        require(0 <= (dropout or 0) < 1, f"--model.dropout must be from 0 to below 1: {dropout}")
        self._sales: Sales | None = None
        self._stale = True

    def fit_encoder(self) -> tuple[Comparison, dict[str, Any]]:
        dataset, options = self.dataset, self.hparams
        sales, encoding = dataset.train.sales, dataset.encoding
        similarity = dataset.similarity
        values = dataset.train.values(sales)
        comparison = Comparison(
            similarity, options["nearest"], options["alike"], values.mean(), values.std() or 1.0
        )
        return comparison, {
            "inputs": len(encoding.curves) + len(encoding.flagged) + 3 + sales.words.shape[1],
            "levels": [len(levels) for levels in encoding.levels],
            "grid_categories": similarity.grid_categories,
            "grid_attributes": len(similarity.attributes) + len(similarity.words),
            "consensus": not dataset.options.rules_of,
            "deep": len(sales) >= _DEEP_ROWS and not dataset.options.rules_of,
            "sales": len(sales),
        }

    def shifted_encoder(self, shift: float) -> Comparison:
        return replace(self.comparison, centre=self.comparison.centre + shift)

    def network_arguments(self) -> dict[str, Any]:
        shape = dict(self.fitted_inputs.shape)
        numbers, size = shape.pop("inputs"), shape.pop("sales") / _TYPICAL_ROWS
        return shape | {
            "numbers": numbers,
            "members": self.option("members", int(np.clip(round(2 * size**-0.6), 1, 8))),
            "width": self.option("width", 16 * int(np.clip(round(4 * size**0.2), 4, 6))),
            "channels": self.hparams["channels"],
            "dropout": self.option("dropout", min(0.11 * size**-0.4, 0.35)),
        }

    @property
    def comparison(self) -> Comparison:
        return self.fitted_inputs.encoder

    def default_epochs(self) -> int:
        # A large table teaches more in each pass.
        return int(np.clip(round(14 * (self.usual_rows() / _TYPICAL_ROWS) ** -0.2), 8, 16))

    def batch_rows(self) -> int:
        rows = self.usual_rows()
        usual = int(np.clip(rows // 24, 32, max(512, min(rows // 120, self.largest_batch))))
        return self.option("batch_size", usual)

    def make_optimizer(self) -> MuonAdamW:
        network = self.network
        hidden = [
            network.numbers.linear.weight,
            network.hidden.weight,
            network.correction_hidden.weight,
            network.grid_filters,
            network.conditioning.weight,
        ]
        hidden += [network.deeper.weight] if network.deeper else []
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

    def encode(self, past: TrainingSales, houses: Houses) -> dict[str, Any]:
        return self.comparison.subjects(past.query(houses), "cpu")._asdict()

    def encode_training_rows(self, past: TrainingSales) -> dict[str, Any]:
        subjects = self.comparison.subjects(past.query_itself(), "cpu")._asdict()
        target = self.comparison.targets(past, "cpu")
        return subjects | {"target": target} | self.weight_table(past.sales)

    def forward(self, batch: Batch) -> Tensor:
        """(rows,): the members' mean estimate, on the scale of a training batch's `target`."""
        return self.appraise(batch).estimate.mean(0)

    def appraise(self, batch: Batch) -> Appraisal:
        if self._sales is None or (self._stale and not self.training):
            self._refresh()
        return self.network(Subjects(*(batch[name] for name in Subjects._fields)), self._sales)

    def loss(self, batch: Batch) -> Tensor:
        found, weight = self.appraise(batch), batch.get("weight")
        target = batch["target"].expand_as(found.estimate)
        error = found.estimate.detach() - target
        # Each comparable's adjusted price should be a fair estimate by itself, not just on average.
        shift = (found.weight * found.pull.detach()).sum(2)
        adjusted_error = (error - shift)[..., None] + found.pull
        losses = (
            F.huber_loss(found.estimate, target, reduction="none", delta=_HUBER)
            + _BASE_LOSS * F.huber_loss(found.base, target, reduction="none", delta=_HUBER)
            + _ADJUSTED_LOSS * (found.weight * adjusted_error.abs()).sum(2)
            # Laplace's likelihood, which teaches the size of the error.
            + 0.01 * (error.abs() * (-found.log_spread).exp() + found.log_spread + 2)
        )
        return weighted_mean(losses, weight)

    def values(self, batch: Batch) -> Tensor:
        return self(batch) * self.comparison.scale + self.comparison.centre

    def predictor(self, network: StoredNetwork) -> ComparablesPredictor:
        return ComparablesPredictor(self.comparison, network)

    def forget_tables(self) -> None:
        super().forget_tables()
        self._sales, self._stale = None, True

    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
        if self._stale:
            self._refresh()

    def on_train_batch_end(self, outputs: Any, batch: Batch, batch_index: int) -> None:
        super().on_train_batch_end(outputs, batch, batch_index)
        self._stale = True

    def on_validation_epoch_start(self) -> None:
        if self._stale:
            self._refresh()

    def teardown(self, stage: str) -> None:
        # A callback may have replaced the weights, and they have left the device.
        self._sales, self._stale = None, True

    def _encode_sales(self) -> dict[str, Any]:
        """The past sales as comparables, which needs no search."""
        sold = Search.of(self.past, self.comparison.similarity).sales
        target = self.comparison.targets(self.past, "cpu")
        return {"numbers": sold.numbers, "codes": sold.codes, "grid": sold.grid, "target": target}

    def _refresh(self) -> None:
        """Revalue the sales once an epoch, without gradients, which keeps a step cheap."""
        sold = self._table("sales", self._encode_sales)
        with torch.inference_mode(False), torch.autocast(self.device.type, enabled=False):
            base = self.network.base_values(sold["numbers"], sold["codes"])
        self._sales, self._stale = Sales(sold["grid"], sold["target"], base), False
