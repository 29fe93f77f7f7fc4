import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from support import ROOT, dataset_of, python, refusal, train

import hpnet
from hpnet import fit
from hpnet.data.simulation import simulate_market
from hpnet.training import runs
from hpnet.training.checkpoints import LAST, AtomicCheckpointIO
from hpnet.training.migration import CHECKPOINT_VERSION

BRIEF = ["--trainer.max_epochs", "2", "--model.members", "1"]
CHECKPOINT = f"lightning_logs/version_0/{LAST}"


@pytest.fixture
def slurm(monkeypatch):
    for name, value in {"JOB_ID": "77", "NTASKS": "1", "PROCID": "0", "JOB_NAME": "job"}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    handler = signal.getsignal(signal.SIGUSR1)
    yield
    signal.signal(signal.SIGUSR1, handler)


def test_runs_started_together_never_share_a_folder():
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(runs.claim_folder, ["."] * 64))) == 64


def test_real_kills_change_nothing():
    shown = python(ROOT / "scripts" / "kill_test.py", "--kills", 2, "--rows", 200)
    assert shown.count("the same estimates") == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ([], "the sales"),
        (["--seed_everything", "1"], "seed"),
        (["--model.width", "8"], "--model.width"),
    ],
)
def test_resuming_something_else_is_refused(small_file, change, message, capsys):
    fit.main([*small_file, *BRIEF])
    if not change:
        sales = simulate_market(301).sales
        sales.loc[5, "area"] += 1
        sales.to_csv("sales.csv", index=False)
    shown = refusal(fit.main, ["--ckpt_path", CHECKPOINT, *change], capsys)
    assert "Cannot resume" in shown
    assert message in shown


@pytest.mark.parametrize(
    "model", [["CNN", "--model.gan.steps", "3"], ["FCNN", "--model.updates", "9"]]
)
def test_a_checkpoint_brings_its_own_model_and_length(small_file, model):
    fit.main([*small_file, "--trainer.max_epochs", "2", "--model", *model])
    Path(CHECKPOINT).rename("moved.ckpt")
    fit.main([*small_file, "--ckpt_path", "moved.ckpt"])
    first, second = (Path(f"lightning_logs/version_{n}/scored.csv").read_text() for n in (0, 1))
    assert first == second


def test_a_checkpoint_holds_only_plain_values(run):
    assert torch.load(run.logs / LAST, weights_only=True)["hpnet"]["version"] == CHECKPOINT_VERSION


def test_a_full_disk_leaves_the_previous_checkpoint(monkeypatch):
    def fill(descriptor):
        raise OSError(28, "No space left on device")

    AtomicCheckpointIO().save_checkpoint({"epoch": 1}, "last.ckpt")
    monkeypatch.setattr(os, "fsync", fill)
    with pytest.raises(hpnet.HpnetError, match="No space left"):
        AtomicCheckpointIO().save_checkpoint({"epoch": 2}, "last.ckpt")
    assert torch.load("last.ckpt") == {"epoch": 1}


def test_lightnings_own_callbacks_work(tmp_path):
    best, stop = ModelCheckpoint(tmp_path, monitor="val_loss"), EarlyStopping("val_loss", 9.0, 1)
    train("comparables", dataset_of(simulate_market(200).sales), callbacks=[best, stop])
    assert stop.stopped_epoch == 1
    assert Path(best.best_model_path).is_file()


def test_a_requeued_job_continues_in_its_own_folder(small_file, slurm, monkeypatch, capsys):
    Path("hpc_ckpt_1.ckpt").write_text("another job's, which Lightning would resume unasked")
    fit.main([*small_file, *BRIEF])
    fit.main([*small_file, *BRIEF, "--seed_everything", "1"])
    assert "Requeued" not in capsys.readouterr().out
    monkeypatch.setenv("SLURM_RESTART_COUNT", "1")
    fit.main([*small_file, *BRIEF])
    assert "Requeued" in capsys.readouterr().out
    assert len(list(Path("lightning_logs").iterdir())) == 2


@pytest.mark.parametrize(("task", "job"), [({}, "77"), ({"JOB": "77", "TASK": "3"}, "77_3")])
def test_slurms_warning_requeues_just_this_job(slurm, task, job, tmp_path, monkeypatch):
    for name, value in task.items():
        monkeypatch.setenv(f"SLURM_ARRAY_{name}_ID", value)
    scontrol = tmp_path / "scontrol"
    scontrol.write_text(
        f"#!{sys.executable}\nimport sys; open('asked', 'w').write(' '.join(sys.argv[1:]))"
    )
    scontrol.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    runs.requeue_on_signal()
    signal.raise_signal(signal.SIGUSR1)
    assert Path("asked").read_text() == f"requeue {job}"


@pytest.mark.parametrize("cpus", [{}, {"SLURM_CPUS_PER_TASK": "6"}])
def test_the_batch_script_passes_on_the_cpus(cpus, tmp_path):
    (tmp_path / "srun").write_text('#!/bin/sh\necho "$@"')
    (tmp_path / "srun").chmod(0o755)
    job = {
        "PATH": f"{tmp_path}:{os.defpath}",
        "SLURM_JOB_NUM_NODES": "1",
        "SLURM_NTASKS_PER_NODE": "2",
    }
    shown = subprocess.check_output(
        ["bash", ROOT / "scripts/slurm/fit.sbatch"], env=job | cpus, text=True
    )
    assert shown.startswith(f"--kill-on-bad-exit {'--cpus-per-task 6 ' * len(cpus)}python")
