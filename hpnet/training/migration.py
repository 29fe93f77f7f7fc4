"""Migrates checkpoints of earlier formats to the current one."""

from typing import Any

CHECKPOINT_VERSION = 3


def migrate(checkpoint: dict[str, Any], training_rows: int) -> None:
    """Rewrite the checkpoint in place. `training_rows` is the size of the table it trained on."""
    own = checkpoint["hpnet"]
    if own["version"] == 1:
        # Format 1 does not record the run's length. Only ComparablesCNN's default length has
        # changed since.
        own["version"], own["epochs"] = 2, None
        if own["identity"]["model"] == "ComparablesCNN":
            size = training_rows / 15_000
            own["epochs"] = max(8, round(28 * min(max(size**0.15, 0.7), 1, size**-0.3)))
            for optimizer in checkpoint.get("optimizer_states", []):
                _move_to_muon(optimizer)
    if own["version"] == 2 and "scored_weights" in own:
        # Format 2 has no scheduler state. The rate depends on the step alone, so the last rate is
        # all that is needed.
        checkpoint["lr_schedulers"] = [
            {"_last_lr": [group["lr"] for group in optimizer["param_groups"]]}
            for optimizer in checkpoint.get("optimizer_states", [])
        ]
    own["version"] = CHECKPOINT_VERSION


def _move_to_muon(optimizer: dict[str, Any]) -> None:
    """Format 1 left the grid's filters and their conditioning to AdamW."""
    muon, free, rest = (group["params"] for group in optimizer["param_groups"])
    for weight in free.pop(2), rest.pop(-9):
        muon.append(weight)
        # Both keep the same running mean of the gradient.
        optimizer["state"][weight] = {"momentum": optimizer["state"][weight]["mean"]}
