"""The base class for mini-batch networks over a house's attributes, including users' own."""

import numpy as np
import torch

from hpnet.errors import require
from hpnet.features.papers.attribute_options import AttributeOptions
from hpnet.training.attribute_regressor import AttributeRegressor
from hpnet.training.papers.gan import GanOptions

_TYPICAL_ROWS = 15_000


class MiniBatchRegressor(AttributeRegressor):
    """Trains what `build_network` returns: a module from (rows, inputs) to one number a row."""

    def __init__(
        self,
        attributes: AttributeOptions | None = None,
        gan: GanOptions | None = None,
        batch_size: int | None = None,
        learning_rate: float = 0.005,
        weight_decay: float | None = None,
        final_share: float = 0.25,
    ) -> None:
        """
        Args:
            attributes: The `AttributeOptions`, which say how attributes become inputs.
            gan: Mix a GAN's sales into training. `{}` takes its defaults.
            batch_size: Sales in each step, over all devices.
            learning_rate: The peak of the schedule.
            weight_decay: AdamW's weight decay.
            final_share: The share of epochs, at the end, that also learn from the held-out sales.
        """
        super().__init__(attributes, gan, final_share)
        self.require_positive("batch_size", "learning_rate")
        require((weight_decay or 0) >= 0, f"--model.weight_decay must be 0 or more: {weight_decay}")

    def default_epochs(self) -> int:
        size = len(self.dataset.train.sales) / _TYPICAL_ROWS
        return int(np.clip(round(32 * size**-0.3), 12, 60))

    def batch_rows(self) -> int:
        return self.option("batch_size", self._default_batch_size(self.usual_rows()))

    def make_optimizer(self) -> torch.optim.AdamW:
        # Decay acts at every step, so a long run needs less of it for the same effect.
        real = len(self._training)
        batch = self.hparams["batch_size"] or self._default_batch_size(real)
        steps = max(1, real // batch) * self.default_epochs()
        return torch.optim.AdamW(
            self.parameters(),
            self.hparams["learning_rate"],
            weight_decay=self.option("weight_decay", min(400 / steps, 2.0)),
            # Under mixed precision, Lightning refuses to clip a fused optimiser's gradients.
            fused=not self.trainer.gradient_clip_val,
        )

    def _default_batch_size(self, rows: int) -> int:
        return int(np.clip(rows // 16, 32, max(256, min(rows // 200, self.largest_batch))))
