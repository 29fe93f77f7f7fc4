"""Promises that hold for every network."""

import numpy as np
import pytest
from lightning.pytorch import Callback
from support import QUICK, dataset_of, quick_network, train

import hpnet
from hpnet.data.simulation import simulate_market
from hpnet.training.checkpoints import LAST
from hpnet.training.fitting import Training

pytestmark = pytest.mark.parametrize("name", QUICK)
SALES = simulate_market(250).sales
HOUSES = simulate_market(40, seed=1).sales


class Killed(Exception):
    pass


class KillIn(Callback):
    def __init__(self, epoch):
        self.epoch = epoch

    def on_train_batch_end(self, trainer, *_):
        if trainer.current_epoch == self.epoch:
            raise Killed


@pytest.mark.parametrize("split", ["time", "random"])
def test_test_prices_change_no_scored_estimate(name, split):
    dataset = dataset_of(SALES, split=split)
    changed = SALES.copy()
    changed.loc[dataset.test.row, "price"] *= 2
    scored, saved = train(name, dataset)
    scored_after, saved_after = train(name, dataset_of(changed, split=split))
    assert scored.value(dataset.test).equals(scored_after.value(dataset.test))
    assert not saved.value(dataset.test).equals(saved_after.value(dataset.test))


def test_a_saved_model_gives_the_same_estimates(name):
    valuer = train(name, dataset_of(SALES))[1]
    valuer.save("model.hpnet")
    assert hpnet.load("model.hpnet").predict(HOUSES).equals(valuer.predict(HOUSES))


def test_a_resumed_run_ends_as_if_never_stopped(name, tmp_path):
    dataset = dataset_of(SALES)
    whole = [valuer.predict(HOUSES) for valuer in train(name, dataset, max_epochs=8)]
    for epoch in (2, 6, 7):  # In the scored part, at its end, and in the final part.
        with pytest.raises(Killed):
            train(name, dataset, folder=tmp_path, max_epochs=8, callbacks=[KillIn(epoch)])
        resumed = train(name, dataset, checkpoint=tmp_path / LAST, max_epochs=8)
        assert all(v.predict(HOUSES).equals(w) for v, w in zip(resumed, whole, strict=True))


def test_bfloat16_stays_close_to_float32(name):
    dataset = dataset_of(SALES)
    full, mixed = (train(name, dataset, precision=p)[1].predict(HOUSES) for p in (32, "bf16-mixed"))
    assert np.log(mixed["estimate"] / full["estimate"]).abs().median() < 0.03


def test_skipping_the_final_part_leaves_the_scored_model_the_same(name):
    dataset, models = dataset_of(SALES), [quick_network(name), quick_network(name)]
    for model, final in zip(models, (True, False), strict=True):
        options = {"max_epochs": 6, "accelerator": "cpu"}
        Training(model, dataset, 0, options, final_stage=final).run()
    whole, brief = (
        model.predictors()[0].predict(dataset.train.query(dataset.test)).value for model in models
    )
    np.testing.assert_array_equal(whole, brief)
    assert models[1].trainer.current_epoch < models[0].trainer.current_epoch
