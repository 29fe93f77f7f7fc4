"""The DataModule, the LightningModules and their callbacks. `--model NAME` takes these names."""

from hpnet.training.comparables import ComparablesCNN
from hpnet.training.datamodule import SalesDataModule
from hpnet.training.regressor import Regressor

__all__ = ["ComparablesCNN", "Regressor", "SalesDataModule"]
