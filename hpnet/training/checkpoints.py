"""Checkpoints that are written atomically, at the points from which a run resumes exactly."""

import io
from pathlib import Path
from typing import Any

import torch
import yaml
from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins import TorchCheckpointIO

from hpnet.errors import HpnetError, require
from hpnet.tables.files import replacing
from hpnet.training.migration import CHECKPOINT_VERSION

LAST = Path("checkpoints", "last.ckpt")
SCORED = Path("checkpoints", "scored.ckpt")


class AtomicCheckpointIO(TorchCheckpointIO):
    """Writes beside the target. Lightning moves from the temporary folder, which is not atomic."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        content = io.BytesIO()
        torch.save(checkpoint, content)
        with replacing(path) as scratch:
            scratch.write_bytes(content.getbuffer())


class EpochCheckpoint(Checkpoint):
    """Saves after every epoch. `ModelCheckpoint` skips epochs where `global_step` stands still."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trainer.save_checkpoint(self.path, weights_only=False)


def read_checkpoint(path: str | Path) -> dict[str, Any]:
    require(Path(path).is_file(), f"There is no checkpoint {path}. A run keeps its own in {LAST}.")
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        version = checkpoint["hpnet"]["version"]
    except Exception as error:  # Damage can surface in zipfile, the unpickler or a lookup.
        raise HpnetError(
            f"{path} is not an hpnet checkpoint, or is damaged. Start afresh without --ckpt_path."
        ) from error
    require(version <= CHECKPOINT_VERSION, f"{path} is from a newer hpnet. Upgrade hpnet.")
    return checkpoint


def close_epoch(checkpoint: dict[str, Any]) -> None:
    """Mark an epoch that has ended as complete. Given `max_steps`, Lightning would end it twice."""
    loop = checkpoint["loops"]["fit_loop"]
    epochs, batches = loop["epoch_progress"], loop["epoch_loop.batch_progress"]
    if epochs["total"]["processed"] == epochs["total"]["started"]:
        for count in epochs["total"], epochs["current"]:
            count["completed"] = count["processed"]
        batches.update(current=dict.fromkeys(batches["current"], 0), is_last_batch=False)


def data_options_of(path: str | Path) -> dict[str, Any]:
    """The `--data.*` options of the run that wrote a checkpoint."""
    checkpoint = read_checkpoint(path)
    if "datamodule_hyper_parameters" in checkpoint:
        return dict(checkpoint["datamodule_hyper_parameters"])
    config = config_beside(path)
    require(
        checkpoint["hpnet"]["version"] <= 2 and config.is_file(),
        f"{path} does not say how its sales were read, and there is no {config}.",
    )
    return yaml.safe_load(config.read_text(encoding="utf-8"))["data"] | {"rules_of": "0.2"}


def config_beside(path: str | Path) -> Path:
    """Return the path of the run's config.yaml, if the checkpoint is still in its run folder."""
    return Path(path).absolute().parent.parent / "config.yaml"


def module_name(checkpoint: dict[str, Any]) -> str:
    return checkpoint["hpnet"]["identity"]["model"]
