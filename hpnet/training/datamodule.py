"""Sales for Lightning. A batch is a tensor of row numbers; the rows stay on the device."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, cast

import torch
from lightning.pytorch import LightningDataModule, Trainer

from hpnet.data.options import DataOptions
from hpnet.features.dataset import Dataset, load_dataset
from hpnet.training.trainable import Trainable

_VALIDATION_BATCH = 1024


class SalesDataModule(LightningDataModule):
    """The sales to learn from."""

    def __init__(self, **options: Any) -> None:
        super().__init__()
        self.options = DataOptions(**options)

    @classmethod
    def of(cls, dataset: Dataset) -> "SalesDataModule":
        module = cls(**vars(dataset.options))
        module.dataset = dataset
        return module

    @cached_property
    def dataset(self) -> Dataset:
        return load_dataset(self.options)

    def train_dataloader(self) -> "TrainingBatches":
        return TrainingBatches(cast(Trainer, self.trainer))

    def val_dataloader(self) -> "ValidationBatches":
        return ValidationBatches(cast(Trainer, self.trainer), len(self.dataset.validation))


class TrainingBatches:
    """Every row once an epoch, in an order set by the seed and the epoch alone.

    Ranks share each batch between them, so any number of devices takes the same steps.
    """

    def __init__(self, trainer: Trainer) -> None:
        self.trainer, self.module = trainer, cast(Trainable, trainer.lightning_module)

    def __len__(self) -> int:
        return self.module.steps_per_epoch()

    def __iter__(self) -> Iterator[torch.Tensor]:
        generator = torch.Generator().manual_seed(self.module.epoch_seed())
        order = torch.randperm(self.module.training_rows(), generator=generator)
        for batch in order.to(self.module.device).tensor_split(len(self)):
            yield batch[self.trainer.global_rank :: self.trainer.world_size]


class ValidationBatches:
    """Every row on exactly one rank. Lightning's own sampler would repeat some to even them up."""

    def __init__(self, trainer: Trainer, rows: int) -> None:
        self.trainer, self.rows = trainer, rows

    def __len__(self) -> int:
        return -(-self.rows // (_VALIDATION_BATCH * self.trainer.world_size))

    def __iter__(self) -> Iterator[torch.Tensor]:
        rows = torch.arange(self.rows, device=self.trainer.lightning_module.device)
        yield from rows[self.trainer.global_rank :: self.trainer.world_size].tensor_split(len(self))
