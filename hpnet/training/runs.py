"""A run's folder, on a laptop or under Slurm."""

import hashlib
import itertools
import os
import re
import signal
import subprocess
from dataclasses import asdict
from pathlib import Path

import yaml

from hpnet.errors import HpnetError
from hpnet.tables.files import write_text
from hpnet.training.checkpoints import LAST
from hpnet.training.fitting import Training
from hpnet.valuation.class_paths import class_path
from hpnet.valuation.stored_network import accepted_options


def open_folder(root: str | Path, config: str, leading: bool) -> tuple[Path, Path | None]:
    """Return the run folder, which only rank 0 creates, and any requeued job's checkpoint."""
    folder = slurm_folder(root, config)
    restarted = folder is not None and requeued() and folder.exists()
    if leading and not restarted:
        folder = claim_folder(root, folder)
    folder = folder or Path(root, "lightning_logs", "unused")
    if leading and config:
        write_text(folder / "config.yaml", config)
    return folder, folder / LAST if restarted and (folder / LAST).exists() else None


def config_of(training: Training, weights: str | Path | None) -> str:
    """A config that repeats a run made in Python, or '' if it took a data frame or an object."""
    model, data = training.model, training.dataset.options
    if not data.path or training.optimizer or training.lr_scheduler:
        return ""
    options = accepted_options(type(model), model.options)
    config = {
        "seed_everything": training.seed,
        "trainer": training.options,
        "model": {"class_path": class_path(type(model)), "init_args": options},
        "data": asdict(data),
        "weights": weights and str(weights),
    }
    try:
        return yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
    except yaml.YAMLError:
        return ""


def claim_folder(root: str | Path, preferred: Path | None = None) -> Path:
    """Create a new `lightning_logs/version_N`. `mkdir` is atomic, so two runs never share one."""
    logs = Path(root, "lightning_logs")
    taken = [
        int(m[1]) for path in logs.glob("*") if (m := re.fullmatch(r"version_(\d+)", path.name))
    ]
    numbered = (logs / f"version_{n}" for n in itertools.count(max(taken, default=-1) + 1))
    for folder in itertools.chain([preferred] if preferred else [], numbered):
        try:
            logs.mkdir(parents=True, exist_ok=True)
            folder.mkdir()
        except OSError as error:
            if folder.exists():
                continue
            raise HpnetError(
                f"Cannot make {folder}: {error.strerror}. "
                "Work in another folder, or give --trainer.default_root_dir."
            ) from error
        break
    return folder


def slurm_folder(root: str | Path, config: str) -> Path | None:
    """Under Slurm, the folder that every rank and every restart of this command agrees on."""
    if "SLURM_JOB_ID" not in os.environ or not config:
        return None
    command = hashlib.sha256(config.encode()).hexdigest()[:6]
    return Path(root, "lightning_logs", f"version_{os.environ['SLURM_JOB_ID']}_{command}")


def requeued() -> bool:
    return int(os.environ.get("SLURM_RESTART_COUNT", "0")) > 0


def requeue_on_signal() -> None:
    """Requeue on Slurm's SIGUSR1. The job then continues from its last complete epoch.

    Lightning does not replace this handler with its own, which would save in the middle of a step.
    """

    def requeue(*_: object) -> None:
        if os.environ.get("SLURM_PROCID", "0") == "0":
            subprocess.run(["scontrol", "requeue", _job_to_requeue()], check=False)

    if "SLURM_JOB_ID" in os.environ:
        signal.signal(signal.SIGUSR1, requeue)


def _job_to_requeue() -> str:
    """Name only this task of an array. Requeueing the array's job number restarts every task."""
    if array := os.environ.get("SLURM_ARRAY_JOB_ID"):
        return f"{array}_{os.environ['SLURM_ARRAY_TASK_ID']}"
    return os.environ["SLURM_JOB_ID"]
