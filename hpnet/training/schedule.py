"""The learning rate's schedule."""

import math
from typing import Any

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

_WARM_UP = 0.25
_FIRST_SHARE = 0.04


class OneCycle(LRScheduler):
    """A linear warm-up to the optimiser's rate, then half a cosine down to zero.

    It respects a rate that other code sets. One set before the first step, as by
    `LearningRateFinder`, becomes the peak. A later one rescales the rest of the cycle.
    """

    def __init__(self, optimizer: Optimizer, peaks: list[float] | None = None) -> None:
        self.steps, self.endless = 1, False
        self._peaks = peaks or [group["lr"] for group in optimizer.param_groups]
        self._last_lr = [group["lr"] for group in optimizer.param_groups]
        super().__init__(optimizer)

    @property
    def peaks(self) -> list[float]:
        return list(self._peaks)

    def seek(self, step: int, steps: int, endless: bool = False) -> None:
        """Move to `step` of `steps`. An `endless` run decays by the inverse square root."""
        self.last_epoch, self.steps, self.endless = step, steps, endless
        self._last_lr = self.get_lr()
        for group, rate in zip(self.optimizer.param_groups, self._last_lr, strict=True):
            group["lr"] = rate

    def get_lr(self) -> list[Any]:
        rates = [group["lr"] for group in self.optimizer.param_groups]
        self._peaks += rates[len(self._peaks) :]  # Fine-tuning callbacks add groups.
        for at, (rate, last) in enumerate(zip(rates, self._last_lr, strict=False)):
            if rate != last:
                begun = self.last_epoch and last
                self._peaks[at] = self._peaks[at] * rate / last if begun else rate
        return [peak * self._share() for peak in self._peaks]

    def _share(self) -> float:
        step = self.last_epoch if self.endless else min(self.last_epoch, self.steps - 1)
        progress = (step + 0.5) / self.steps
        if progress < _WARM_UP:
            return _FIRST_SHARE + (1 - _FIRST_SHARE) * progress / _WARM_UP
        if self.endless:
            return math.sqrt(_WARM_UP / progress)
        return (1 + math.cos(math.pi * (progress - _WARM_UP) / (1 - _WARM_UP))) / 2
