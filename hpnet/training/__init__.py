"""The DataModule, the LightningModules and their callbacks. `--model NAME` takes these names."""

from hpnet.training.comparables import ComparablesCNN
from hpnet.training.datamodule import SalesDataModule
from hpnet.training.dense import CNN, MLP
from hpnet.training.fcnn import FCNN
from hpnet.training.regressor import Regressor

MODELS = [ComparablesCNN, FCNN, MLP, CNN]

__all__ = ["CNN", "FCNN", "MLP", "MODELS", "ComparablesCNN", "Regressor", "SalesDataModule"]
