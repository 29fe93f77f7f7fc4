"""Schedules, callbacks and limits, across the scored stage and the final one."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from lightning.pytorch.callbacks import (
    EarlyStopping,
    LambdaCallback,
    LearningRateFinder,
    ModelCheckpoint,
    StochasticWeightAveraging,
)
from support import dataset_of, refusal

import hpnet
from hpnet import export, fit
from hpnet.data.simulation import simulate_market
from hpnet.training import CNN, MLP
from hpnet.training.checkpoints import LAST, SCORED
from hpnet.training.fitting import Training

SALES = simulate_market(301).sales
DATASET = dataset_of(SALES)
RUN = Path("lightning_logs", "version_0")
MODEL = ["--model", "mlp", "--model.width", "16"]


def trained(model=None, callbacks=(), checkpoint=None, folder=None, lr_scheduler=None, **trainer):
    """The model, and the rate at each step of the scored stage and of the final stage."""
    rates = {False: [], True: []}

    def watch(trainer, module, *_):
        rates[module.finishing].append(trainer.optimizers[0].param_groups[0]["lr"])

    model, watching = model or MLP(width=16), LambdaCallback(on_train_batch_start=watch)
    options = {"enable_progress_bar": False, "callbacks": [*callbacks, watching]} | trainer
    Training(model, DATASET, 0, options, folder, lr_scheduler=lr_scheduler).run(checkpoint)
    return model, rates[False], rates[True]


def metrics(run):
    return json.loads(Path(f"lightning_logs/version_{run}/metrics.json").read_text())


def test_the_rate_that_the_finder_finds_is_the_peak():
    finder = LearningRateFinder()
    model, scored, final = trained(callbacks=[finder], max_epochs=24)
    assert model.hparams["learning_rate"] != MLP().hparams["learning_rate"]
    assert max(scored) == pytest.approx(model.hparams["learning_rate"], rel=0.02)
    assert max(final) == pytest.approx(max(scored) / 2, rel=0.05)
    assert len(model.history["train_loss"]) == 24
    assert model.history["val_r2"][-1][1] > 0.3


def test_a_users_scheduler_sets_the_rate_and_the_final_stage_goes_on_from_it():
    halving = partial(torch.optim.lr_scheduler.ExponentialLR, gamma=0.5)
    _, scored, final = trained(lr_scheduler=halving, max_epochs=4)
    assert sorted(set(scored), reverse=True) == [0.005, 0.0025, 0.00125]
    assert 0 < max(final) <= 0.000625


def test_a_users_own_configure_optimizers_is_used_and_needs_no_trust():
    class Plain(MLP):
        def configure_optimizers(self):
            optimizer = torch.optim.SGD(self.parameters(), lr=0.03)
            plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
            return {"optimizer": optimizer, "lr_scheduler": plateau, "monitor": "val_loss"}

    model, scored, final = trained(Plain(), max_epochs=4)
    assert set(scored) == {0.03}
    assert final
    model.valuer().save("model.hpnet")
    assert hpnet.load("model.hpnet").name == "Plain"


def test_the_command_takes_an_optimiser_a_scheduler_and_a_strategy_object(small_file, capsys):
    given = [*small_file, *MODEL, "--trainer.max_epochs", "4", "--optimizer", "SGD"]
    given += ["--optimizer.lr", "0.04", "--lr_scheduler", "StepLR", "--lr_scheduler.step_size", "1"]
    strategy = {"class_path": "lightning.pytorch.strategies.SingleDeviceStrategy"}
    fit.main([*given, "--trainer.strategy", json.dumps(strategy)])
    (group,) = torch.load(RUN / SCORED)["optimizer_states"][0]["param_groups"]
    assert "nesterov" in group
    assert group["lr"] == pytest.approx(0.04e-3)
    assert "--optimizer" in refusal(fit.main, [*given, "--model.learning_rate", "0.1"], capsys)
    fit.main(["--ckpt_path", str(RUN / SCORED)])
    assert metrics(1)["rmsle"] == metrics(0)["rmsle"]
    changed = ["--ckpt_path", RUN / SCORED, "--optimizer.lr", "0.5"]
    assert "the optimiser changed" in refusal(fit.main, changed, capsys)


def test_swas_weights_are_the_ones_scored():
    averaging = StochasticWeightAveraging(0.01, swa_epoch_start=2, annealing_epochs=1)
    model, _, final = trained(callbacks=[averaging], max_epochs=8)
    scored = model.predictors()[0].network.weights
    for name, weight in averaging._average_model.network.state_dict().items():
        np.testing.assert_array_equal(scored[name], weight)
    assert final


def test_early_stopping_never_fires_on_a_stale_metric():
    stop = EarlyStopping("val_loss", patience=2)
    model, scored, final = trained(MLP(final_share=0.5), [stop], max_epochs=8)
    assert stop.stopped_epoch == 0
    assert len(scored) == len(final)
    assert len(model.history["val_loss"]) == 4


def test_a_run_that_stops_early_keeps_its_proportions():
    stop = EarlyStopping("val_loss", min_delta=9, patience=2)
    _, scored, final = trained(callbacks=[stop], max_epochs=40)
    assert stop.stopped_epoch == 2
    assert len(scored) == 3 * len(final)


@pytest.mark.parametrize("steps", [20, 400])
def test_max_steps_is_the_length_of_a_whole_schedule(steps):
    model, scored, final = trained(MLP(width=8, depth=1), max_steps=steps)
    assert (len(scored), len(final)) == (0.75 * steps, 0.25 * steps)
    assert max(scored) == pytest.approx(0.005, rel=0.1)
    assert max(scored[-1], final[-1]) < 0.0002
    assert model.final_weights is not None


def test_max_steps_leaves_the_gan_its_own_length():
    model = trained(CNN(gan={"steps": 102, "width": 8, "batch_size": 8}), max_steps=4)[0]
    assert len(model.history["gan/generator_loss"]) == 2


def test_a_run_of_so_many_steps_resumes_exactly(tmp_path):
    def kill(trainer, _):
        if trainer.current_epoch == epoch:
            raise InterruptedError

    whole = trained(max_steps=40)[0]
    for epoch in 2, 6:  # noqa: B007
        with pytest.raises(InterruptedError):
            trained(None, [LambdaCallback(on_train_epoch_start=kill)], None, tmp_path, max_steps=40)
        resumed = trained(checkpoint=tmp_path / LAST, max_steps=40)[0]
        torch.testing.assert_close(resumed.final_weights, whole.final_weights, rtol=0, atol=0)


def test_when_time_runs_out_the_scored_weights_are_saved():
    model, scored, final = trained(max_epochs=9, max_time={"microseconds": 1})
    assert (len(scored), final, model.final_weights) == (1, [], None)


def test_only_the_validation_rows_that_are_run_are_scored(monkeypatch):
    monkeypatch.setattr("hpnet.training.batches._HELD_OUT_BATCH", len(DATASET.validation) // 2 + 1)
    model = trained(MLP(final_share=0), max_epochs=1, limit_val_batches=1)[0]
    run = DATASET.validation[: (len(DATASET.validation) + 1) // 2]
    errors = model.predictors()[0].predict(DATASET.train.query(run)).value - DATASET.train.values(
        run
    )
    assert model.history["val_loss"][0][1] == pytest.approx(np.mean(errors**2), rel=1e-3)


def test_a_finished_run_is_extended_from_its_scored_weights(small_file, capsys):
    fit.main([*small_file, *MODEL, "--trainer.max_epochs", "4"])
    longer = ["--ckpt_path", str(RUN / LAST), "--trainer.max_epochs", "16"]
    fit.main(longer)
    assert metrics(1)["rmsle"] < metrics(0)["rmsle"]
    history = torch.load(Path("lightning_logs/version_1", LAST))["hpnet"]["history"]
    assert [epoch for epoch, _ in history["val_loss"]] == list(range(1, 13))
    (RUN / SCORED).unlink()
    assert "--weights" in refusal(fit.main, longer, capsys)


def test_the_best_checkpoint_becomes_a_model_file(small_file, capsys):
    worst = ModelCheckpoint("kept", monitor="val_loss", mode="max", save_weights_only=True)
    trainer = {"max_epochs": 6, "callbacks": [worst]}
    whole = hpnet.train("sales.csv", model="mlp", trainer=trainer, tier_correction=False)
    export.main(["--ckpt_path", worst.best_model_path, "--output", "early.hpnet"])
    early = hpnet.load("early.hpnet").scores["validation"]["rmsle"]
    assert early == pytest.approx(worst.best_model_score.item() ** 0.5, rel=0.05)
    assert early > whole.scores["validation"]["rmsle"]
    assert hpnet.api.export(RUN / LAST).predict(SALES[:9]).equals(whole.predict(SALES[:9]))
    SALES[1:].to_csv("sales.csv", index=False)
    assert "other sales" in refusal(
        export.main, ["--ckpt_path", RUN / LAST, "--output", "m.hpnet"], capsys
    )


@pytest.mark.parametrize("name", ["comparables", "mlp"])
def test_fine_tuning_keeps_what_was_learnt_and_scores_no_sale_that_was(name, small_file, capsys):
    first = hpnet.train("sales.csv", model=name, options={"width": 16}, trainer={"max_epochs": 16})
    new = simulate_market(200, seed=1).sales
    pd.concat([SALES, new.assign(id="n" + new["id"].astype(str))]).to_csv("more.csv", index=False)
    new.assign(price=new["price"] * 10).to_csv("dear.csv", index=False)
    tune = ["--weights", str(RUN / LAST), "--data.target", "price", "--trainer.max_epochs", "1"]
    tune += ["--model.learning_rate", "1e-6", "--data.split", "random", "--data.test_share", "0.3"]
    fit.main([*tune, "--data.path", "dear.csv"])
    assert metrics(1)["rmsle"] < 1.6 * first.scores["rmsle"]
    fit.main([*tune, "--data.path", "more.csv"])
    scored, unseen = (pd.read_csv(f"lightning_logs/version_{n}/scored.csv") for n in (2, 0))
    assert set(scored["price"]) & set(SALES["price"]) <= {*unseen["price"], *new["price"]}
    fit.main(["--config", "lightning_logs/version_2/config.yaml"])
    fit.main(["--ckpt_path", str(Path("lightning_logs/version_2", LAST))])
    assert metrics(2)["rmsle"] == metrics(3)["rmsle"] == metrics(4)["rmsle"]
    for change, message in ("--model.width 8", "do not fit"), ("--data.exclude lot", "columns"):
        assert message in refusal(
            fit.main, [*tune, "--data.path", "more.csv", *change.split()], capsys
        )
