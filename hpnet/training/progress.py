"""What a run shows while it trains."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.utilities.exceptions import MisconfigurationException
from tqdm.auto import tqdm

from hpnet.errors import HpnetError

_ADVICE = [
    ".*is smaller than the logging interval",
    ".*It is recommended to use `self.log",
    ".*GPU available but not used",
    ".*The `srun` command is available",
    ".*You passed in a `val_dataloader` but have no `validation_step`",
    ".*SWA is currently only supported every epoch",
    r".*isinstance\(treespec, LeafSpec\)",
]


class RunProgress(ProgressBar):
    """One bar for the whole run, since an epoch may last a few milliseconds."""

    def __init__(self) -> None:
        super().__init__()
        self._shown = True

    def disable(self) -> None:
        self._shown = False

    def enable(self) -> None:
        self._shown = True

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._bar = tqdm(
            desc="Every sale"
            if getattr(pl_module, "finishing", False)
            else type(pl_module).__name__,
            total=None if trainer.max_epochs == -1 else trainer.max_epochs,
            initial=trainer.current_epoch,
            unit="epoch",
            mininterval=0.2 if sys.stderr.isatty() else 10,
            disable=not self._shown,
        )

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._bar.set_postfix(trainer.progress_bar_metrics, refresh=False)
        self._bar.update()

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._bar.close()

    def on_exception(self, trainer: Trainer, pl_module: LightningModule, _: BaseException) -> None:
        if hasattr(self, "_bar"):
            self._bar.close()


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Hide Lightning's irrelevant tips, and raise its configuration errors as `HpnetError`."""
    loggers = [logging.getLogger(f"lightning.{name}") for name in ("pytorch", "fabric")]
    loggers.append(logging.getLogger("lightning.pytorch.utilities.rank_zero"))
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings():
            for advice in _ADVICE:
                warnings.filterwarnings("ignore", advice)
            yield
    except MisconfigurationException as error:
        raise HpnetError(f"Lightning refuses the --trainer options: {error}") from error
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
