"""Each of the Trainer's options is honoured or refused, by `fit`, `compare` and the bridge."""

import inspect
import json
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
from lightning.pytorch import Trainer
from lightning.pytorch.accelerators import CUDAAccelerator, MPSAccelerator
from lightning.pytorch.callbacks import EarlyStopping, ModelSummary, Timer
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.plugins import AsyncCheckpointIO
from lightning.pytorch.profilers import SimpleProfiler
from support import refusal

import hpnet
from hpnet import compare, fit
from hpnet.data.simulation import simulate_market
from hpnet.estimators.bridge import NetworkRegressor
from hpnet.training.checkpoints import EpochCheckpoint
from hpnet.training.trainer_options import new_trainer

pytestmark = pytest.mark.filterwarnings("ignore:::lightning", "ignore:Anomaly Detection")
SALES = simulate_market(301).sales


def has(kind):
    return lambda trainer: any(isinstance(each, kind) for each in trainer.callbacks)


def spec(kind, **arguments):
    return {"class_path": f"{kind.__module__}.{kind.__name__}", "init_args": arguments}


# Each option's value, and what the Trainer shows as its run begins. None: the value itself.
HONOURED = {
    "accelerator": ("cpu", lambda t: t._accelerator_connector._accelerator_flag == "cpu"),
    "strategy": ("single_device", lambda t: t._accelerator_connector._strategy_flag != "auto"),
    "precision": ("bf16-mixed", None),
    "logger": (spec(CSVLogger, save_dir="csv"), lambda t: type(t.loggers[-1]) is CSVLogger),
    "callbacks": ([spec(EarlyStopping, monitor="val_loss")], has(EarlyStopping)),
    "max_epochs": (3, None),
    "min_epochs": (2, None),
    "max_steps": (3, None),
    "min_steps": (2, None),
    "max_time": ("00:01:00:00", has(Timer)),
    "limit_train_batches": (2, None),
    "limit_val_batches": (1, None),
    "val_check_interval": (2, None),
    "check_val_every_n_epoch": (2, None),
    "num_sanity_val_steps": (1, None),
    "log_every_n_steps": (1, None),
    "enable_checkpointing": (True, has(EpochCheckpoint)),
    "enable_progress_bar": (True, lambda t: t.progress_bar_callback),
    "enable_model_summary": (True, has(ModelSummary)),
    "accumulate_grad_batches": (2, None),
    "gradient_clip_val": (0.5, None),
    "gradient_clip_algorithm": ("value", None),
    "deterministic": (True, lambda t: torch.are_deterministic_algorithms_enabled()),
    "benchmark": (False, lambda t: not torch.backends.cudnn.benchmark),
    "inference_mode": (False, lambda t: not t.validate_loop.inference_mode),
    "profiler": ("simple", lambda t: isinstance(t.profiler, SimpleProfiler)),
    "detect_anomaly": (True, lambda t: torch.is_anomaly_enabled()),
    "plugins": (
        spec(AsyncCheckpointIO),
        lambda t: type(t.strategy.checkpoint_io) is AsyncCheckpointIO,
    ),
    "sync_batchnorm": (True, lambda t: t._accelerator_connector._layer_sync),
    "reload_dataloaders_every_n_epochs": (1, None),
    "default_root_dir": ("root", lambda t: "root" in Path(t.default_root_dir).parts[-5:]),
    "enable_autolog_hparams": (False, None),
}
ALONE = {"fast_dev_run": (2, None), "overfit_batches": (2, None)}
REFUSED = {
    "limit_test_batches": 1,
    "limit_predict_batches": 1,
    "use_distributed_sampler": False,
    "barebones": True,
    "model_registry": "models",
    "devices": 0,
    "num_nodes": 0,
}


def arguments(options):
    return [
        word for k, v in options.items() for word in (f"--trainer.{k}", json.dumps(v).strip('"'))
    ]


def objects(value):
    if isinstance(value, list):
        return list(map(objects, value))
    if isinstance(value, dict):
        return hpnet.valuation.class_paths.import_class(value["class_path"])(**value["init_args"])
    return value


def run(entry, options, small_file):
    if entry == "bridge":
        trainer = {name: objects(value) for name, value in options.items()}
        NetworkRegressor("mlp", trainer=trainer).fit(SALES.drop(columns="price"), SALES["price"])
    elif entry == "fit":
        fit.main([*small_file, "--model", "mlp", *arguments(options)])
    else:
        compare.main([*small_file, "--models", "mlp", *arguments(options)])


def test_the_walk_covers_every_option():
    assert {*HONOURED, *ALONE, *REFUSED} == set(inspect.signature(Trainer).parameters)


@pytest.mark.parametrize("entry", ["fit", "compare", "bridge"])
@pytest.mark.parametrize(
    "chosen", [HONOURED, *({k: v} for k, v in ALONE.items())], ids=["most", *ALONE]
)
def test_an_option_reaches_the_trainer(entry, chosen, small_file, monkeypatch):
    shown, original = {}, hpnet.training.MLP.on_train_start

    def look(module):
        for name, (value, check) in chosen.items():
            found = check(module.trainer) if check else getattr(module.trainer, name) == value
            shown.setdefault(name, bool(found))
        original(module)

    monkeypatch.setattr(hpnet.training.MLP, "on_train_start", look)
    try:
        run(entry, {"max_epochs": 1} | {k: value for k, (value, _) in chosen.items()}, small_file)
    finally:
        torch.use_deterministic_algorithms(False)
    assert shown == dict.fromkeys(chosen, True)


@pytest.mark.parametrize("name", REFUSED)
def test_any_other_option_is_refused(name, small_file, capsys):
    with pytest.raises(hpnet.HpnetError, match=name):
        run("bridge", {name: REFUSED[name]}, small_file)
    for main in fit.main, compare.main:
        message = refusal(main, [*small_file, *arguments({name: REFUSED[name]})], capsys)
        assert name in message or "one device" in message


@pytest.mark.parametrize(
    ("given", "cuda", "chosen"),
    [
        ({}, False, "cpu"),
        ({"accelerator": "auto"}, False, "cpu"),
        ({}, True, "cuda"),
        ({"accelerator": "mps"}, False, "mps"),
    ],
)
def test_mps_is_used_only_if_asked_for(given, cuda, chosen):
    with (
        patch.object(MPSAccelerator, "is_available", return_value=True),
        patch.object(CUDAAccelerator, "is_available", return_value=cuda),
        patch("hpnet.training.trainer_options.Trainer") as made,
    ):
        new_trainer(given)
    assert made.call_args.kwargs["accelerator"] == chosen
