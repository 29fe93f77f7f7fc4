import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import QUICK, ROOT, python, rmsle

import hpnet


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ddp")
    environment = os.environ | {
        "PYTHONPATH": str(ROOT / "tests"),
        "GLOO_SOCKET_IFNAME": socket.if_indextoname(1),
    }
    python(Path(__file__).with_name("ddp_worker.py"), folder, cwd=folder, env=environment)
    return {
        name: [json.loads((folder / f"{name}-{rank}.json").read_text()) for rank in (0, 1)]
        for name in QUICK
    }


@pytest.mark.parametrize("name", QUICK)
def test_two_processes_end_with_the_same_weights(ranks, name):
    first, second = ranks[name]
    assert first["weights"] == second["weights"]
    assert first["steps"] >= 3


@pytest.mark.parametrize("name", QUICK)
def test_each_validation_row_is_scored_once(ranks, name):
    for rank in ranks[name]:
        assert len(rank["errors"]) % 2 == 1
        assert rank["logged"] == pytest.approx(np.mean(np.square(rank["errors"])), rel=1e-4)


def test_two_nodes_train_one_model_and_one_writes(small_file, unseen, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "hpnet.fit",
        "--data.path",
        "../sales.csv",
        "--data.target",
        "price",
    ]
    command += [
        "--trainer.accelerator",
        "cpu",
        "--trainer.strategy",
        "ddp",
        "--trainer.num_nodes",
        "2",
        "--model.members",
        "1",
    ]
    cluster = {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
        "GLOO_SOCKET_IFNAME": socket.if_indextoname(1),
    }
    nodes = []
    for node in "01":
        (tmp_path / node).mkdir()
        nodes.append(
            subprocess.Popen(command, cwd=node, env=os.environ | cluster | {"NODE_RANK": node})
        )
    try:
        assert [node.wait(300) for node in nodes] == [0, 0]
    finally:
        for node in nodes:
            node.kill()
    assert not list(Path("1").iterdir())
    valued = hpnet.load("0/lightning_logs/version_0/model.hpnet").predict(unseen.sales)
    assert rmsle(valued["estimate"], unseen.value) < 0.2
