"""Each network's rows per second from hpnet's batches, and from a textbook DataLoader.

    python scripts/benchmark/batches.py [--accelerator gpu] [--rows 20000]

Both feed the same network, loss and optimiser, in the same loop. `batch share` is the part of
hpnet's time that goes to shuffling the rows and cutting the batch's tensors.
"""

import argparse
import time
from collections.abc import Callable, Iterable

import torch
from torch.utils.data import DataLoader, TensorDataset

from hpnet.data.options import DataOptions
from hpnet.data.simulation import simulate_market
from hpnet.features.dataset import Dataset, load_dataset
from hpnet.training.batches import TrainingBatches
from hpnet.training.fitting import Training
from hpnet.training.registry import build_model
from hpnet.training.trainable import Batch

EPOCHS = 4


def seconds(batches: Callable[[], Iterable[Batch]], step: Callable[[Batch], object]) -> float:
    """The quickest of a few epochs."""
    times = []
    for _ in range(EPOCHS):
        started = time.perf_counter()
        for batch in batches():
            step(batch)
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - started)
    return min(times)


def measure(name: str, dataset: Dataset, accelerator: str) -> None:
    model = build_model(name, {"updates": 2, "members": 1} if name == "fcnn" else {})
    Training(
        model,
        dataset,
        0,
        {"max_epochs": 1, "accelerator": accelerator, "enable_progress_bar": False},
    ).run()
    device = model.trainer.strategy.root_device
    model.to(device).train()
    optimizer = model.make_optimizer()
    tables, ours = model.training_tables(), TrainingBatches(model)
    rows = len(tables["target"])
    size = -(-rows // len(ours))
    on_cpu = TensorDataset(*(table.cpu() for table in tables.values()))
    loader = DataLoader(on_cpu, size, shuffle=True)

    def cut() -> Iterable[Batch]:
        return ours

    def loaded() -> Iterable[Batch]:
        return ({k: v.to(device) for k, v in zip(tables, each, strict=True)} for each in loader)

    def step(batch: Batch) -> None:
        def closure() -> torch.Tensor:
            optimizer.zero_grad()
            loss = model.loss(batch)
            loss.backward()
            return loss.view(1, 1)

        optimizer.step(closure)

    own, textbook, cutting = seconds(cut, step), seconds(loaded, step), seconds(cut, len)
    print(
        f"{name:<12}{rows / own:>12,.0f}{rows / textbook:>12,.0f}"
        f"{textbook / own:>8.1f}{cutting / own:>13.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--accelerator", default="cpu")
    options = parser.parse_args()
    dataset = load_dataset(DataOptions(target="price"), simulate_market(options.rows).sales)
    print(f"{'model':<12}{'hpnet':>12}{'DataLoader':>12}{'ratio':>8}{'batch share':>13}")
    for name in ("comparables", "mlp", "cnn", "fcnn"):
        measure(name, dataset, options.accelerator)


if __name__ == "__main__":
    main()
