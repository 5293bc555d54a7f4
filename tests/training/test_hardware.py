"""The choice of device, on mocks of torch's reports."""

import getpass
import logging
import os

import pytest
import torch

from textcnn import UserError
from textcnn.config.compose import compose_settings
from textcnn.training import distributed, hardware


@pytest.fixture
def machine(monkeypatch, tmp_path):
    def describe(gpus=0, available=True, capability=(8, 6), built=("sm_75", "sm_80", "sm_90"), mps=False, first=None):
        cards = [first or capability, *[capability] * gpus]
        monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: available and gpus > 0)
        monkeypatch.setattr(torch.cuda, "get_device_capability", cards.__getitem__)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: list(built))
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(hardware, "_held_locks", [])
    hardware.claim_gpu.cache_clear()
    yield describe
    hardware.claim_gpu.cache_clear()


@pytest.mark.parametrize(
    ("facts", "overrides", "chosen", "notice"),
    [
        ({"gpus": 1}, "", "cuda", "on CUDA"),
        ({"gpus": 1, "available": False}, "", "cpu", "cannot start CUDA"),
        ({"gpus": 1, "capability": (6, 1)}, "", "cpu", "capability 6.1"),
        ({"gpus": 1, "capability": (12, 0)}, "", "cpu", "capability 12.0"),
        ({"gpus": 1, "capability": (12, 0), "built": ["sm_90", "compute_90"]}, "", "cuda", "on CUDA"),
        ({"gpus": 1, "capability": (10, 0), "built": ["sm_100"]}, "", "cuda", "on CUDA"),
        ({"gpus": 2, "first": (6, 1)}, "", "cuda", "GPU 0, of compute capability 6.1"),
        ({"gpus": 2, "first": (6, 1)}, "trainer.accelerator=cuda", "cuda", "on CUDA, in bf16"),
        ({"gpus": 2, "first": (7, 5)}, "", "cuda", "in 16-mixed"),
        ({"gpus": 2, "first": (9, 0), "capability": (7, 5)}, "", "cuda", "in bf16"),
        ({"gpus": 2, "first": (9, 0), "capability": (7, 5)}, "trainer=ddp trainer.devices=2", "cuda", "in 16-mixed"),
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


def test_an_old_card_does_not_count_among_the_devices(machine):
    machine(gpus=2, first=(6, 1))
    with pytest.raises(UserError, match=r"needs 2 .* has 1 that torch can use"):
        hardware.choose_accelerator(compose_settings(["trainer=ddp", "trainer.devices=2"]))


def test_parallel_runs_of_a_user_with_no_name_spread_over_the_usable_gpus(machine, monkeypatch):
    machine(gpus=3, first=(6, 1))
    monkeypatch.setattr(getpass, "getuser", lambda: {}["uid not found"])
    claim = hardware.claim_gpu.__wrapped__  # as each process does once
    assert [claim(), claim(), claim(), claim()] == [1, 2, 1, 2]
    hardware._held_locks[1].release()
    assert claim() == 2


@pytest.mark.parametrize(
    ("facts", "expected"),
    [({"gpus": 1}, 0), ({"gpus": 4}, 3), ({"gpus": 5, "first": (6, 1)}, 4)],
    ids=["gpus-per-task", "gpus-per-node", "an old card"],
)
def test_a_slurm_task_takes_its_own_gpu(machine, monkeypatch, facts, expected):
    machine(**facts)
    task = {"NTASKS": 8, "NNODES": 2, "PROCID": 7, "LOCALID": 3, "JOB_ID": 1, "STEP_ID": 0, "NODELIST": "node[4-5]"}
    monkeypatch.setattr(os, "environ", {f"SLURM_{key}": str(value) for key, value in task.items()})
    calls = []
    monkeypatch.setattr(torch.cuda, "set_device", calls.append)
    monkeypatch.setattr(torch.distributed, "init_process_group", lambda _, **options: calls.append(options))
    distributed.run_on_all(lambda: None, compose_settings(["trainer=ddp", "trainer.devices=4"]))
    device, group = calls
    assert (device, group["rank"], group["world_size"], os.environ["MASTER_ADDR"]) == (expected, 7, 8, "node4")
    assert group["timeout"].total_seconds() >= 3600
