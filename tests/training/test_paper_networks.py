import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from lightning.pytorch.callbacks import LambdaCallback

from hpnet import training
from hpnet.data.options import DataOptions
from hpnet.data.simulation import simulate_market
from hpnet.errors import HpnetError
from hpnet.features.dataset import load_dataset
from hpnet.training import CNN, FCNN, MLP
from hpnet.training.checkpoints import LAST
from hpnet.training.fitting import Training
from hpnet.training.registry import build_model

CONFIGS = Path(__file__).parents[2] / "configs"
QUIET = {"accelerator": "cpu", "enable_progress_bar": False}
PAPER_STEPS = {
    "types": {"latitude": "enumerated", "built": "intermediate"},
    "even": False,
    "clip": False,
    "price": "plain",
    "interpolate": 1,
    "drop_dearest": 0.02,
    "least_correlation": 0.02,
}


@pytest.fixture(scope="module")
def dataset():
    return load_dataset(DataOptions(target="price", split="random"), simulate_market(500).sales)


def train(model, dataset, seed=1, folder=None, checkpoint=None, **trainer):
    Training(model, dataset, seed, QUIET | trainer, folder).run(checkpoint)
    return model


def error(predictor, dataset, houses):
    return np.sqrt(
        np.mean(
            (predictor.predict(dataset.train.query(houses)).value - dataset.train.values(houses))
            ** 2
        )
    )


@pytest.mark.parametrize("name", ["fcnn", "mlp", "cnn", "fcnn_gan", "cnn_gan"])
def test_the_configs_hold_the_class_defaults(name):
    model = yaml.safe_load((CONFIGS / f"{name}.yaml").read_text())["model"]
    kind = getattr(training, model["class_path"])
    assert kind is type(build_model(name))
    assert kind(**model["init_args"]).hparams == kind(gan={} if "gan" in name else None).hparams


@pytest.mark.parametrize("attributes", [{}, PAPER_STEPS], ids=["usual", "paper"])
@pytest.mark.parametrize(
    ("kind", "options", "epochs"), [(FCNN, {"updates": 800}, 30), (MLP, {}, 12), (CNN, {}, 12)]
)
def test_each_network_learns_and_values_any_house(dataset, kind, options, epochs, attributes):
    model = train(kind(attributes=attributes, **options), dataset, max_epochs=epochs)
    (scored, saved), test = model.predictors(), dataset.test
    unseen = dataset.schema.read(simulate_market(500, seed=1).sales)
    assert error(scored, dataset, unseen) < 0.8 * dataset.train.values(unseen).std()
    values = saved.predict(dataset.train.query(test)).value
    assert not np.allclose(values, scored.predict(dataset.train.query(test)).value)
    assert saved.predict(dataset.train.query(test[3:4])).value == pytest.approx(
        values[3:4], abs=1e-5
    )
    for number in (np.nan, 1e300, -1e300):
        odd = replace(
            test,
            numbers=np.full_like(test.numbers, number),
            place=np.full_like(test.place, number),
            categories=np.full_like(test.categories, "never seen"),
        )
        assert abs(saved.predict(dataset.train.query(odd)).value - values.mean()).max() < 4


@pytest.mark.parametrize("optimizer", ["traingdx", "adam"])
def test_each_stacked_seed_equals_its_single_run(dataset, optimizer):
    def values(seed, members):
        model = FCNN(members=members, updates=80, optimizer=optimizer)
        predictors = train(model, dataset, seed).predictors()
        return np.hstack(
            [each.member_values(dataset.train.query(dataset.test)) for each in predictors]
        )

    stacked = values(5, members=2)
    np.testing.assert_allclose(stacked, np.vstack([values(5, 1), values(6, 1)]), atol=1e-4)
    assert abs(stacked[0] - stacked[1]).max() > 0.01


def test_a_validation_stop_is_reported_and_keeps_the_best_weights(dataset):
    model = train(FCNN(members=1, patience=6, updates=2000), dataset, max_epochs=15)
    (stop,) = model.findings["stops"]
    assert stop["rule"] == "validation"
    assert stop["updates"] < 600
    assert max(value for _, value in model.history["validation_failures"]) == 6
    kept = error(model.predictors()[0], dataset, dataset.validation)
    assert kept < min(value for _, value in model.history["val_rmsle"])
    assert model.trainer.global_step == 15


def test_without_patience_the_validation_prices_have_no_say(dataset):
    held = replace(dataset.validation, price=dataset.validation.price[::-1])
    first, second = (
        train(FCNN(patience=None), each, max_epochs=1).predictors()[0].network.weights["weights"]
        for each in (dataset, replace(dataset, validation=held))
    )
    np.testing.assert_array_equal(first, second)


def test_a_resumed_run_needs_no_gan_and_ends_the_same(dataset, tmp_path):
    def model():
        return FCNN(gan={"steps": 10}, updates=400, members=2)

    def keep(trainer, module):
        shutil.copy(tmp_path / LAST, tmp_path / f"{trainer.current_epoch}.ckpt")

    watch = [LambdaCallback(on_train_epoch_start=keep)]
    whole = train(model(), dataset, folder=tmp_path, max_epochs=10, callbacks=watch)
    for epoch in (4, 8, 9):
        resumed = train(model(), dataset, checkpoint=tmp_path / f"{epoch}.ckpt", max_epochs=10)
        assert (resumed.history, resumed.findings) == (whole.history, whole.findings)
        for ours, theirs in zip(resumed.predictors(), whole.predictors(), strict=True):
            np.testing.assert_array_equal(*(p.network.weights["weights"] for p in (ours, theirs)))


def test_gradients_can_be_clipped_under_mixed_precision(dataset):
    options = {"max_epochs": 1, "precision": "bf16-mixed", "gradient_clip_val": 1.0}
    model = train(MLP(gan={"steps": 3}), dataset, **options)
    assert np.isfinite(model.predictors()[0].predict(dataset.train.query(dataset.test)).value).all()


@pytest.mark.parametrize(("activation", "pooling"), [("tanh", "average"), ("sigmoid", "max")])
def test_the_cnn_takes_the_papers_activations_and_pooling(dataset, activation, pooling):
    model = train(CNN(activation=activation, pooling=pooling), dataset, max_epochs=1)
    layers = {
        type(each).__name__.lower() for each in model.predictors()[0].network.module.modules()
    }
    assert {activation, "avgpool2d" if pooling == "average" else "maxpool2d"} <= layers
    assert "relu" not in layers


def test_one_column_is_enough():
    table = simulate_market(60).sales[["price", "area"]]
    dataset = load_dataset(DataOptions(target="price"), table)
    model = train(CNN(gan={"steps": 3}, convolutions=2), dataset, max_epochs=1)
    assert np.isfinite(model.predictors()[0].predict(dataset.train.query(dataset.test)).value).all()
    assert np.isfinite(list(model.findings["gan"].values())).all()


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (FCNN, {"members": 0}, "--model.members must be above 0"),
        (FCNN, {"activation": "tahn"}, "Did you mean 'tanh'"),
        (FCNN, {"goal": -1}, "--model.goal must be 0 or more"),
        (MLP, {"dropout": 1}, "--model.dropout"),
        (CNN, {"pool": 0}, "--model.pool"),
        (CNN, {"attributes": {"layuot": "plain"}}, "Did you mean 'layout'"),
        (CNN, {"gan": {"share": 0}}, "--model.gan.share must be above 0"),
        (CNN, {"gan": True}, "--model.gan takes options by name"),
    ],
)
def test_bad_options_name_the_remedy(kind, options, message):
    with pytest.raises(HpnetError, match=message):
        kind(**options)


def test_a_large_table_is_sampled_for_full_batch_training():
    model = FCNN(updates=4, most_rows=50)
    Training(
        model, load_dataset(DataOptions(target="price"), simulate_market(200).sales), 0, QUIET
    ).run()
    assert len(model.training_tables()["inputs"].unique(dim=0)) == 50
