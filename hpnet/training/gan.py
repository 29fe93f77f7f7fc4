"""Training the GAN, whose sales are mixed into a regressor's."""

import copy
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from hpnet.data.houses import Houses
from hpnet.errors import require
from hpnet.features.dataset import Dataset
from hpnet.features.papers.attribute_options import require_choice
from hpnet.features.papers.attributes import without_dearest
from hpnet.features.papers.row_coding import RowCoding
from hpnet.networks.gan import TableGan, moment_loss, moments
from hpnet.training.trainable import Trainable

_STEPS_PER_EPOCH = 100
_AVERAGED_SHARE = 0.1
_MOMENT_WEIGHT = 3.0


@dataclass(kw_only=True)
class GanOptions:
    """A GAN, trained first, whose sales join the real ones in training."""

    share: float = 0.25
    """Generated sales for each real training sale."""
    loss: Literal["paper", "moments"] = "paper"
    """paper: the non-saturating loss alone. moments: also match means and covariances."""
    steps: int | None = None
    """Updates of both networks. Follows the number of sales unless given."""
    width: int = 128
    """Units in each hidden layer of both networks."""
    batch_size: int = 256
    """Real sales in each step, over all devices."""
    learning_rate: float = 0.002
    """Adam's learning rate."""

    def __post_init__(self) -> None:
        require_choice("--model.gan.loss", self.loss, ("paper", "moments"))
        for name in ("share", "steps", "width", "batch_size", "learning_rate"):
            value = getattr(self, name)
            require(value is None or value > 0, f"--model.gan.{name} must be above 0: {value}")


def can_fuse(module: Trainable) -> bool:
    """Under mixed precision, Lightning refuses to clip a fused optimiser's gradients."""
    return not module.trainer.gradient_clip_val


class Gan(Trainable):
    """One optimiser and one backward pass serve both networks, so DDP and fp16 need no care."""

    def __init__(self, options: GanOptions, drop_dearest: float = 0.0) -> None:
        super().__init__()
        self.options, self.drop_dearest = options, drop_dearest
        self.save_hyperparameters(
            {"gan": asdict(options), "attributes.drop_dearest": drop_dearest}, logger=False
        )
        self._parts: list[Tensor] = []

    def prepare(self, dataset: Dataset, seed: int) -> None:
        super().prepare(dataset, seed)
        self.coding = RowCoding(without_dearest(dataset.train, self.drop_dearest))
        self.network = TableGan(self.coding.numbers, self.coding.levels, self.options.width)
        self._steps = self.options.steps or int(np.clip(len(dataset.train.sales), 800, 2500))

    def default_epochs(self) -> int:
        return -(-self._steps // _STEPS_PER_EPOCH)

    def steps_per_epoch(self) -> int:
        return -(-self._steps // self.default_epochs())

    def training_rows(self) -> int:
        """An epoch is a fixed number of steps, going round the sales as often as needed."""
        return self.steps_per_epoch() * max(self.options.batch_size, 4 * self.trainer.world_size)

    def configure_optimizers(self) -> torch.optim.Adam:
        learnt = [each for each in self.network.parameters() if each.requires_grad]
        return torch.optim.Adam(
            learnt, self.options.learning_rate, (0.5, 0.99), fused=can_fuse(self)
        )

    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
        random = np.random.default_rng(self.epoch_seed())
        rows = random.permutation(self.coding.encode(random, self.training_rows()))
        self._real = torch.as_tensor(rows, device=self.device)
        self._real_moments = moments(self._real)

    def loss(self, rows: Tensor) -> Tensor:
        generated = self.network.generator(len(rows))
        judging, fooling = self.network.losses(self._real[rows % len(self._real)], generated)
        mismatch = moment_loss(generated, self._real_moments) / self.coding.numbers
        self._parts.append(torch.stack([judging, fooling, mismatch]).detach())
        return judging + fooling + _MOMENT_WEIGHT * (self.options.loss == "moments") * mismatch

    def on_train_batch_end(self, outputs: object, rows: Tensor, batch_index: int) -> None:
        done = self.current_epoch * self.steps_per_epoch() + batch_index
        self.network.update_average(1 / (1 + _AVERAGED_SHARE * done))

    def on_train_epoch_end(self) -> None:
        super().on_train_epoch_end()
        parts = self.trainer.strategy.reduce(torch.stack(self._parts).mean(0)).tolist()
        self._parts = []
        self.record(discriminator_loss=parts[0], generator_loss=parts[1], moment_loss=parts[2])

    def record(self, **values: float) -> None:
        super().record(**{f"gan/{name}": value for name, value in values.items()})

    def generate(self, rows: int) -> Houses:
        """Drawn on the CPU from the seed alone, so that ranks and resumed runs agree."""
        generator = copy.deepcopy(self.network.average).cpu().float()
        drawn = generator(rows, torch.Generator().manual_seed(self.seed))
        return self.coding.decode(drawn.numpy(), np.random.default_rng(self.seed))
