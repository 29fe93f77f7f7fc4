import io
import json
import re
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy

import hpnet
from hpnet.errors import require
from hpnet.valuation import inflation
from hpnet.valuation.estimator import StoredEstimator
from hpnet.valuation.model_file import load_content, save_content
from hpnet.valuation.predictor import Prediction
from hpnet.valuation.valuer import Valuer


def rewrite(source, change):
    with np.load(source) as file:
        arrays = dict(file)
    manifest = change(arrays["manifest"].tobytes().decode())
    np.savez("changed.npz", **arrays | {"manifest": np.frombuffer(manifest.encode(), np.uint8)})
    return "changed.npz"


def test_a_newer_format_asks_for_an_upgrade(run):
    path = rewrite(run.model, lambda text: json.dumps(json.loads(text) | {"version": 999}))
    with pytest.raises(hpnet.HpnetError, match="newer hpnet"):
        hpnet.load(path)


def test_a_file_cannot_name_code(run):
    content = {"class": "pathlib:Path", "fields": {}}
    path = rewrite(run.model, lambda text: json.dumps(json.loads(text) | {"content": content}))
    with pytest.raises(hpnet.HpnetError, match="not an hpnet model file"):
        hpnet.load(path)


def test_an_estimator_with_untrusted_code_is_not_loaded():
    from sklearn.compose import TransformedTargetRegressor

    stored = StoredEstimator.of(TransformedTargetRegressor(func=json.dumps))
    with pytest.raises(hpnet.HpnetError, match=r"does not trust: json\.dumps"):
        StoredEstimator(stored.format, stored.content).predict(np.zeros((1, 1)))


def test_a_flipped_byte_is_noticed(run):
    content = bytearray(run.model.read_bytes())
    content[len(content) // 2] ^= 0xFF
    Path("flipped.hpnet").write_bytes(content)
    with pytest.raises(hpnet.HpnetError, match="damaged"):
        hpnet.load("flipped.hpnet")


def test_a_full_disk_leaves_the_previous_model(run, monkeypatch):
    def fill(file, **arrays):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    Path("model.hpnet").write_bytes(b"previous")
    monkeypatch.setattr(np, "savez", fill)
    with pytest.raises(hpnet.HpnetError, match="No space left"):
        run.valuer.save("model.hpnet")
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {
        "model.hpnet": b"previous"
    }


def shift_values(monkeypatch, change):
    """Stand in for a library that now gives other values."""
    usual = Valuer.model_values
    monkeypatch.setattr(
        Valuer, "model_values", lambda *given: Prediction(usual(*given).value + change())
    )


def test_other_estimates_are_refused_with_the_versions_that_differ(run, monkeypatch):
    shift_values(monkeypatch, lambda: np.log(1.26))
    with pytest.raises(hpnet.HpnetError, match=r"12 of 12 .* \+26\.0%.* same versions"):
        hpnet.load(run.model)
    expected = f"saved with scipy {scipy.__version__} (now 9.9). Install"
    monkeypatch.setattr(scipy, "__version__", "9.9")
    with pytest.raises(hpnet.HpnetError, match=re.escape(expected)):
        hpnet.load(run.model)


@pytest.mark.parametrize(("houses", "change"), [(12, 0.002), (2, 0.1)])
def test_rounding_and_a_crossed_split_are_allowed(run, monkeypatch, houses, change):
    shift_values(monkeypatch, lambda: change * (np.arange(12) < houses))
    assert hpnet.load(run.model).provenance == run.valuer.provenance


def test_a_library_that_fails_is_a_plain_error(run, monkeypatch):
    shift_values(monkeypatch, lambda: np.renamed_since)
    with pytest.raises(hpnet.HpnetError, match=r"can no longer value houses.*renamed_since"):
        hpnet.load(run.model)


def test_a_type_from_another_scikit_learn_is_refused_with_its_version(run, monkeypatch):
    import sklearn

    with monkeypatch.context() as then:
        then.setattr(sklearn, "__version__", "1.0")
        run.valuer.save("model.hpnet")
    shift_values(monkeypatch, lambda: require(False, "It does not trust _loss."))
    with pytest.raises(hpnet.HpnetError, match=r"_loss\. It was saved with scikit-learn 1\.0 \("):
        hpnet.load("model.hpnet")


def test_a_network_that_predicts_at_random_still_opens(run, monkeypatch):
    random = np.random.default_rng(0)
    shift_values(monkeypatch, lambda: random.normal(0, 0.05, 12))
    run.valuer.save("model.hpnet")
    assert hpnet.load("model.hpnet").provenance == run.valuer.provenance


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", compression) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def peak_bytes_of_refusal(opening, message):
    tracemalloc.start()
    try:
        with pytest.raises(hpnet.HpnetError, match=message):
            opening()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


class TestInflation:
    ZEROS = bytes(8_000_000)

    @pytest.fixture(autouse=True)
    def _no_spare_bytes(self, monkeypatch):
        monkeypatch.setattr(inflation, "SPARE_BYTES", 0)

    def refuse(self, content, message):
        Path("model.hpnet").write_bytes(content)
        assert peak_bytes_of_refusal(lambda: hpnet.load("model.hpnet"), message) < 2_000_000

    def test_a_compressed_copy_opens(self, run):
        with np.load(run.model) as arrays:
            np.savez_compressed("smaller.npz", **arrays)
        assert hpnet.load("smaller.npz").provenance == run.valuer.provenance

    def test_a_member_past_the_limit_is_never_inflated(self):
        self.refuse(zipped({"manifest.npy": self.ZEROS}), "model.hpnet unpacks to more than 1 MB")

    @pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
    def test_nor_is_one_that_understates_its_size(self, method):
        content = zipped({"manifest.npy": self.ZEROS}, method)
        sizes = (size.to_bytes(4, "little") for size in (len(self.ZEROS), 100))
        self.refuse(content.replace(*sizes), "damaged")

    @pytest.mark.parametrize("depth", [1, 2])
    def test_nor_is_one_in_an_estimators_archive(self, depth):
        content = self.ZEROS
        for _ in range(depth):
            content = zipped({"schema.json": content})
        save_content(StoredEstimator("skops", np.frombuffer(content, np.uint8)), "model.hpnet")
        stored = load_content("model.hpnet")
        assert peak_bytes_of_refusal(stored.untrusted_types, "model.hpnet unpacks") < 2_000_000

    def test_an_estimator_that_would_shrink_too_far_is_stored_whole(self):
        from sklearn.neighbors import KNeighborsRegressor

        model = KNeighborsRegressor(algorithm="brute").fit(np.zeros((2000, 500)), np.ones(2000))
        save_content(StoredEstimator.of(model), "model.hpnet")
        assert load_content("model.hpnet").predict(np.zeros((1, 500))) == 1
