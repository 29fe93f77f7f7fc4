"""Training the plain network and the CNN, in mini-batches."""

from typing import Any

import numpy as np
import torch

from hpnet.errors import require
from hpnet.features.papers.attribute_options import AttributeOptions
from hpnet.features.papers.pixel_layout import lay_out
from hpnet.training.attribute_regressor import AttributeRegressor
from hpnet.training.gan import GanOptions, can_fuse

_TYPICAL_ROWS = 15_000


class MLP(AttributeRegressor):
    """A plain fully connected network. Options left unset follow the data's size."""

    def __init__(
        self,
        attributes: AttributeOptions | None = None,
        gan: GanOptions | None = None,
        depth: int = 3,
        width: int = 128,
        dropout: float = 0.0,
        batch_size: int | None = None,
        learning_rate: float = 0.005,
        weight_decay: float | None = None,
        final_share: float = 0.25,
    ) -> None:
        """
        Args:
            attributes: The data steps.
            gan: Mix a GAN's sales into training. `{}` takes its defaults.
            depth: Hidden layers.
            width: Units in each hidden layer.
            dropout: The share of units dropped in training.
            batch_size: Sales in each step, over all devices.
            learning_rate: The peak of the schedule.
            weight_decay: AdamW's weight decay.
            final_share: The share of epochs, at the end, that also learn from the held-out sales.
        """
        super().__init__(attributes, gan, final_share)
        self.save_hyperparameters(logger=False)
        self.keep_options_plain()
        self.require_positive("depth", "width", "batch_size", "learning_rate")
        require(0 <= dropout < 1, f"--model.dropout must be from 0 to below 1: {dropout}")
        require((weight_decay or 0) >= 0, f"--model.weight_decay must be 0 or more: {weight_decay}")

    def default_epochs(self) -> int:
        size = len(self.dataset.train.sales) / _TYPICAL_ROWS
        return int(np.clip(round(32 * size**-0.3), 12, 60))

    def steps_per_epoch(self) -> int:
        rows = len(self._training) + len(self._generated)
        usual = int(np.clip(rows // 16, 32, max(256, min(rows // 200, self.largest_batch))))
        return max(1, rows // max(self.option("batch_size", usual), self.trainer.world_size))

    def configure_optimizers(self) -> torch.optim.AdamW:
        # Decay acts at every step, so a long run needs less of it for the same effect.
        steps = self.steps_per_epoch() * self.default_epochs()
        decay = self.option("weight_decay", min(400 / steps, 2.0))
        return torch.optim.AdamW(
            self.network.parameters(),
            self.hparams["learning_rate"],
            weight_decay=decay,
            fused=can_fuse(self),
        )

    def build(self, kind: str, **arguments: object) -> torch.nn.Module:
        shared = {name: self.hparams[name] for name in ("depth", "width", "dropout")}
        return super().build(kind, **shared, **arguments)

    def build_for(self, inputs: np.ndarray) -> None:
        self.build("dense", inputs=inputs.shape[1])


class CNN(MLP):
    """A CNN+FCNN over each house's pixel matrix. Options left unset follow the data's size."""

    def __init__(
        self,
        channels: int = 16,
        convolutions: int = 1,
        kernel: int = 3,
        pool: int = 2,
        depth: int = 2,
        **options: Any,
    ) -> None:
        """
        Args:
            channels: Filters in the first convolution. Each later one has twice as many.
            convolutions: Blocks of convolution, ReLU and max pooling.
            kernel: The side of a filter, in pixels.
            pool: The side of the pooling window. 1 turns pooling off.
            depth: Dense hidden layers after the convolutions.
        """
        super().__init__(depth=depth, **options)
        self.require_positive("channels", "convolutions", "kernel", "pool")

    def build_for(self, inputs: np.ndarray) -> None:
        options = self.hparams
        self.build(
            "pixels",
            layout=lay_out(inputs, self.data_steps.layout).tolist(),
            channels=[options["channels"] * 2**block for block in range(options["convolutions"])],
            kernel=options["kernel"],
            pool=options["pool"],
        )
