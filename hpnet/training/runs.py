"""A run's folder, on a laptop or under Slurm."""

import hashlib
import itertools
import os
import re
import signal
import subprocess
from pathlib import Path

from hpnet.errors import HpnetError


def claim_folder(root: str | Path, preferred: Path | None = None) -> Path:
    """A new `lightning_logs/version_N`. Making it is the claim, so two runs never get the same."""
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
    if "SLURM_JOB_ID" not in os.environ:
        return None
    command = hashlib.sha256(config.encode()).hexdigest()[:6]
    return Path(root, "lightning_logs", f"version_{os.environ['SLURM_JOB_ID']}_{command}")


def requeued() -> bool:
    return int(os.environ.get("SLURM_RESTART_COUNT", "0")) > 0


def requeue_on_signal() -> None:
    """Answer Slurm's warning by requeueing. The job then continues from its last whole epoch.

    Lightning leaves this handler in place of its own, which saves in the middle of a step.
    """

    def requeue(*_: object) -> None:
        if os.environ.get("SLURM_PROCID", "0") == "0":
            subprocess.run(["scontrol", "requeue", os.environ["SLURM_JOB_ID"]], check=False)

    if "SLURM_JOB_ID" in os.environ:
        signal.signal(signal.SIGUSR1, requeue)
