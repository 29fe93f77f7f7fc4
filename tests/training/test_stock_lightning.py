"""hpnet's modules under Lightning's own Trainer, command line and tools."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from lightning.pytorch import Trainer, seed_everything
from lightning.pytorch.cli import LightningCLI
from lightning.pytorch.tuner import Tuner
from support import QUICK, ROOT, own_network, quick_network, rmsle

import hpnet
from hpnet.data.simulation import simulate_market
from hpnet.training import FCNN, MLP, SalesDataModule
from hpnet.training.checkpoints import LAST

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")
SALES = simulate_market(250).sales
QUIET = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
QUIET |= {"enable_model_summary": False, "accelerator": "cpu"}


@pytest.fixture
def sales():
    seed_everything(0, verbose=False)
    SALES.to_csv("sales.csv", index=False)
    return SalesDataModule(path=Path("sales.csv"), target="price")


@pytest.mark.parametrize("name", [*QUICK, "own"])
def test_every_network_runs_every_loop_and_reloads(name, sales):
    model = own_network()() if name == "own" else quick_network(name)
    trainer = Trainer(max_epochs=2, **QUIET)
    trainer.fit(model, sales)
    trainer.save_checkpoint("two.ckpt")
    (validated,), (tested,) = (
        f(model, sales, verbose=False) for f in (trainer.validate, trainer.test)
    )
    estimate = torch.cat(trainer.predict(model, sales))
    assert tested["test_rmsle"] == pytest.approx(
        rmsle(estimate, sales.dataset.test.price), rel=1e-4
    )
    assert validated["val_rmsle"] != tested["test_rmsle"]
    batch = next(iter(sales.train_dataloader()))
    assert all(isinstance(each, torch.Tensor) for each in batch.values())
    assert model.eval()(batch).shape[-1:] == batch["target"].shape

    again = type(model).load_from_checkpoint("two.ckpt", weights_only=True)
    assert torch.equal(torch.cat(Trainer(**QUIET).predict(again, sales)), estimate)
    again.valuer().save("model.hpnet")
    opened = hpnet.load("model.hpnet", trusted=[type(model)])
    assert opened.predict(SALES[:9]).equals(model.valuer().predict(SALES[:9]))


def test_weights_that_arrive_before_the_sales_are_kept(sales):
    """This is how a spawned strategy hands them back."""
    trained, waiting = MLP(), MLP()
    Trainer(max_epochs=1, **QUIET).fit(trained, sales)
    waiting.load_state_dict(trained.state_dict(), strict=False)
    first, second = (Trainer(**QUIET).test(m, sales, verbose=False) for m in (trained, waiting))
    assert first == second


def test_batches_can_be_looked_at_without_a_trainer(sales):
    assert set(next(iter(sales.val_dataloader()))) == {"inputs", "target", "price", "level"}


def test_the_stock_command_line_takes_an_optimiser_and_reloads(sales, monkeypatch):
    def run(line):
        data = "--data.path sales.csv --data.target price --trainer.accelerator cpu"
        monkeypatch.setattr(sys, "argv", ["cli", *f"{line} {data}".split()])
        return LightningCLI(MLP, SalesDataModule, seed_everything_default=0)

    cli = run("fit --trainer.max_epochs 3 --model.width 16 --optimizer Adam --optimizer.lr 0.01")
    (optimizer,) = cli.trainer.optimizers
    assert type(optimizer) is torch.optim.Adam
    assert len(optimizer.state) == len(list(cli.model.parameters())) > 1
    tested = run(f"validate --ckpt_path {cli.trainer.checkpoint_callback.best_model_path}")
    last = cli.model.history["val_rmsle"][-1][1]
    assert tested.trainer.callback_metrics["val_rmsle"] == pytest.approx(last)


def test_the_tuner_sets_the_rate_and_the_batch_size(sales):
    model, trainer = MLP(gan={"steps": 3}), Trainer(max_epochs=12, **QUIET)
    found = Tuner(trainer).lr_find(model, sales, num_training=40).suggestion()
    size = Tuner(trainer).scale_batch_size(model, sales, init_val=16, max_trials=2)
    trainer.fit(model, sales)
    rates = [rate for _, rate in model.history["learning_rate"]]
    assert max(rates) == pytest.approx(found, rel=0.1)
    assert len(rates) == 12
    assert trainer.num_training_batches == model.usual_rows() // size


def test_fcnn_refuses_the_rate_finder(sales):
    with pytest.raises(hpnet.HpnetError, match="sets its own rate"):
        Tuner(Trainer(max_epochs=2, **QUIET)).lr_find(FCNN(updates=9), sales)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["mlp", "comparables"])
def test_a_compiled_module_learns_the_same(name, sales):
    plain, compiled = quick_network(name), quick_network(name)
    for model in plain, torch.compile(compiled, backend="eager"):
        seed_everything(0, verbose=False)
        Trainer(max_epochs=1, limit_train_batches=2, **QUIET).fit(model, sales)
    np.testing.assert_allclose(compiled.history["val_loss"], plain.history["val_loss"], rtol=1e-4)


def test_a_stock_trainer_never_scores_weights_that_learnt_the_test_rows(sales):
    hpnet.train("sales.csv", model="mlp", trainer={"max_epochs": 4})
    last = Path("lightning_logs", "version_0", LAST)
    final, scored = (
        Trainer(**QUIET).test(MLP.load_from_checkpoint(path), sales, verbose=False)
        for path in (last, last.with_name("scored.ckpt"))
    )
    assert final == scored
    with pytest.raises(hpnet.HpnetError, match="learnt from the held-out sales"):
        Trainer(max_epochs=9, **QUIET).fit(MLP(), sales, ckpt_path=last)


@pytest.mark.parametrize("page", ["python.md", "lightning.md"])
def test_the_manuals_examples_run_as_written(page, sales):
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL):
        exec(code, names)
    assert hpnet.load("model.hpnet").predict(SALES[:3])["estimate"].gt(0).all()
    if page == "lightning.md":
        saved = hpnet.load("model.hpnet").predict(SALES[:3])
        assert saved.equals(names["scored"].valuer().predict(SALES[:3]))
        assert {trial.state.name for trial in names["study"].trials} == {"COMPLETE", "PRUNED"}
    else:
        assert names["exported"].scores["rmsle"] == names["valuer"].scores["rmsle"]
