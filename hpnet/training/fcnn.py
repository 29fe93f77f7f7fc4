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
from hpnet.networks.full_batch import FullBatchAdam, FullBatchOptimizer, GradientDescent, Traingdx
from hpnet.networks.tansig import ACTIVATIONS
from hpnet.training.attribute_regressor import AttributeRegressor
from hpnet.training.gan import GanOptions

_OPTIMIZERS = {"traingdx": Traingdx, "traingd": GradientDescent, "adam": FullBatchAdam}
_SCORED_EPOCHS = 40
_UPDATES_BETWEEN_LOOKS = 100
_FEWEST_WATCHED = 1500


class FCNN(AttributeRegressor):
    """A small, deep tanh network. One Lightning epoch is one step of many full-batch updates."""

    full_precision = True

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
            attributes: The data steps.
            gan: Mix a GAN's sales into training. `{}` takes its defaults.
            members: Seeds trained side by side and averaged. Member i has the run's seed plus i.
            depth: Hidden layers.
            width: Units in each hidden layer.
            activation: Of the hidden layers. The output is always tanh.
            scaling: Of the inputs. range: from -1 to 1, as in the paper. centred: within -1 to 1,
                with the mean at 0. standard: standard scores.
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
        self.save_hyperparameters(logger=False)
        self.keep_options_plain()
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

    def build_for(self, inputs: np.ndarray) -> None:
        shape = {name: self.hparams[name] for name in ("depth", "width", "activation", "members")}
        self.build("tansig", inputs=inputs.shape[1], seed=self.seed, **shape)

    def default_epochs(self) -> int:
        scored = math.ceil(self.hparams["updates"] / self._updates_per_epoch)
        return math.ceil(scored / (1 - self.final_share) - 1e-9)

    def load_sales(self, past: TrainingSales) -> None:
        super().load_sales(past)
        self._watched = self._held, self._held_targets
        if most := self.hparams["most_rows"]:
            self._inputs, self._targets = _sample(self._inputs, self._targets, most)
            self._watched = _sample(*self._watched, max(most // 2, _FEWEST_WATCHED))

    def steps_per_epoch(self) -> int:
        return 1

    def configure_optimizers(self) -> FullBatchOptimizer:
        rules = {
            key: self.hparams[key] for key in ("goal", "least_gradient", "patience", "updates")
        }
        self._optimizer = _OPTIMIZERS[self.hparams["optimizer"]](
            self.network.parameters(), self.hparams["learning_rate"], **rules
        )
        return self._optimizer

    def on_train_epoch_start(self) -> None:
        was_finishing = self.finishing
        super().on_train_epoch_start()
        if self.finishing and not was_finishing:
            self._optimizer.restart(self.final_share / (1 - self.final_share))

    def training_step(self, rows: Tensor, batch_index: int) -> None:
        closure = self._closure(rows.sort().values)  # Sorted, so rounding ignores the seed.
        self._passes = 1
        for update in range(self._updates_per_epoch - 1):
            self._optimizer.step(closure)
            self._passes += 1
            if update % _UPDATES_BETWEEN_LOOKS == 0 and not self._optimizer.running().any():
                break
        # Lightning counts only the steps that pass through its wrapper.
        cast(Any, self.optimizers()).step(closure=closure)
        self._losses.append(self._optimizer.progress["losses"][:, 0].mean())

    def rows_this_epoch(self) -> int:
        return self.training_rows() * self._passes

    def on_train_epoch_end(self) -> None:
        super().on_train_epoch_end()
        state = self._optimizer.progress
        self.record(
            gradient_norm=float(state["gradient"].norm(dim=1).mean()),
            learning_rate=float(state["rate"].mean()),
            validation_failures=float(state["failures"].mean()),
        )
        if not self.finishing:
            self.findings["stops"] = self._stops()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["hpnet"]["stops"] = self.findings.get("stops", [])

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self.findings["stops"] = checkpoint["hpnet"]["stops"]

    def _closure(self, rows: Tensor) -> Callable[[], Tensor]:
        """This rank's share of the losses and the gradient, summed over all ranks."""
        ranks, weights = self.trainer.world_size, self.network.weights
        inputs, targets, shares = self._batch(rows)

        def closure() -> Tensor:
            losses = (self.network(inputs) - targets).square() @ shares
            # Not `backward`, which would start DDP's own, unweighted, reduction.
            (gradient,) = torch.autograd.grad(losses[:, 0].sum(), weights)
            if ranks > 1:
                both = torch.cat([losses.detach(), gradient], dim=1)
                both = self.trainer.strategy.reduce(both, reduce_op="sum")
                losses, gradient = both.tensor_split([shares.shape[1]], dim=1)
            weights.grad = gradient
            return losses

        return closure

    def _batch(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Inputs, targets, and each row's weight in the training and the validation loss.

        Validation rows ride along with the training rows, which saves a second pass.
        """
        parts = [(self._inputs[rows], self._targets[rows], len(self._targets))]
        if len(self._held) and self.hparams["patience"] is not None:
            mine = slice(self.global_rank, None, self.trainer.world_size)
            held, held_targets = self._watched
            parts.append((held[mine], held_targets[mine], len(held)))
        inputs, targets, _ = zip(*parts, strict=True)
        shares = [torch.full_like(target, 1 / total)[:, None] for _, target, total in parts]
        by_column = torch.cat(inputs).T.contiguous().T  # The order in which the network reads.
        return by_column, torch.cat(targets), torch.block_diag(*shares)

    def _stops(self) -> list[dict[str, Any]]:
        """For each member, the updates it took and the rule that stopped it, if one has."""
        rules = self._optimizer.stops()
        return [
            {"updates": int(taken), "rule": next((k for k, met in rules.items() if met[i]), None)}
            for i, taken in enumerate(self._optimizer.progress["updates"])
        ]

    def _weights(self) -> dict[str, Tensor]:
        if not self._optimizer.progress:
            return super()._weights()
        return {"weights": self._optimizer.kept()[0].clone()}


def _sample(inputs: Tensor, targets: Tensor, most: int) -> tuple[Tensor, Tensor]:
    if len(targets) <= most:
        return inputs, targets
    rows = np.random.default_rng(0).permutation(len(targets))[:most]
    with torch.inference_mode(False):
        return inputs[rows], targets[rows]
