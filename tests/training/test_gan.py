import numpy as np
import pytest
from lightning.pytorch.callbacks import LambdaCallback
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from hpnet.data.options import DataOptions
from hpnet.data.simulation import simulate_market
from hpnet.features.dataset import load_dataset
from hpnet.features.papers.row_coding import RowCoding
from hpnet.training import MLP
from hpnet.training.fitting import Training
from hpnet.training.papers.gan import Gan, GanOptions
from hpnet.training.papers.gan_quality import gan_quality

QUIET = {"accelerator": "cpu", "enable_progress_bar": False}


@pytest.fixture(scope="module")
def dataset():
    sales = simulate_market(1200).sales
    sales = sales.assign(lot=sales.lot.where(sales.index % 5 > 0))
    return load_dataset(DataOptions(target="price", split="random"), sales)


@pytest.fixture(scope="module")
def run(dataset, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "version_0"
    training = Training(MLP(gan={"steps": 700}), dataset, 1, QUIET | {"max_epochs": 2}, folder)
    training.run()
    return training


def test_real_rows_survive_coding(dataset):
    coding, random, real = RowCoding(dataset.train), np.random.default_rng(0), dataset.train.sales
    decoded = coding.decode(coding.encode(random, len(real)), random)
    for name in ("numbers", "categories", "place", "day"):
        np.testing.assert_array_equal(getattr(decoded, name), getattr(real, name))
    np.testing.assert_allclose(decoded.price, real.price)


def test_a_sample_of_a_large_table_keeps_its_distributions(dataset):
    coding, random, real = RowCoding(dataset.train), np.random.default_rng(0), dataset.train.sales
    decoded = coding.decode(coding.encode(random, len(real) // 2), random)
    assert len(decoded) == len(real) // 2
    tables = (np.corrcoef(each.numbers[:, 0], each.price)[0, 1] for each in (decoded, real))
    assert next(tables) == pytest.approx(next(tables), abs=0.1)
    assert np.median(decoded.price) == pytest.approx(np.median(real.price), rel=0.05)


def test_generated_sales_respect_categories_whole_numbers_and_ranges(run, dataset):
    made, real = run.model.trained_gan().generate(2000), dataset.train.sales
    assert set(made.categories.ravel()) == set(real.categories.ravel())
    assert (np.nan_to_num(made.numbers) % 1 == 0).all()
    np.testing.assert_allclose(
        np.isnan(made.numbers).mean(axis=0), np.isnan(real.numbers).mean(axis=0), atol=0.07
    )
    for name in ("numbers", "place", "day", "price"):
        ours, theirs = getattr(made, name), getattr(real, name)
        assert (np.nanmin(ours, axis=0) >= np.nanmin(theirs, axis=0)).all()
        assert (np.nanmax(ours, axis=0) <= np.nanmax(theirs, axis=0)).all()


def test_the_gan_learns_without_copying(run, dataset):
    found, real = run.model.findings["gan"], dataset.train.sales
    untrained = Gan(GanOptions(), 0, dataset, 1)
    before = gan_quality(dataset, real, untrained.generate(len(real)))
    assert before["r2_trained_on_generated"] < 0.2
    assert found["r2_trained_on_generated"] > 0.4
    assert found["correlation_distance"] < 0.75 * before["correlation_distance"]
    assert found["marginal_distance"] < 0.1
    assert found["nearest_real_distance"] > 0.8 * found["nearest_real_distance_of_validation"]


def test_copies_of_the_real_sales_are_at_no_distance(dataset):
    found = gan_quality(dataset, dataset.train.sales, dataset.train.sales)
    for name in ("marginal", "correlation", "nearest_real"):
        assert found[f"{name}_distance"] == pytest.approx(0, abs=1e-2)


def test_tensorboard_and_the_history_show_the_gan(run):
    tags = EventAccumulator(str(run.folder)).Reload().Tags()
    losses = {"gan/generator_loss", "gan/discriminator_loss"}
    assert losses <= set(tags["scalars"]) & set(run.model.history)
    assert {"gan/distributions", "gan/pixel_matrices"} <= set(tags["images"])


def test_generated_sales_join_both_parts_of_training(dataset):
    rows, real = [], len(dataset.train.sales)
    watch = LambdaCallback(on_train_epoch_end=lambda _, model: rows.append(model.rows_this_epoch()))
    model = MLP(gan={"steps": 5, "share": 2, "loss": "moments"}, final_share=0.5)
    Training(model, dataset, 1, QUIET | {"max_epochs": 2, "callbacks": [watch]}).run()
    assert rows == [3 * real, 2 * real + len(dataset.everything.sales)]
