"""The base class of every network that values houses.

Under any Trainer it learns from the training rows alone, and those weights are the ones scored.
`final_stage.py` may then continue on every sale, for a second set of weights that is only saved.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from lightning.pytorch.core.optimizer import _configure_optimizers
from torch import Tensor

from hpnet.data.houses import Houses
from hpnet.errors import HpnetError, require
from hpnet.evaluation.metrics import PriceScores
from hpnet.features.training_sales import TrainingSales
from hpnet.training import tensorboard
from hpnet.training.checkpoints import close_epoch
from hpnet.training.migration import migrate
from hpnet.training.network_module import NetworkModule, Weights
from hpnet.training.schedule import OneCycle
from hpnet.training.trainable import Batch
from hpnet.valuation.class_paths import class_path
from hpnet.valuation.fitting import calibrated_valuer, final_valuer
from hpnet.valuation.predictor import Predictor
from hpnet.valuation.stored_network import StoredNetwork
from hpnet.valuation.valuer import Valuer

_CHECKED_ROWS = 256
_PRECISIONS = ("32-true", "bf16-mixed", "16-mixed")


class Regressor(NetworkModule):
    """The base class of every LightningModule that values houses."""

    def __init__(self, final_share: float) -> None:
        """
        Args:
            final_share: The share of epochs, at the end, that also learn from the held-out sales.
        """
        super().__init__()
        self.save_hyperparameters(logger=False)  # Those of every subclass too.
        require(
            0 <= final_share < 1, f"--model.final_share must be from 0 to below 1: {final_share}"
        )
        self.scores = PriceScores()
        self.findings: dict[str, Any] = {}
        """Extra results of the run, for metrics.json."""
        self.run_facts: dict[str, Any] = {}
        """The whole run's `epochs` and `max_steps`, where hpnet runs the Trainer."""
        self.sample_weight: np.ndarray | None = None
        """Each sale's weight in the loss, by its row number."""
        self.scored_weights: Weights | None = None
        """A copy of the scored weights, held only while the final stage trains on."""
        self.final_weights: Weights | None = None
        self._tables: dict[str, Batch] = {}
        self._has_trained = False

    def encode(self, past: TrainingSales, houses: Houses) -> dict[str, Any]:
        """The arrays that `forward` reads."""
        raise NotImplementedError

    def encode_training_rows(self, past: TrainingSales) -> dict[str, Any]:
        """Encode the training rows as `encode` does, with their `target` and any `weight`."""
        raise NotImplementedError

    def values(self, batch: Batch) -> Tensor:
        """Return (rows,) estimates of log price, less the log of the market index."""
        raise NotImplementedError

    def predictor(self, network: StoredNetwork) -> Predictor:
        raise NotImplementedError

    def make_optimizer(self) -> torch.optim.Optimizer:
        raise NotImplementedError

    def batch_rows(self) -> int:
        """The rows in each step, over all devices."""
        raise NotImplementedError

    def usual_rows(self) -> int:
        """The rows in an epoch before the final stage."""
        return len(self.dataset.train.sales)

    def begin_final_stage(self) -> None:
        self.scored_weights = self.weights()
        self.forget_tables()

    def end_final_stage(self, complete: bool) -> None:
        """Keep the final weights aside, and restore the scored ones for validation and testing."""
        self.final_weights = self.weights() if complete else None
        self.network.load_state_dict(self.scored_weights)
        self.scored_weights = None
        self.forget_tables()

    def predictors(self) -> tuple[Predictor, Predictor]:
        """The predictor that never saw a held-out row, and the one to save."""
        scored = self.predictor(self.stored(self.weights()))
        self._require_reproduced(scored)
        if self.final_weights is None:
            return scored, scored
        return scored, self.predictor(self.stored(self.final_weights))

    def valuer(self) -> Valuer:
        """Calibrate the trained network on the validation rows.

        Returns:
            The `Valuer`, ready to `predict` or `save`.
        """
        require(
            self._given is not None,
            "A valuer needs the sales. Run a Trainer with them first, or use hpnet.api.export.",
        )
        scored, final = self.predictors()
        calibrated = calibrated_valuer(type(self).__name__, self.dataset, scored)
        return final_valuer(calibrated, self.dataset, final)

    @property
    def finishing(self) -> bool:
        """Whether this is the final stage, which learns from the held-out rows too."""
        return self.scored_weights is not None

    @property
    def past(self) -> TrainingSales:
        return self.dataset.everything if self.finishing else self.dataset.train

    @property
    def largest_batch(self) -> int:
        """The cap on the default batch size. A GPU runs a large batch as fast as a small one."""
        on_gpu = self._trainer and self._trainer.strategy.root_device.type == "cuda"
        return 8192 if on_gpu else 1024

    def steps_per_epoch(self) -> int:
        return max(1, self.usual_rows() // max(self.batch_rows(), self.ranks))

    def on_new_sales(self) -> None:
        self.forget_tables()

    def forget_tables(self) -> None:
        self._tables = {}

    def training_tables(self) -> Batch:
        require(
            self._given is not None,
            "A checkpoint holds no sales. Call model.attach(sales.dataset), or run a Trainer.",
        )
        return self._table("train", lambda: self.encode_training_rows(self.past))

    def weight_table(self, sales: Houses) -> dict[str, np.ndarray]:
        """The sales' `weight`s, with a mean of 1 among the training rows, if they have any."""
        if self.sample_weight is None:
            return {}
        usual = self.sample_weight[self.dataset.train.sales.row].mean()
        return {"weight": self.sample_weight[sales.row] / usual}

    def held_out_tables(self, part: str) -> Batch:
        past, sales = self.dataset.train, getattr(self.dataset, part)
        known = {"level": past.level_at_sale(sales), "price": sales.price.copy()}
        return self._table(part, lambda: self.encode(past, sales) | known)

    def setup(self, stage: str) -> None:
        self._has_trained = False
        require(self.fitted_inputs and self._given, "Give the Trainer a SalesDataModule.")
        precision = self.trainer.precision
        require(
            precision in _PRECISIONS,
            f"--trainer.precision must be 32, bf16-mixed or 16-mixed, not {precision}.",
        )
        if stage == "fit" and "configure_optimizers" in vars(self):
            self.replace_placeholder(list(_configure_optimizers(self.configure_optimizers())[0]))

    def configure_optimizers(self) -> Any:
        optimizer = self.make_optimizer()
        schedule = {"scheduler": OneCycle(optimizer), "interval": "step"}
        return {"optimizer": optimizer, "lr_scheduler": schedule}

    def on_train_start(self) -> None:
        self._has_trained, self.final_weights = True, None
        if self.finishing:
            return
        steps = self.trainer.estimated_stepping_batches
        endless = math.isinf(steps)
        if endless:
            steps = self.default_epochs() * self.steps_per_epoch()
        for config in self.trainer.lr_scheduler_configs:
            if isinstance(config.scheduler, OneCycle):
                config.scheduler.seek(self.global_step, int(steps), endless)
        self.description = self._hyperparameters_to_log()
        if self.trainer.enable_autolog_hparams:
            tensorboard.log_options(self.loggers, self.description)

    def _hyperparameters_to_log(self) -> dict[str, Any]:
        """The run's resolved options, by which TensorBoard compares it with others."""
        trainer, optimizer = self.trainer, self.trainer.optimizers[0]
        facts = {
            "model": type(self).__name__,
            "seed": self.seed,
            "epochs": trainer.max_epochs,
            "precision": trainer.precision,
            "optimizer_class": type(optimizer).__name__,
            "batch_size": self.batch_rows(),
        }
        rates = {k: v for k, v in optimizer.defaults.items() if k in ("lr", "weight_decay")}
        facts["learning_rate"] = self.hparams.get("learning_rate", rates.get("lr"))
        if "configure_optimizers" in vars(self) or "weight_decay" not in self.resolved:
            facts |= {"learning_rate": rates.get("lr"), "weight_decay": rates.get("weight_decay")}
        own = self.options | self.resolved | facts | self.run_facts
        return own | tensorboard.describe_data(self.dataset)

    def on_train_epoch_end(self) -> None:
        if self.automatic_optimization and self._losses:
            self.record(learning_rate=float(self.trainer.optimizers[0].param_groups[0]["lr"]))
        super().on_train_epoch_end()

    def validation_step(self, batch: Batch, batch_index: int) -> None:
        self.scores.update(self._estimates(batch), batch["price"])

    def test_step(self, batch: Batch, batch_index: int) -> None:
        self.scores.update(self._estimates(batch), batch["price"])

    def predict_step(self, batch: Batch, batch_index: int) -> Tensor:
        """(rows,): estimated prices, before the valuer's corrections."""
        return self._estimates(batch)

    def on_validation_epoch_end(self) -> None:
        scores = self._epoch_scores("val")
        if self.trainer.state.fn != "fit":
            self.log_dict(scores, sync_dist=True)
        elif not self.trainer.sanity_checking:
            self.record(**scores)

    def on_test_epoch_end(self) -> None:
        self.log_dict(self._epoch_scores("test"), sync_dist=True)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["hpnet"] |= {
            "class": class_path(type(self)),
            "epochs": self.run_facts.get("epochs", self.trainer.max_epochs),
            "max_steps": self.run_facts.get("max_steps", self.trainer.max_steps),
            "inputs": self.fitted_inputs.packed,
            "scored_weights": self.scored_weights,
        }

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        migrate(checkpoint, len(self._given.train.sales) if self._given else 0)
        saved = checkpoint["hpnet"]
        require("scored_weights" in saved, "This checkpoint holds only a GAN, with no regressor.")
        fitting = self._trainer is not None and self._trainer.state.fn == "fit"
        fitting = fitting and self.trainer.state.status == "running"
        self.history = saved["history"]
        self.forget_tables()
        if fitting and self._has_trained:
            return  # Tuner is restoring the state from before its trial steps.
        if fitting:
            # A stock Trainer sets no seed for this run, so take the checkpoint's.
            self.seed = self.seed if self.run_facts else saved["identity"]["seed"]
            self.require_identity(saved["identity"])
            require(
                self.finishing or saved["scored_weights"] is None,
                "This checkpoint has learnt from the held-out sales, so training on from it could "
                "not be scored. Use its run's scored.ckpt, or load_from_checkpoint.",
            )
            self.scored_weights = saved["scored_weights"]
            if self.trainer.max_steps != -1:
                close_epoch(checkpoint)
        elif saved["scored_weights"] is not None:
            state = checkpoint["state_dict"]
            self.final_weights = {
                name: state[f"network.{name}"] for name in saved["scored_weights"]
            }
            state.update(
                {f"network.{name}": each for name, each in saved["scored_weights"].items()}
            )
        else:
            self.final_weights = None
        self.restore_inputs(saved)

    def _table(self, part: str, encode: Callable[[], dict[str, Any]]) -> Batch:
        with torch.inference_mode(False):  # Training may reuse a table that validation built.
            tables = map(torch.as_tensor, (found := self._tables.get(part) or encode()).values())
            self._tables[part] = {
                name: (each.float() if each.is_floating_point() else each).to(self.device)
                for name, each in zip(found, tables, strict=True)
            }
        return self._tables[part]

    def _estimates(self, batch: Batch) -> Tensor:
        if not len(batch["price"]):  # More ranks than rows.
            return batch["price"]
        return (self.values(batch).float() + batch["level"]).clamp(-80, 80).exp()

    def _epoch_scores(self, prefix: str) -> dict[str, float]:
        scores = {name: float(value) for name, value in self.scores.compute().items()}
        self.scores.reset()
        return {f"{prefix}_{k}": v for k, v in ({"loss": scores["rmsle"] ** 2} | scores).items()}

    def _require_reproduced(self, predictor: Any) -> None:
        """Refuse a network that a model file would rebuild as something else."""
        tables = self.held_out_tables("validation")
        was_training = self.training
        with torch.no_grad():
            trained = self.eval().values({k: each[:_CHECKED_ROWS] for k, each in tables.items()})
        self.train(was_training)
        query = self.dataset.train.query(self.dataset.validation[:_CHECKED_ROWS])
        try:
            same = _layers(predictor.network.module) == _layers(self.network) and np.allclose(
                predictor.predict(query).value, trained.cpu(), rtol=0, atol=2e-3, equal_nan=True
            )
        except HpnetError:  # The weights do not fit the rebuilt layers.
            same = False
        require(
            same,
            f"A model file would not reproduce this {type(self).__name__}, so none is written. "
            "Make every change to the network inside build_network, and none in forward or a hook.",
        )


def weighted_mean(losses: Tensor, weight: Tensor | None) -> Tensor:
    """Of (members, rows) or (rows,)."""
    return (losses if weight is None else losses * weight).mean()


def _layers(network: torch.nn.Module) -> list[str]:
    return [type(layer).__name__ for layer in network.modules()]
