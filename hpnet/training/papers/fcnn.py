"""Training the data fusion paper's tansig network, on all rows at once."""

import math
from collections.abc import Callable
from typing import Any, Literal, cast

import numpy as np
import torch
from torch import Tensor

from hpnet.errors import require
from hpnet.features.papers.attribute_options import AttributeOptions, require_choice
from hpnet.features.papers.attributes import SCALINGS
from hpnet.features.training_sales import TrainingSales
from hpnet.networks.papers.full_batch import (
    FullBatchAdam,
    FullBatchOptimizer,
    GradientDescent,
    Traingdx,
)
from hpnet.networks.papers.tansig import ACTIVATIONS
from hpnet.training.attribute_regressor import AttributeRegressor
from hpnet.training.papers.gan import GanOptions
from hpnet.training.trainable import Batch

_OPTIMIZERS = {"traingdx": Traingdx, "traingd": GradientDescent, "adam": FullBatchAdam}
_SCORED_EPOCHS = 40
_UPDATES_BETWEEN_STOP_CHECKS = 100
_FEWEST_VALIDATION_ROWS = 1500


class FCNN(AttributeRegressor):
    """A small, deep tanh network. One Lightning epoch is one step of many full-batch updates."""

    kind = "tansig"
    encoder_options = ("attributes", "scaling")
    full_batch = True

    def __init__(
        self,
        attributes: AttributeOptions | None = None,
        gan: GanOptions | None = None,
        members: int = 3,
        depth: int = 5,
        width: int = 4,
        activation: Literal["tanh", "sigmoid", "relu", "leaky_relu"] = "tanh",
        scaling: Literal["range", "centred", "standard"] = "centred",
        optimizer: Literal["traingdx", "traingd", "adam"] = "traingdx",
        learning_rate: float = 0.01,
        updates: int = 8000,
        goal: float = 1e-5,
        least_gradient: float = 1e-5,
        patience: int | None = 500,
        most_rows: int | None = 10_000,
        final_share: float = 0.2,
    ) -> None:
        """
        Args:
            attributes: The `AttributeOptions`, which say how attributes become inputs.
            gan: Mix a GAN's sales into training. `{}` takes its defaults.
            members: Seeds trained side by side and averaged. Member i has the run's seed plus i.
            depth: Hidden layers.
            width: Units in each hidden layer.
            activation: The hidden layers' activation. The output is always tanh.
            scaling: The inputs' scaling. range: from -1 to 1, as in the paper. centred: within -1
                to 1, with the mean at 0. standard: standard scores.
            optimizer: The full-batch update rule.
            learning_rate: The rate, or for traingdx the first one.
            updates: Stop after this many updates, which the paper and MATLAB call epochs.
            goal: Stop at this mean squared error, with prices scaled to [-1, 1].
            least_gradient: Stop when the gradient is shorter than this.
            patience: Stop after this many updates in a row that validate worse than the best, and
                keep the best weights. null never looks at the validation rows.
            most_rows: Learn from a fixed random sample of this many rows, since every update
                reads them all. Up to half as many, or 1,500, validate. null takes every row.
            final_share: The share of updates, at the end, that also learn from the held-out sales.
        """
        super().__init__(attributes, gan, final_share)
        self.automatic_optimization, self.scaling = False, scaling
        self.require_positive(
            "members", "depth", "width", "learning_rate", "updates", "patience", "most_rows"
        )
        require_choice("--model.activation", activation, ACTIVATIONS)
        require_choice("--model.scaling", scaling, SCALINGS)
        require_choice("--model.optimizer", optimizer, _OPTIMIZERS)
        for name, value in ("goal", goal), ("least_gradient", least_gradient):
            require(value >= 0, f"--model.{name} must be 0 or more: {value}")
        self._updates_per_epoch = math.ceil(updates / _SCORED_EPOCHS)

    def network_arguments(self) -> dict[str, Any]:
        shape = {name: self.hparams[name] for name in ("depth", "width", "activation", "members")}
        return shape | {"inputs": self.fitted_inputs.shape["inputs"], "seed": self.seed}

    def default_epochs(self) -> int:
        scored = math.ceil(self.hparams["updates"] / self._updates_per_epoch)
        return math.ceil(scored / (1 - self.hparams["final_share"]) - 1e-9)

    def encode_training_rows(self, past: TrainingSales) -> dict[str, Any]:
        return _sample(super().encode_training_rows(past), self.hparams["most_rows"])

    def batch_rows(self) -> int:
        return min(self.usual_rows(), self.hparams["most_rows"] or self.usual_rows())

    def steps_per_epoch(self) -> int:
        return 1

    def make_optimizer(self) -> FullBatchOptimizer:
        rules = {
            key: self.hparams[key] for key in ("goal", "least_gradient", "patience", "updates")
        }
        return _OPTIMIZERS[self.hparams["optimizer"]](
            self.network.parameters(), self.hparams["learning_rate"], **rules
        )

    def configure_optimizers(self) -> FullBatchOptimizer:
        return self.make_optimizer()

    def forward(self, batch: Batch) -> Tensor:
        with torch.autocast(self.device.type, enabled=False):
            return super().forward(batch)

    def setup(self, stage: str) -> None:
        super().setup(stage)
        require(
            getattr(self.trainer.precision_plugin, "scaler", None) is None,
            "FCNN trains in float32, so it takes no gradient scaler. Use precision 32.",
        )

    def begin_final_stage(self) -> None:
        super().begin_final_stage()
        share = self.hparams["final_share"]
        self._optimizer.restart(share / (1 - share))

    def on_train_epoch_start(self) -> None:
        require(
            isinstance(self._optimizer, FullBatchOptimizer)
            and not self.trainer.lr_scheduler_configs,
            "FCNN's optimiser sets its own rate and stops by its own rules, so it takes no other "
            "optimiser, scheduler, rate finder or SWA. Choose one with --model.optimizer.",
        )
        super().on_train_epoch_start()

    def training_step(self, batch: Batch, batch_index: int) -> Tensor:
        closure, optimizer = self._closure(batch), self._optimizer
        self._passes = 1
        with torch.autocast(self.device.type, enabled=False):
            for update in range(self._updates_per_epoch - 1):
                optimizer.step(closure)
                self._passes += 1
                if update % _UPDATES_BETWEEN_STOP_CHECKS == 0 and not optimizer.running().any():
                    break
            # Lightning counts only the steps that pass through its wrapper.
            cast(Any, self.optimizers()).step(closure=closure)
        return optimizer.progress["losses"][:, 0].mean()

    def rows_this_epoch(self) -> int:
        return super().rows_this_epoch() * self._passes

    def on_train_epoch_end(self) -> None:
        if not self._losses:
            return
        super().on_train_epoch_end()
        state = self._optimizer.progress
        self.record(
            gradient_norm=float(state["gradient"].norm(dim=1).mean()),
            learning_rate=float(state["rate"].mean()),
            validation_failures=float(state["failures"].mean()),
        )
        if not self.finishing:
            self.findings["stops"] = self._stops()

    def on_fit_end(self) -> None:
        """End with the weights that validated best."""
        if "losses" in self._optimizer.progress:
            self.network.load_state_dict({"weights": self._optimizer.kept()[0]})

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["hpnet"]["stops"] = self.findings.get("stops", [])

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self.findings["stops"] = checkpoint["hpnet"]["stops"]

    @property
    def _optimizer(self) -> FullBatchOptimizer:
        return cast(FullBatchOptimizer, self.trainer.optimizers[0])

    def _closure(self, batch: Batch) -> Callable[[], Tensor]:
        """This rank's share of the losses and the gradient, summed over all ranks."""
        ranks, weights = self.trainer.world_size, self.network.weights
        inputs, targets, shares = self._with_validation_rows(batch)

        def closure() -> Tensor:
            losses, gradient = self.network.backpropagate(inputs, targets, shares)
            if ranks > 1:
                both = torch.cat([losses, gradient], dim=1)
                both = self.trainer.strategy.reduce(both, reduce_op="sum")
                losses, gradient = both.tensor_split([shares.shape[1]], dim=1)
            weights.grad = gradient
            return losses

        return closure

    def _with_validation_rows(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Inputs with the rows last, targets, and each row's weight in the two losses.

        The validation rows share the training rows' pass, which saves a second one.
        """
        weight = batch.get("weight", torch.ones_like(batch["target"]))
        parts = [(batch["inputs"], batch["target"], weight / self._epoch_rows)]
        # The final stage has learnt from the validation rows, so it checks nothing on them.
        if self.hparams["patience"] is not None and not self.finishing:
            most = self.hparams["most_rows"]
            held = _sample(
                self.held_out_tables("validation"), most and max(most // 2, _FEWEST_VALIDATION_ROWS)
            )
            mine = slice(self.global_rank, None, self.ranks)
            share = torch.full_like(held["target"], 1 / len(held["target"]))
            parts.append((held["inputs"][mine], held["target"][mine], share[mine]))
        inputs, targets, weights = zip(*parts, strict=True)
        shares = [weight[:, None] for weight in weights]
        return torch.cat(inputs).T.contiguous(), torch.cat(targets), torch.block_diag(*shares)

    def _stops(self) -> list[dict[str, Any]]:
        """For each member, the updates it took and the rule that stopped it, if one has."""
        rules = self._optimizer.stops()
        return [
            {"updates": int(taken), "rule": next((k for k, met in rules.items() if met[i]), None)}
            for i, taken in enumerate(self._optimizer.progress["updates"])
        ]


def _sample(tables: dict[str, Any], most: int | None) -> dict[str, Any]:
    if most is None or len(tables["target"]) <= most:
        return tables
    rows = np.random.default_rng(0).permutation(len(tables["target"]))[:most]
    return {name: table[rows] for name, table in tables.items()}
