"""What the papers' networks share: their data steps, and the GAN's sales among the real ones."""

from dataclasses import asdict, fields
from typing import Any, TypeVar

import numpy as np
import torch
from lightning.pytorch.loggers import TensorBoardLogger
from torch import Tensor

from hpnet.errors import HpnetError
from hpnet.features.dataset import Dataset
from hpnet.features.papers.attribute_options import AttributeOptions, require_choice
from hpnet.features.papers.attributes import Attributes, interpolated, without_dearest
from hpnet.features.training_sales import TrainingSales
from hpnet.training import gan_quality
from hpnet.training.gan import Gan, GanOptions
from hpnet.training.regressor import Regressor
from hpnet.valuation.attributes import AttributePredictor
from hpnet.valuation.stored_network import StoredNetwork

Options = TypeVar("Options", AttributeOptions, GanOptions)


class AttributeRegressor(Regressor):
    """A network over a house's own attributes."""

    scaling = "standard"
    """How pixels become inputs: one of `attributes.SCALINGS`."""

    def __init__(
        self, attributes: AttributeOptions | None, gan: GanOptions | None, final_share: float
    ) -> None:
        super().__init__(final_share)
        self.data_steps = _options(AttributeOptions, attributes or {}, "attributes")
        self.gan_options = None if gan is None else _options(GanOptions, gan, "gan")
        self.findings: dict[str, Any] = {}
        # In a list, so that torch does not take it for a part of this network.
        self._gans = (
            [Gan(self.gan_options, self.data_steps.drop_dearest)] if self.gan_options else []
        )

    def keep_options_plain(self) -> None:
        """Call after `save_hyperparameters`, since a checkpoint may hold only plain values."""
        self.hparams["attributes"] = asdict(self.data_steps)
        self.hparams["gan"] = asdict(self.gan_options) if self.gan_options else None

    def build_for(self, inputs: np.ndarray) -> None:
        """Build the network, given the real training rows' inputs."""
        raise NotImplementedError

    def prepare(self, dataset: Dataset, seed: int) -> None:
        for gan in self._gans:
            gan.prepare(dataset, seed)
        super().prepare(dataset, seed)  # Last, so that a GAN leaves the first weights alone.
        self._real = without_dearest(dataset.train, self.data_steps.drop_dearest)
        self.attributes = Attributes.fit(self._real, dataset.schema, self.data_steps, self.scaling)
        self._training = self._real_examples(dataset.train)
        self._generated = self._training[:0]
        self.build_for(self._training[: len(self._real.sales), :-1])

    def prerequisite(self) -> Gan | None:
        return self._gans[0] if self._gans else None

    def on_fit_start(self) -> None:
        for gan in self._gans:
            self.history |= gan.history
            sales = gan.generate(max(1, round(gan.options.share * len(self._real.sales))))
            self._generated = self.attributes.examples(self._real, sales)
            if self.trainer.is_global_zero:
                self._assess(gan)

    def training_rows(self) -> int:
        self._load()
        return len(self._targets)

    def load_sales(self, past: TrainingSales) -> None:
        real = self._real_examples(past) if self.finishing else self._training
        self._inputs, self._targets = self._on_device(np.vstack([real, self._generated]))
        # The final part has already learnt from the validation rows, so it checks nothing on them.
        held = self.dataset.validation[: 0 if self.finishing else None]
        self._held, self._held_targets = self._on_device(self.attributes.examples(past, held))

    def tables(self) -> list[Tensor]:
        return [self._inputs, self._targets]

    def batch_loss(self, *batch: Tensor) -> Tensor:
        inputs, targets = batch
        return (self.network(inputs) - targets).square().mean()

    def validation_values(self, rows: Tensor) -> Tensor:
        scaled = self.network(self._held[rows]).cpu().numpy()
        values = self.attributes.price.values(scaled).mean(axis=0)
        return torch.tensor(values, dtype=torch.float32, device=self.device)

    def predictor(self, network: StoredNetwork) -> AttributePredictor:
        return AttributePredictor(self.attributes, network)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        for gan in self._gans:
            checkpoint["hpnet"]["generator"] = gan.network.average.state_dict()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        for gan in self._gans:
            gan.network.average.load_state_dict(checkpoint["hpnet"]["generator"])

    def _real_examples(self, past: TrainingSales) -> np.ndarray:
        sales = without_dearest(past, self.data_steps.drop_dearest).sales
        return interpolated(self.attributes.examples(past, sales), self.data_steps.interpolate)

    def _on_device(self, examples: np.ndarray) -> tuple[Tensor, Tensor]:
        with torch.inference_mode(False):  # A resumed run may load its rows while validating.
            table = torch.as_tensor(examples, device=self.device)
            return table[:, :-1].contiguous(), table[:, -1].contiguous()

    def _assess(self, gan: Gan) -> None:
        real = self._real.sales
        real = real[np.random.default_rng(0).permutation(len(real))[: gan_quality.MOST_ROWS]]
        generated = gan.generate(len(real))
        self.findings["gan"] = gan_quality.gan_quality(self.dataset, real, generated)
        if isinstance(self.logger, TensorBoardLogger):
            self.logger.log_metrics({f"gan/{k}": v for k, v in self.findings["gan"].items()}, 0)
            board = self.logger.experiment
            figure = gan_quality.draw_distributions(self.dataset, real, generated)
            board.add_figure("gan/distributions", figure, close=False)
            pixels = [self.attributes.pixels(sales) for sales in (real, generated)]
            matrices = gan_quality.draw_matrices(pixels[0], pixels[1], self.data_steps.layout)
            board.add_image("gan/pixel_matrices", matrices, dataformats="HW")


def _options(kind: type[Options], given: Options | dict[str, Any], name: str) -> Options:
    if isinstance(given, kind):
        return given
    if not isinstance(given, dict):
        raise HpnetError(f"--model.{name} takes options by name, or {{}} for the defaults: {given}")
    for key in given:
        require_choice(f"A key of --model.{name}", key, [field.name for field in fields(kind)])
    return kind(**given)
