"""Batches of named tensors, sliced from tables that stay on the device."""

from collections.abc import Iterator

import torch

from hpnet.training.regressor import Regressor
from hpnet.training.trainable import Batch, Trainable

_HELD_OUT_BATCH = 1024
_PROBED_ROWS = 512


class TrainingBatches:
    """Yields every row once an epoch, in an order that depends only on the seed and the epoch.

    Each batch is divided among the ranks, so the steps are the same on any number of devices.
    """

    def __init__(self, module: Trainable) -> None:
        self.module = module

    def __len__(self) -> int:
        return self.module.steps_per_epoch()

    def __iter__(self) -> Iterator[Batch]:
        module = self.module
        tables = module.training_tables()
        order = module.row_order(len(next(iter(tables.values())))).to(module.device)
        probing = module.finding_rate
        for rows in order.tensor_split(len(self)):
            if probing:
                # The learning-rate finder divides each change in loss by the change in rate, so any
                # noise makes it choose its lowest rate. Give it the same rows and dropout at every
                # step.
                torch.manual_seed(module.seed)
                rows = torch.randperm(len(order))[:_PROBED_ROWS].to(module.device)
            yield _take(tables, rows[module.global_rank :: module.ranks])


class HeldOutBatches:
    """Yields each row on exactly one rank. Lightning's own sampler pads with repeated rows."""

    def __init__(self, module: Regressor, part: str) -> None:
        self.module, self.part = module, part

    def __len__(self) -> int:
        rows = len(getattr(self.module.dataset, self.part))
        return -(-rows // (_HELD_OUT_BATCH * self.module.ranks))

    def __iter__(self) -> Iterator[Batch]:
        module = self.module
        tables = module.held_out_tables(self.part)
        order = torch.arange(len(tables["price"]), device=module.device)
        for rows in order[module.global_rank :: module.ranks].tensor_split(len(self)):
            yield _take(tables, rows)


def _take(tables: Batch, rows: torch.Tensor) -> Batch:
    return {name: table.index_select(0, rows) for name, table in tables.items()}
