import json
from pathlib import Path

import numpy as np
import pytest

import hpnet
from hpnet.valuation.estimator import StoredEstimator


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
