"""The processes of one run: started here on one machine, or by torchrun or SLURM on several."""

import os
import socket
import tempfile
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from pytorch_lightning.plugins.environments import LightningEnvironment, SLURMEnvironment
from pytorch_lightning.strategies import DDPStrategy

from textcnn.config.schema import Settings
from textcnn.runtime.errors import UserError, require
from textcnn.training.cluster import Launch, launch, launcher
from textcnn.training.hardware import choose_accelerator, claim_gpu, usable_gpus

Value = TypeVar("Value")

# The others wait while one process downloads vectors, or scores a sweep's job.
TIMEOUT = timedelta(hours=3)


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def world_size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def from_first_process(value: Value) -> Value:
    """The first process's value, on all of them."""
    box = [value]
    if world_size() > 1:
        dist.broadcast_object_list(box)
    return box[0]


def is_same_everywhere(value: object) -> bool:
    values = [value] * world_size()
    if world_size() > 1:
        dist.all_gather_object(values, value)
    return all(other == value for other in values)


def trainer_arguments(accelerator: str) -> dict[str, Any]:
    """Where Lightning's Trainer runs."""
    if world_size() == 1:
        return {"devices": [claim_gpu()] if accelerator == "cuda" else 1, "plugins": [_OneDeviceNodes()]}
    return {
        "devices": [torch.cuda.current_device()] if accelerator == "cuda" else 1,
        "num_nodes": world_size(),
        # The user's network may have weights that some step does not use.
        "strategy": DDPStrategy(broadcast_buffers=False, find_unused_parameters=True),
        "plugins": [_OneDeviceNodes()],
    }


class _OneDeviceNodes(LightningEnvironment):
    """Presents each process of the group as a node with one device, which holds however they were laid out."""

    @property
    def creates_processes_externally(self) -> bool:
        return True

    def node_rank(self) -> int:
        return rank()

    def local_rank(self) -> int:
        return 0

    def teardown(self) -> None:
        """Lightning's own deletes WORLD_SIZE, which is the launcher's, and which the next fit needs."""


def run_on_all(work: Callable[[], None], settings: Settings) -> None:
    """Call `work` in every process of the run. It must be picklable."""
    accelerator, devices = choose_accelerator(settings), settings.trainer.devices
    if launched := launch():
        here = launched.processes_per_machine
        require(
            devices in (1, here, launched.world_size),
            f"The launcher started {here} processes on this machine: set trainer.devices={here}",
        )
        if not dist.is_initialized():  # The jobs of a sweep share one group.
            _join_launched(launched, accelerator)
        work()
    elif devices == 1:
        work()
    else:
        _spawn(work, accelerator, devices)


def _join_launched(launched: Launch, accelerator: str) -> None:
    if launcher() == "slurm":  # Unlike torchrun, it names no place to meet.
        machines = os.environ.get("SLURM_STEP_NODELIST") or os.environ["SLURM_NODELIST"]
        job_and_step = int(os.environ["SLURM_JOB_ID"]) + 101 * int(os.environ["SLURM_STEP_ID"])
        os.environ.setdefault("MASTER_ADDR", SLURMEnvironment.resolve_root_node_address(machines))
        os.environ.setdefault("MASTER_PORT", str(15_000 + job_and_step % 10_000))
    _join(accelerator, None, launched.rank, launched.local_rank, launched.world_size)


def _spawn(work: Callable[[], None], accelerator: str, processes: int) -> None:
    """Once a run, and not once a fit as `ddp_spawn` does. Lightning's `ddp` would rerun every stage."""
    errors = torch.multiprocessing.get_context("spawn").SimpleQueue()
    with tempfile.TemporaryDirectory() as folder:
        # They meet through a file: the usual TCP store listens on every network interface.
        arguments = (work, accelerator, str(Path(folder, "store")), processes, errors)
        children = torch.multiprocessing.spawn(_work, arguments, processes, join=False)
        try:
            while not children.join(grace_period=1):
                pass
        except torch.multiprocessing.ProcessRaisedException:
            if errors.empty():
                raise
            raise errors.get() from None
        finally:
            for process in children.processes:
                process.kill()
                process.join()


def _work(index: int, work: Callable[[], None], accelerator: str, store: str, processes: int, errors: Any) -> None:
    for _, interface in socket.if_nameindex():
        if interface in ("lo", "lo0"):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
            os.environ.setdefault("NCCL_SOCKET_IFNAME", interface)
    torch.set_num_threads(max(torch.get_num_threads() // processes, 1))
    _join(accelerator, dist.FileStore(store, processes), index, index, processes)
    try:
        work()
    except (UserError, OSError) as error:
        errors.put(error)
        raise
    dist.destroy_process_group()


def _join(accelerator: str, store: dist.Store | None, rank: int, local_rank: int, processes: int) -> None:
    if accelerator == "cuda":
        gpus = usable_gpus()
        torch.cuda.set_device(gpus[local_rank % len(gpus)])  # A launcher may show each process its own alone.
    backend = "nccl" if accelerator == "cuda" and dist.is_nccl_available() else "gloo"
    dist.init_process_group(backend, timeout=TIMEOUT, store=store, rank=rank, world_size=processes)
