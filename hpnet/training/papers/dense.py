"""Training the plain network and the CNN."""

from typing import Any, Literal

from hpnet.errors import require
from hpnet.features.papers.attribute_options import require_choice
from hpnet.features.papers.attributes import Attributes
from hpnet.features.papers.pixel_layout import lay_out
from hpnet.networks.papers.dense import ACTIVATIONS, POOLINGS
from hpnet.training.mini_batch import MiniBatchRegressor


class MLP(MiniBatchRegressor):
    """A plain fully connected network. Options left unset follow the data's size."""

    kind = "dense"

    def __init__(
        self,
        depth: int = 3,
        width: int = 128,
        dropout: float = 0.0,
        activation: Literal["relu", "sigmoid", "tanh"] = "relu",
        **options: Any,
    ) -> None:
        """
        Args:
            depth: Hidden layers.
            width: Units in each hidden layer.
            dropout: The share of units dropped in training.
            activation: The activation of every hidden layer and convolution.
            **options: The parameters of `MiniBatchRegressor`.
        """
        super().__init__(**options)
        self.require_positive("depth", "width")
        require(0 <= dropout < 1, f"--model.dropout must be from 0 to below 1: {dropout}")
        require_choice("--model.activation", activation, ACTIVATIONS)

    def network_arguments(self) -> dict[str, Any]:
        return {"inputs": self.fitted_inputs.shape["inputs"]} | self._dense_arguments()

    def _dense_arguments(self) -> dict[str, Any]:
        return {name: self.hparams[name] for name in ("depth", "width", "dropout", "activation")}


class CNN(MLP):
    """A CNN+FCNN over each house's pixel matrix. Options left unset follow the data's size."""

    kind = "pixels"

    def __init__(
        self,
        channels: int = 16,
        convolutions: int = 1,
        kernel: int = 3,
        pool: int = 2,
        pooling: Literal["max", "average"] = "max",
        depth: int = 2,
        **options: Any,
    ) -> None:
        """
        Args:
            channels: Filters in the first convolution. Each later one has twice as many.
            convolutions: Blocks of convolution, activation and pooling.
            kernel: The side of a filter, in pixels.
            pool: The side of the pooling window. 1 turns pooling off.
            pooling: What is kept of each window.
            depth: Dense hidden layers after the convolutions.
            **options: The other parameters of `MLP`.
        """
        super().__init__(depth=depth, **options)
        self.require_positive("channels", "convolutions", "kernel", "pool")
        require_choice("--model.pooling", pooling, POOLINGS)

    def fit_encoder(self) -> tuple[Attributes, dict[str, Any]]:
        (attributes, shape), real = super().fit_encoder(), self._real()
        inputs = attributes.examples(real, real.sales)[:, :-1]
        return attributes, shape | {"layout": lay_out(inputs, self.data_steps.layout).tolist()}

    def network_arguments(self) -> dict[str, Any]:
        options = self.hparams
        return self._dense_arguments() | {
            "layout": self.fitted_inputs.shape["layout"],
            "channels": [options["channels"] * 2**at for at in range(options["convolutions"])],
            **{name: options[name] for name in ("kernel", "pool", "pooling")},
        }
