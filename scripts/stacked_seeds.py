"""Time five stacked seeds of the tansig network against five textbook Lightning runs.

    python scripts/stacked_seeds.py sindian.xlsx --target "Y house price of unit area"

Both sides take the same number of full-batch updates on the same rows, with no early stop.
The textbook side is spared logging, checkpoints, validation and traingdx's own bookkeeping.
"""

import argparse
import logging
import time
import warnings
from itertools import pairwise

import torch
from lightning.pytorch import LightningModule, Trainer
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

from hpnet.data.options import DataOptions
from hpnet.features.dataset import Dataset, load_dataset
from hpnet.training import FCNN
from hpnet.training.fitting import Training

QUIET = {"accelerator": "cpu", "enable_progress_bar": False, "enable_model_summary": False}


class Textbook(LightningModule):
    """One seed, and one update in each Lightning epoch."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for shape in pairwise([inputs, 4, 4, 4, 4, 4, 1]):
            self.layers.extend([nn.Linear(*shape), nn.Tanh()])

    def training_step(self, batch: list[Tensor], batch_index: int) -> Tensor:
        return nn.functional.mse_loss(self.layers(batch[0]), batch[1])

    def configure_optimizers(self) -> torch.optim.SGD:
        return torch.optim.SGD(self.parameters(), lr=0.01, momentum=0.9)


def run_stacked(dataset: Dataset, seeds: int, updates: int) -> FCNN:
    model = FCNN(
        members=seeds, updates=updates, goal=0, least_gradient=0, patience=None, final_share=0
    )
    Training(model, dataset, options=QUIET).run()
    assert all(stop["updates"] == updates for stop in model.findings["stops"])
    return model


def run_textbook(examples: Tensor, seeds: int, updates: int) -> None:
    rows = TensorDataset(examples[:, :-1], examples[:, -1:])
    for seed in range(seeds):
        torch.manual_seed(seed)
        trainer = Trainer(max_epochs=updates, logger=False, enable_checkpointing=False, **QUIET)
        trainer.fit(Textbook(examples.shape[1] - 1), DataLoader(rows, batch_size=len(rows)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", help="the sales")
    parser.add_argument("--target", default="price", help="the price column")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--updates", type=int, default=50_000)
    parser.add_argument(
        "--textbook-updates", type=int, help="time only this many textbook updates, and scale up"
    )
    options = parser.parse_args()
    logging.getLogger("lightning.pytorch.utilities.rank_zero").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", module="lightning")
    dataset = load_dataset(DataOptions(path=options.path, target=options.target, split="random"))
    timed = options.textbook_updates or options.updates

    warm = run_stacked(dataset, 1, 1)  # Neither side should pay for imports.
    examples = torch.as_tensor(warm.attributes.examples(dataset.train, dataset.train.sales))
    started = time.perf_counter()
    run_stacked(dataset, options.seeds, options.updates)
    stacked = time.perf_counter() - started
    run_textbook(examples, options.seeds, timed)
    textbook = (time.perf_counter() - started - stacked) * options.updates / timed

    note = "" if timed == options.updates else f" (scaled up from {timed:,} updates)"
    print(f"{options.seeds} seeds, {options.updates:,} updates each, {len(examples):,} rows")
    print(f"stacked   {stacked:8.1f} s")
    print(f"textbook  {textbook:8.1f} s{note}")
    print(f"ratio     {stacked / textbook:8.3f}")


if __name__ == "__main__":
    main()
