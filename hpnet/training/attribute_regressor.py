"""The base class of networks over a house's own attributes, with optional GAN augmentation."""

from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from hpnet.data.houses import Houses
from hpnet.errors import HpnetError
from hpnet.features.papers.attribute_options import AttributeOptions, require_choice
from hpnet.features.papers.attributes import Attributes, interpolated, without_dearest
from hpnet.features.training_sales import TrainingSales
from hpnet.training.papers import gan_quality
from hpnet.training.papers.gan import Gan, GanOptions
from hpnet.training.regressor import Regressor, weighted_mean
from hpnet.training.trainable import SALES, Batch
from hpnet.valuation.attributes import AttributePredictor
from hpnet.valuation.stored_network import StoredNetwork

Options = TypeVar("Options", AttributeOptions, GanOptions)


class AttributeRegressor(Regressor):
    """A network over a house's own attributes. A batch holds `inputs`, (rows, inputs)."""

    encoder_options: tuple[str, ...] = ("attributes",)
    scaling = "standard"
    """How pixels become inputs: one of `attributes.SCALINGS`."""

    def __init__(
        self, attributes: AttributeOptions | None, gan: GanOptions | None, final_share: float
    ) -> None:
        """
        Args:
            attributes: The `AttributeOptions`, or a dictionary of them.
            gan: The `GanOptions`, to mix a GAN's sales into training. `{}` takes the defaults.
            final_share: The share of epochs, at the end, that also learn from the held-out sales.
        """
        super().__init__(final_share)
        self.data_steps = _options(AttributeOptions, attributes or {}, "attributes")
        self.gan_options = None if gan is None else _options(GanOptions, gan, "gan")
        self.gan_checkpoint: str | Path | None = None
        """A checkpoint from which the GAN's own training resumes."""
        self._generator: tuple[str, dict[str, Tensor]] | None = None
        """The fingerprint of the sales that the GAN learnt from, and its weights."""
        self._generated: np.ndarray | None = None
        self._keep_options_plain()

    @property
    def attributes(self) -> Attributes:
        return self.fitted_inputs.encoder

    def fit_encoder(self) -> tuple[Attributes, dict[str, Any]]:
        attributes = Attributes.fit(
            self._real(), self.dataset.schema, self.data_steps, self.scaling
        )
        return attributes, {"inputs": len(attributes.selected)}

    def shifted_encoder(self, shift: float) -> Attributes:
        price = self.attributes.price
        shifted = replace(price, low=price.low + shift, high=price.high + shift)
        return replace(self.attributes, price=shifted)

    def on_new_sales(self) -> None:
        super().on_new_sales()
        self._training, self._generated = self._real_examples(self.dataset.train), None
        share = self.gan_options.share if self.gan_options else 0
        self._generated_rows = max(1, round(share * len(self._real().sales))) if share else 0

    def usual_rows(self) -> int:
        return len(self._training) + self._generated_rows

    def encode(self, past: TrainingSales, houses: Houses) -> dict[str, Any]:
        examples = self.attributes.examples(past, houses)
        return {"inputs": examples[:, :-1].copy(), "target": examples[:, -1].copy()}

    def encode_training_rows(self, past: TrainingSales) -> dict[str, Any]:
        real = self._real_examples(past) if self.finishing else self._training
        rows = real if self._generated is None else np.vstack([real, self._generated])
        tables = {"inputs": rows[:, :-2].copy(), "target": rows[:, -2].copy()}
        return tables if self.sample_weight is None else tables | {"weight": rows[:, -1].copy()}

    def forward(self, batch: Batch) -> Tensor:
        """(rows,), or (members, rows) for stacked networks, on the scale of the `target`."""
        output, rows = self.network(batch["inputs"]), len(batch["inputs"])
        if not (isinstance(output, Tensor) and _is_one_a_row(tuple(output.shape), rows)):
            given = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
            raise HpnetError(
                f"{type(self).__name__}'s network must return one number a row, as (rows,) or "
                f"(rows, 1), but for {rows} rows it gave {given}. End it with nn.Linear(width, 1)."
            )
        return output.reshape(-1, rows).squeeze(0)

    def loss(self, batch: Batch) -> Tensor:
        """Compute the training loss, which is the mean squared error unless overridden.

        Args:
            batch: A dictionary of tensors: `inputs`, `target`, and `weight` if sales are weighted.

        Returns:
            The loss, as a scalar tensor.
        """
        return weighted_mean((self(batch) - batch["target"]).square(), batch.get("weight"))

    def values(self, batch: Batch) -> Tensor:
        return self._decoded(self(batch))

    def predictor(self, network: StoredNetwork) -> AttributePredictor:
        return AttributePredictor(self.attributes, network)

    def on_fit_start(self) -> None:
        self._generate()

    def on_train_start(self) -> None:
        self._generate()  # Tuner trains before `on_fit_start`.
        super().on_train_start()

    def trained_gan(self) -> Gan:
        """The GAN of these sales, which is trained now unless it has been already."""
        assert self.gan_options
        gan = Gan(self.gan_options, self.data_steps.drop_dearest, self.dataset, self.seed)
        if self._generator is None or self._generator[0] != self.fingerprint:
            gan.train_beside(self.trainer, self.gan_checkpoint)
            self.history |= gan.history
            weights = self.trainer.strategy.broadcast(gan.network.average.cpu().state_dict())
            self._generator = self.fingerprint, weights
        gan.network.average.load_state_dict(self._generator[1])
        return gan

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        if self._generator and self._generator[0] == self.fingerprint:
            checkpoint["hpnet"]["generator"] = self._generator[1]

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        gan_history = {k: v for k, v in self.history.items() if k.startswith("gan/")}
        super().on_load_checkpoint(checkpoint)
        self.history = gan_history | self.history
        identity, weights = checkpoint["hpnet"]["identity"], checkpoint["hpnet"].get("generator")
        if weights and identity["option --model.gan"] == str(self.hparams["gan"]):
            self._generator = identity[SALES], weights

    @torch.compiler.disable
    def _decoded(self, scaled: Tensor) -> Tensor:
        values = self.attributes.price.values(np.atleast_2d(scaled.detach().float().cpu().numpy()))
        return torch.tensor(values.mean(axis=0), dtype=torch.float32, device=self.device)

    def _generate(self) -> None:
        if not self.gan_options or self._generated is not None:
            return
        gan, real = self.trained_gan(), self._real()
        examples = self.attributes.examples(real, gan.generate(self._generated_rows))
        self._generated = np.column_stack([examples, np.ones(len(examples), np.float32)])
        self.forget_tables()
        if self.trainer.is_global_zero:
            self.findings["gan"] = gan_quality.assess(
                gan, real.sales, self.attributes, self.data_steps.layout, self.loggers
            )

    def _real(self) -> TrainingSales:
        return without_dearest(self.dataset.train, self.data_steps.drop_dearest)

    def _real_examples(self, past: TrainingSales) -> np.ndarray:
        """(rows, inputs + 2): the inputs, the scaled price and the weight."""
        sales = without_dearest(past, self.data_steps.drop_dearest).sales
        examples = self.attributes.examples(past, sales)
        weight = self.weight_table(sales).get("weight", np.ones(len(sales)))
        rows = np.column_stack([examples, weight.astype(np.float32)])
        return interpolated(rows, self.data_steps.interpolate, inputs=examples.shape[1] - 1)

    def _keep_options_plain(self) -> None:
        super()._keep_options_plain()
        self.hparams["attributes"] = asdict(self.data_steps)
        self.hparams["gan"] = asdict(self.gan_options) if self.gan_options else None


def _is_one_a_row(shape: tuple[int, ...], rows: int) -> bool:
    """Whether the output has one number a row, allowing for ensembles and for a squeezed row."""
    return shape[-1:] == (rows,) or shape[-2:] == (rows, 1) or (not shape and rows == 1)


def _options(kind: type[Options], given: Options | dict[str, Any], name: str) -> Options:
    if isinstance(given, kind):
        return given
    if not isinstance(given, dict):
        raise HpnetError(f"--model.{name} takes options by name, or {{}} for the defaults: {given}")
    for key in given:
        require_choice(f"A key of --model.{name}", key, [field.name for field in fields(kind)])
    return kind(**given)
