"""Skipped without a GPU. scripts/check_devices.py checks accuracy there."""

import numpy as np
import pytest
import torch
from lightning.pytorch import Callback
from support import QUICK, dataset_of, train

from hpnet.data.simulation import simulate_market

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"),
    pytest.mark.filterwarnings("ignore:Synchronization debug mode"),
]
SALES, HOUSES = simulate_market(600).sales, simulate_market(300, seed=1).sales


class ForbidWaiting(Callback):
    """Makes any wait for the GPU an error, from the second step of an epoch to its last."""

    def on_train_batch_start(self, trainer, module, batch, index):
        torch.cuda.set_sync_debug_mode("error" if index else "default")

    def on_train_batch_end(self, trainer, *_):
        if trainer.is_last_batch:
            torch.cuda.set_sync_debug_mode("default")

    def on_exception(self, *_):
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.parametrize("precision", [32, "bf16-mixed"])
@pytest.mark.parametrize("name", ["comparables", "mlp", "cnn"])
def test_a_step_never_waits_for_the_gpu(name, precision):
    valuer = train(
        name, dataset_of(SALES), accelerator="gpu", precision=precision, callbacks=[ForbidWaiting()]
    )[1]
    assert valuer.predict(HOUSES)["estimate"].gt(0).all()


@pytest.mark.parametrize("name", QUICK)
def test_a_gpu_repeats_itself_and_predicts_as_the_cpu_does(name):
    first, again = (
        train(name, dataset_of(SALES), accelerator="gpu", deterministic=True)[1] for _ in range(2)
    )
    on_gpu = first.predict(HOUSES, device="cuda")["estimate"]
    assert first.predict(HOUSES).equals(again.predict(HOUSES))
    np.testing.assert_allclose(on_gpu, first.predict(HOUSES)["estimate"], rtol=2e-3)
