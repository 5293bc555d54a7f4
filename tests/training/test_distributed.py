"""Two real processes on gloo."""

import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch

from helpers import QUICK, SMALL, free_port, keyword_rows, metrics, read_table, runs, start, weights, write_table

# 25 training rows at batch 8 leave a last batch of one row, and there are 5 test rows.
JOB = ("train", "rows.csv", "dataset.test_path=test.csv", "trainer.batch_size=8", "optimizer.eps=1e-5")
PLAIN = (*SMALL, "model.dropout=0")
RECIPE = (
    *(key for key in PLAIN if key != "experiment=none"),
    "embedding=rand",
    "trainer.adversarial=0.5",
    "dataset.weight=weight",
)

# Each process also leaves the weights that it ended with, and checks that the table was in no all-reduce.
SPY = """
import os, safetensors.numpy, torch
from textcnn import cli
from textcnn.training import learn as module

def learn(*arguments, learn=module.learn):
    with torch.profiler.profile(record_shapes=True) as profile:
        fitted = learn(*arguments)
    summed = [event.input_shapes[0] for event in profile.events() if event.name == "gloo:all_reduce"]
    assert max(shape[0] for shape in summed if shape) < 1.1 * fitted.model.layers["filters"].size
    safetensors.numpy.save_file(fitted.model.to_tensors(), "own.safetensors")
    return fitted

module.learn = learn
cli.main()
"""


def write_data(folder):
    rows = [(*row, 1 + 4 * (n % 3)) for n, row in enumerate(keyword_rows({"a": 14, "b": 14}))]
    write_table(folder / "rows.csv", rows, ("text", "label", "weight"))
    write_table(folder / "test.csv", keyword_rows({"a": 3, "b": 2}, seed=1))


def assert_like_one_process(cli, run, settings):
    cli(*JOB, *settings, "tracking=none", "output=single")
    assert metrics(run)["world_size"] == 2
    assert metrics(run)["accuracy"] == metrics("single")["accuracy"]
    assert [row["row"] for row in read_table(Path(run, "predictions.csv"))] == list("01234")
    for name, array in safetensors.numpy.load(weights("single")).items():
        np.testing.assert_allclose(safetensors.numpy.load(weights(run))[name], array, atol=1e-4)
    for ours, theirs in zip(read_table(Path(run, "curves.csv")), read_table("single/curves.csv"), strict=True):
        assert float(ours["validation_loss"]) == pytest.approx(float(theirs["validation_loss"]), rel=1e-3)


@pytest.mark.parametrize(
    "accelerator",
    ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs"))],
)
def test_one_machine_under_the_recipe(cli, tmp_path, monkeypatch, accelerator):
    (tmp_path / "t 临时").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "t 临时"))
    write_data(tmp_path)
    cli(*JOB, *RECIPE, "trainer=ddp", f"trainer.accelerator={accelerator}", "trainer.precision=32-true", "output=out")
    assert_like_one_process(cli, "out", RECIPE)
    client, [run] = runs()
    assert run.info.status == "FINISHED"
    assert [point.step for point in client.get_metric_history(run.info.run_id, "curves/train_loss")] == [1, 2, 3]


@pytest.mark.parametrize("launcher", ["torchrun", "slurm"])
@pytest.mark.slow
def test_launched_processes_that_share_no_disk(cli, tmp_path, launcher):
    port, nodes = str(free_port()), []
    (spy := tmp_path / "spy.py").write_text(SPY, "utf-8")
    for node in "01":
        write_data(tmp_path / node)
        env = {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
        program = [sys.executable, spy]
        if launcher == "torchrun":
            place = ["--nnodes=2", f"--node-rank={node}", "--master-addr=127.0.0.1", f"--master-port={port}"]
            program[1:1] = ["-m", "torch.distributed.run", *place]
        else:
            # As `srun -n 2` leaves them: it sets no SLURM_NTASKS_PER_NODE.
            env |= {"SLURM_NTASKS": "2", "SLURM_NNODES": "1", "SLURM_JOB_ID": "2"}
            env |= {"SLURM_PROCID": node, "SLURM_NODEID": "0", "SLURM_LOCALID": node, "SLURM_STEP_ID": "0"}
            env |= {"SLURM_NODELIST": "127.0.0.1", "MASTER_PORT": port}
        overrides = *PLAIN, "tracking=none", "output=out", "-m", "seed=1,0"
        nodes.append(start(*JOB, *overrides, program=program, cwd=tmp_path / node, env=env))
    try:
        for process in nodes:
            error = process.communicate(timeout=240)[1]
            assert process.returncode == 0, error
    finally:
        for process in nodes:
            process.terminate()
    assert (tmp_path / "0/own.safetensors").read_bytes() == (tmp_path / "1/own.safetensors").read_bytes()
    assert {path.name for path in (tmp_path / "1").iterdir()} == {"rows.csv", "test.csv", "own.safetensors"}
    write_data(tmp_path)
    assert_like_one_process(cli, next(tmp_path.glob("0/out/1-*")), PLAIN)


@pytest.mark.slow
def test_a_padded_network_under_cross_validation_in_a_sweep_in_mixed_precision(cli, tmp_path):
    write_data(tmp_path)
    sweep = (
        "-m",
        "trainer=ddp",
        "trainer.devices=2,1",
        "trainer.precision=bf16-mixed",
        "protocol=cv",
        "protocol.folds=2",
    )
    folders = cli(
        "train", "rows.csv", *sweep, "model=dpcnn", "model.blocks=2", *QUICK, "trainer.max_epochs=1"
    ).out.split()
    assert [(metrics(run)["world_size"], metrics(run)["precision"]) for run in folders] == [
        (2, "bf16-mixed"),
        (1, "bf16-mixed"),
    ]
    assert [int(row["row"]) for row in read_table(Path(folders[0], "predictions.csv"))] == list(range(28))
