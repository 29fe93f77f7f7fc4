"""Training the GAN, whose sales are mixed into a regressor's."""

import copy
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from lightning.pytorch import Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import Tensor

from hpnet.data.houses import Houses
from hpnet.errors import require
from hpnet.features.dataset import Dataset
from hpnet.features.papers.attribute_options import require_choice
from hpnet.features.papers.attributes import without_dearest
from hpnet.features.papers.row_coding import RowCoding
from hpnet.networks.papers.gan import TableGan, moment_loss, moments
from hpnet.training.batches import TrainingBatches
from hpnet.training.checkpoints import AtomicCheckpointIO, EpochCheckpoint
from hpnet.training.progress import RunProgress, quiet_lightning
from hpnet.training.trainable import Batch, Trainable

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
    """Real sales in each step."""
    learning_rate: float = 0.002
    """Adam's learning rate."""

    def __post_init__(self) -> None:
        require_choice("--model.gan.loss", self.loss, ("paper", "moments"))
        for name in ("share", "steps", "width", "batch_size", "learning_rate"):
            value = getattr(self, name)
            require(value is None or value > 0, f"--model.gan.{name} must be above 0: {value}")


class Gan(Trainable):
    """Trains both networks with one optimiser and one backward pass, which also suits fp16."""

    def __init__(
        self, options: GanOptions, drop_dearest: float, dataset: Dataset, seed: int
    ) -> None:
        super().__init__()
        self.settings, self.dataset, self.seed = options, dataset, seed
        self.fingerprint = dataset.fingerprint
        self.save_hyperparameters(
            {"gan": asdict(options), "attributes.drop_dearest": drop_dearest}, logger=False
        )
        self._parts: list[Tensor] = []
        self.coding = RowCoding(without_dearest(dataset.train, drop_dearest))
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.network = TableGan(self.coding.numbers, self.coding.levels, options.width)
        self._steps = options.steps or int(np.clip(len(dataset.train.sales), 800, 2500))

    def train_beside(self, outer: Trainer, checkpoint: str | Path | None) -> None:
        """Train for the GAN's own number of steps, on the device of the regressor's Trainer.

        That Trainer's limits and callbacks are meant for the regressor, so they do not apply.
        """
        device, callbacks = outer.strategy.root_device, list[Any]()
        if outer.is_global_zero:
            callbacks += [
                each for each in outer.checkpoint_callbacks if type(each) is EpochCheckpoint
            ]
            callbacks += [RunProgress()] if outer.progress_bar_callback else []
        with quiet_lightning():
            Trainer(
                accelerator=device.type,
                devices=[device.index] if device.type == "cuda" else 1,
                precision=outer.precision,
                max_epochs=self.default_epochs(),
                fast_dev_run=outer.fast_dev_run,  # type: ignore[attr-defined]
                callbacks=callbacks,
                plugins=[AtomicCheckpointIO(), LightningEnvironment()],
                logger=False,
                enable_checkpointing=any(isinstance(each, EpochCheckpoint) for each in callbacks),
                enable_progress_bar=any(isinstance(each, RunProgress) for each in callbacks),
                enable_model_summary=False,
                # Under Slurm, Lightning would resume the regressor's hpc_ckpt from the root.
                default_root_dir=Path(outer.default_root_dir, "gan"),
            ).fit(self, TrainingBatches(self), ckpt_path=checkpoint, weights_only=True)
        for logger in outer.loggers:
            for name, points in self.history.items():
                for epoch, value in points:
                    logger.log_metrics({name: value}, step=int(epoch))

    def default_epochs(self) -> int:
        return -(-self._steps // _STEPS_PER_EPOCH)

    def steps_per_epoch(self) -> int:
        return -(-self._steps // self.default_epochs())

    def configure_optimizers(self) -> torch.optim.Adam:
        learnt = [each for each in self.network.parameters() if each.requires_grad]
        return torch.optim.Adam(learnt, self.settings.learning_rate, (0.5, 0.99), fused=True)

    def training_tables(self) -> Batch:
        """An epoch is a fixed number of steps, going round the sales as often as needed."""
        rows = self.steps_per_epoch() * max(self.settings.batch_size, 4)
        random = np.random.default_rng(self.epoch_seed())
        real = torch.as_tensor(
            random.permutation(self.coding.encode(random, rows)), device=self.device
        )
        self._real_moments = moments(real)
        return {"real": real[torch.arange(rows, device=self.device) % len(real)]}

    def loss(self, batch: Batch) -> Tensor:
        generated = self.network.generator(len(batch["real"]))
        discriminator_loss, generator_loss = self.network.losses(batch["real"], generated)
        penalised = self.settings.loss == "moments"
        measured = generated if penalised else generated.detach()  # It is logged either way.
        mismatch = moment_loss(measured, self._real_moments) / self.coding.numbers
        self._parts.append(torch.stack([discriminator_loss, generator_loss, mismatch]).detach())
        return discriminator_loss + generator_loss + _MOMENT_WEIGHT * penalised * mismatch

    def on_train_batch_end(self, outputs: Any, batch: Batch, batch_index: int) -> None:
        super().on_train_batch_end(outputs, batch, batch_index)
        done = self.current_epoch * self.steps_per_epoch() + batch_index
        self.network.update_average(1 / (1 + _AVERAGED_SHARE * done))

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.require_identity(checkpoint["hpnet"]["identity"])
        self.history = checkpoint["hpnet"]["history"]

    def on_train_epoch_end(self) -> None:
        super().on_train_epoch_end()
        parts = torch.stack(self._parts).mean(0).tolist()
        self._parts = []
        self.record(discriminator_loss=parts[0], generator_loss=parts[1], moment_loss=parts[2])

    def record(self, **values: float) -> None:
        super().record(**{f"gan/{name}": value for name, value in values.items()})

    def generate(self, rows: int) -> Houses:
        """Draw sales on the CPU from the seed alone, so that ranks and resumed runs agree."""
        generator = copy.deepcopy(self.network.average).cpu().float()
        drawn = generator(rows, torch.Generator().manual_seed(self.seed))
        return self.coding.decode(drawn.numpy(), np.random.default_rng(self.seed))
