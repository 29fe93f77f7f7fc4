"""A LightningModule whose network is built from the sales, and rebuilt from a checkpoint."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, is_dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.module import _IncompatibleKeys

from hpnet.errors import HpnetError, require
from hpnet.features.dataset import Dataset
from hpnet.training.fitted_inputs import FittedInputs
from hpnet.training.trainable import SALES, Trainable
from hpnet.valuation import stored_network
from hpnet.valuation.class_paths import class_path
from hpnet.valuation.stored_network import StoredNetwork

Weights = dict[str, Tensor]


class NetworkModule(Trainable):
    """The network's sizes depend on the sales, so it is built only when `attach` is called."""

    network: Any
    kind: str
    """The key of hpnet's own architecture in a model file."""
    encoder_options: tuple[str, ...] = ()
    """The options that `fit_encoder` reads, which trained weights depend on."""

    def __init__(self) -> None:
        super().__init__()
        self.fitted: FittedInputs | None = None
        self._given: Dataset | None = None
        self._early_weights: Weights = {}
        # Kept in a list, so that torch does not register it as a parameter.
        self._placeholder = [nn.Parameter(torch.zeros(1))]

    def fit_encoder(self) -> tuple[Any, dict[str, Any]]:
        """Return the fitted encoder, and the layer sizes that follow from it, such as `inputs`."""
        raise NotImplementedError

    def shifted_encoder(self, shift: float) -> Any:
        """The encoder for a market whose log prices are higher by `shift`."""
        raise NotImplementedError

    def network_arguments(self) -> dict[str, Any]:
        """Return the constructor arguments of one of hpnet's own architectures."""
        raise NotImplementedError

    def build_network(self, inputs: int) -> nn.Module:
        """Build the network. Override this for your own, so that a model file can rebuild it.

        Args:
            inputs: The number of input columns.

        Returns:
            A new module. In a `MiniBatchRegressor`, it maps (rows, inputs) to one number a row.
        """
        return stored_network.build_network(self.kind, self.network_arguments())

    def on_new_sales(self) -> None:
        """Called when the data set or the encoder has changed."""

    @property
    def fitted_inputs(self) -> FittedInputs:
        if self.fitted is None:
            raise HpnetError(
                f"This {type(self).__name__} has met no sales yet. Give the Trainer a "
                "SalesDataModule, as in trainer.fit(model, SalesDataModule(path=..., target=...))."
            )
        return self.fitted

    def attach(self, dataset: Dataset, seed: int | None = None) -> None:
        """Fit the encoder and build the network or, if they exist, adapt them to these sales.

        Args:
            dataset: The sales.
            seed: The seed of the initial weights and the row order. The default is torch's own.
        """
        if seed is not None or not hasattr(self, "seed"):
            self.seed = self._torch_seed() if seed is None else seed
        if dataset is self._given:
            return
        if self.fitted is None:
            self.dataset = dataset
            self._keep_options_plain()
            self._build(FittedInputs.of(*self.fit_encoder(), dataset))
        elif dataset.fingerprint == self.fingerprint:
            self.dataset = self.fitted.unseen_held_out(dataset)
        else:
            carried = self.fitted.carried_to(dataset)
            encoder = self.shifted_encoder(carried.mean_value - self.fitted.mean_value)
            self.dataset = carried.unseen_held_out(dataset)
            self.fitted = replace(carried, encoder=encoder).meeting(self.dataset)
        self._given, self.fingerprint = dataset, dataset.fingerprint
        self.on_new_sales()

    def restore_inputs(self, saved: dict[str, Any]) -> None:
        """Take the encoder and the sizes from hpnet's part of a checkpoint."""
        identity, given = saved["identity"], self._given
        if saved.get("inputs") is None:
            require(
                given is not None and given.fingerprint == identity[SALES],
                "This checkpoint is from hpnet 0.2, so it opens only with the sales of its own "
                "run. Resume it with `hpnet fit --ckpt_path`, and use that run's checkpoint.",
            )
            return
        self._keep_options_plain()
        for name in self.encoder_options:
            require(
                identity.get(f"option --model.{name}") == str(self.hparams[name]),
                f"--model.{name} must stay as in the checkpoint, whose weights depend on it.",
            )
        fitted = FittedInputs.unpacked(saved["inputs"])
        self.seed, self.fingerprint, self._given = identity["seed"], identity[SALES], None
        if self.fitted is None or self.fitted.shape != fitted.shape:
            self._build(fitted)
        self.fitted = fitted
        if given is not None:
            self.attach(given)

    def weights(self) -> Weights:
        return {name: each.detach().clone() for name, each in self.network.state_dict().items()}

    def stored(self, weights: Weights) -> StoredNetwork:
        arrays = {name: each.cpu().numpy() for name, each in weights.items()}
        return StoredNetwork(*self.recipe(), arrays)

    def recipe(self) -> tuple[str, dict[str, Any]]:
        """Return the key or class path, and the arguments, that rebuild the network."""
        if type(self).build_network is NetworkModule.build_network:
            return self.kind, self.network_arguments()
        arguments = {"options": self.options, "shape": self.fitted_inputs.shape, "seed": self.seed}
        try:
            return class_path(type(self)), json.loads(json.dumps(arguments))
        except TypeError as error:
            raise HpnetError(
                f"{type(self).__name__}'s options must be numbers, text, lists or dictionaries, "
                f"so that a model file can hold them: {error}."
            ) from error

    @classmethod
    def rebuild_network(
        cls, options: dict[str, Any], shape: dict[str, Any], seed: int
    ) -> nn.Module:
        """The inverse of `recipe`, for a class that overrides `build_network`."""
        module = cls(**stored_network.accepted_options(cls, options))
        module.seed, module.fitted = seed, FittedInputs(None, shape, {}, 0.0)
        return module.build_network(shape["inputs"])

    def parameters(self, recurse: bool = True) -> Iterator[nn.Parameter]:
        """Yield a placeholder until the network exists, as LightningCLI builds optimisers first."""
        return super().parameters(recurse) if self.fitted else iter(self._placeholder)

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> Any:
        if self.fitted is None:  # As after a spawned strategy, which trains in another process.
            self._early_weights = dict(state_dict)
            return _IncompatibleKeys([], [])
        try:
            return super().load_state_dict(state_dict, strict, assign)
        except RuntimeError as error:
            raise HpnetError(
                "The checkpoint's weights do not fit this network. Keep the class and the sizes "
                f"that it was trained with. {' '.join(str(error).split()[:45])}"
            ) from error

    def replace_placeholder(self, optimizers: list[torch.optim.Optimizer]) -> None:
        for group in (group for each in optimizers for group in each.param_groups):
            if group["params"] and group["params"][0] is self._placeholder[0]:
                group["params"][:] = self.parameters()

    def _build(self, fitted: FittedInputs) -> None:
        self.fitted = fitted
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self.seed)
            self.network = self.build_network(fitted.shape["inputs"])
        if self._early_weights:
            self.load_state_dict(self._early_weights)
            self._early_weights = {}

    def _keep_options_plain(self) -> None:
        """A checkpoint may hold only plain values."""
        for name, value in self.hparams.items():
            if is_dataclass(value) and not isinstance(value, type):
                self.hparams[name] = asdict(value)

    def _torch_seed(self) -> int:
        seed = torch.initial_seed() % 2**32
        return self._trainer.strategy.broadcast(seed) if self._trainer else seed
