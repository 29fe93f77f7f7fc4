"""The LightningDataModule."""

import json
from dataclasses import asdict
from functools import cached_property
from typing import Any

import pandas as pd
from lightning.pytorch import LightningDataModule

from hpnet.data.options import DataOptions
from hpnet.errors import require
from hpnet.features.dataset import Dataset, load_dataset
from hpnet.training.batches import HeldOutBatches, TrainingBatches
from hpnet.training.papers.dense import MLP
from hpnet.training.regressor import Regressor


class SalesDataModule(LightningDataModule):
    """The sales to learn from."""

    def __init__(self, **options: Any) -> None:
        """
        Args:
            **options: Fields of `DataOptions`, at least `path` and `target`.
        """
        super().__init__()
        self.options = DataOptions(**options)
        # A checkpoint may hold only plain values, and a path may be a Path.
        plain = json.loads(json.dumps(asdict(self.options), default=str))
        self.save_hyperparameters(plain, logger=False)

    @classmethod
    def from_frame(cls, sales: pd.DataFrame, **options: Any) -> "SalesDataModule":
        """Take the sales from a data frame.

        Args:
            sales: The sales.
            **options: Fields of `DataOptions`, at least `target`.

        Returns:
            The `SalesDataModule`.
        """
        return cls.of(load_dataset(DataOptions(**options), sales))

    @classmethod
    def of(cls, dataset: Dataset) -> "SalesDataModule":
        """Wrap a data set that is already loaded."""
        module = cls(**vars(dataset.options))
        module.dataset = dataset
        return module

    @cached_property
    def dataset(self) -> Dataset:
        return load_dataset(self.options)

    @property
    def batch_size(self) -> int:
        """The model's batch size, with its default resolved. `Tuner` reads and sets this."""
        return self._model.batch_rows()

    @batch_size.setter
    def batch_size(self, rows: int) -> None:
        require("batch_size" in self._model.hparams, "This model learns from all rows at once.")
        self._model.hparams["batch_size"] = rows

    def setup(self, stage: str) -> None:
        # Callbacks are set up before the module is, and some copy or freeze its network.
        self._model.attach(self.dataset)

    def train_dataloader(self) -> TrainingBatches:
        return TrainingBatches(self._model)

    def val_dataloader(self) -> HeldOutBatches:
        return HeldOutBatches(self._model, "validation")

    def test_dataloader(self) -> HeldOutBatches:
        return HeldOutBatches(self._model, "test")

    def predict_dataloader(self) -> HeldOutBatches:
        return self.test_dataloader()

    @property
    def _model(self) -> Regressor:
        """The model being run. Each model has its own encoding, so batches are made for it."""
        model = self.trainer.lightning_module if self.trainer else self._plain_model
        require(
            isinstance(model, Regressor),
            f"{type(model).__name__} must be a subclass of hpnet.training.MiniBatchRegressor.",
        )
        assert isinstance(model, Regressor)
        return model

    @cached_property
    def _plain_model(self) -> Regressor:
        model = MLP()
        model.attach(self.dataset)
        return model
