"""The choice of device, on mocks of torch's reports."""

import logging
import os

import pytest
import torch

from textcnn import UserError
from textcnn.config.compose import compose_settings
from textcnn.training import distributed, hardware


@pytest.fixture
def machine(monkeypatch):
    def describe(gpus=0, available=True, capability=(8, 6), built=("sm_80", "sm_90"), mps=False):
        monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: available and gpus > 0)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda index: capability)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: list(built))
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)

    return describe


@pytest.mark.parametrize(
    ("facts", "overrides", "chosen", "notice"),
    [
        ({"gpus": 1}, "", "cuda", "on CUDA"),
        ({"gpus": 1, "available": False}, "", "cpu", "cannot start CUDA"),
        ({"gpus": 1, "capability": (6, 1)}, "", "cpu", "capability 6.1"),
        ({"gpus": 1, "capability": (12, 0)}, "", "cpu", "capability 12.0"),
        ({"gpus": 1, "capability": (12, 0), "built": ["sm_90", "compute_90"]}, "", "cuda", "on CUDA"),
        ({"gpus": 1, "capability": (10, 0), "built": ["sm_100"]}, "", "cuda", "on CUDA"),
        ({"gpus": 1, "built": ["gfx90a"]}, "", "cuda", "on CUDA"),
        ({"mps": True}, "experiment=recommended", "cpu", "on the CPU"),
        ({"mps": True}, "model=char_cnn_small", "cpu", "on the CPU"),
        ({"mps": True}, "model=dpcnn", "mps", "MPS"),
        ({"mps": True}, "model.pooling=k_max", "mps", "MPS"),
        ({"mps": True}, "trainer.accelerator=mps", "mps", "MPS"),
    ],
)
def test_the_device_and_its_notice(machine, caplog, facts, overrides, chosen, notice):
    machine(**facts)
    settings = compose_settings(overrides.split())
    with caplog.at_level(logging.INFO, "textcnn"):
        hardware.log_device(settings)
    assert hardware.choose_accelerator(settings) == chosen
    assert notice in caplog.text


def test_a_gpu_that_is_asked_for_and_cannot_work_is_an_error(machine):
    machine(gpus=1, capability=(6, 1))
    with pytest.raises(UserError, match=r"6\.1.*trainer\.accelerator=cpu"):
        hardware.choose_accelerator(compose_settings(["trainer.accelerator=cuda"]))


def test_parallel_runs_spread_over_the_gpus(machine, monkeypatch, tmp_path):
    machine(gpus=2)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(hardware, "_held_locks", locks := [])
    claim = hardware.claim_gpu.__wrapped__  # as each process does once
    assert [claim(), claim(), claim(), claim()] == [0, 1, 0, 1]
    locks[1].release()
    assert claim() == 1


@pytest.mark.parametrize(("gpus", "expected"), [(1, 0), (4, 3)], ids=["gpus-per-task", "gpus-per-node"])
def test_a_slurm_task_takes_its_own_gpu(machine, monkeypatch, gpus, expected):
    machine(gpus=gpus)
    task = {"NTASKS": 8, "NNODES": 2, "PROCID": 7, "LOCALID": 3, "JOB_ID": 1, "STEP_ID": 0, "NODELIST": "node[4-5]"}
    monkeypatch.setattr(os, "environ", {f"SLURM_{key}": str(value) for key, value in task.items()})
    calls = []
    monkeypatch.setattr(torch.cuda, "set_device", calls.append)
    monkeypatch.setattr(torch.distributed, "init_process_group", lambda _, **options: calls.append(options))
    distributed.run_on_all(lambda: None, compose_settings(["trainer=ddp", "trainer.devices=4"]))
    device, group = calls
    assert (device, group["rank"], group["world_size"], os.environ["MASTER_ADDR"]) == (expected, 7, 8, "node4")
    assert group["timeout"].total_seconds() >= 3600
