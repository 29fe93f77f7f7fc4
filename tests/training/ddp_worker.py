"""Trains every network as one rank of a real process group, and writes what that rank ends with."""

import json
import sys

import torch
from support import QUICK, dataset_of, quick_network

from hpnet.data.simulation import simulate_market
from hpnet.training.fitting import Training

# An odd number of validation rows, which two ranks cannot share evenly.
dataset = dataset_of(simulate_market(253).sales)
for name in QUICK:
    model = quick_network(name)
    options = {
        "max_epochs": 3,
        "accelerator": "cpu",
        "devices": 2,
        "strategy": "ddp",
        "enable_progress_bar": False,
    }
    Training(model, dataset, 0, options).run()
    values = model.predictors()[0].predict(dataset.train.query(dataset.validation)).value
    result = {
        "weights": torch.cat([weight.flatten() for weight in model.parameters()]).tolist(),
        "logged": model.history["val_loss"][-1][1],
        "errors": (values - dataset.train.values(dataset.validation)).tolist(),
        "steps": model.global_step,
    }
    with open(f"{sys.argv[1]}/{name}-{model.global_rank}.json", "w") as file:  # noqa: PTH123
        json.dump(result, file)
