"""The DataModule and the LightningModules. They work with a stock Trainer and LightningCLI."""

from hpnet.training.attribute_regressor import AttributeRegressor
from hpnet.training.comparables import ComparablesCNN
from hpnet.training.datamodule import SalesDataModule
from hpnet.training.mini_batch import MiniBatchRegressor
from hpnet.training.papers.dense import CNN, MLP
from hpnet.training.papers.fcnn import FCNN
from hpnet.training.regressor import Regressor

__all__ = [
    "CNN",
    "FCNN",
    "MLP",
    "AttributeRegressor",
    "ComparablesCNN",
    "MiniBatchRegressor",
    "Regressor",
    "SalesDataModule",
]
