"""The processes of one run: started here on one machine, or by torchrun or SLURM on several."""

import os
import socket
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from pytorch_lightning.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from pytorch_lightning.strategies import DDPStrategy

from textcnn.config.schema import TrainerSettings
from textcnn.runtime.errors import UserError, require
from textcnn.training.cluster import launcher
from textcnn.training.hardware import choose_accelerator

Value = TypeVar("Value")


def cluster() -> ClusterEnvironment | None:
    """The launcher's environment, if it started several processes."""
    if launcher() == "slurm":
        return SLURMEnvironment(auto_requeue=False)
    return TorchElasticEnvironment() if launcher() else None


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


def trainer_arguments(settings: TrainerSettings) -> dict[str, Any]:
    """Where Lightning's Trainer runs."""
    if world_size() == 1:
        return {"devices": 1, "plugins": [LightningEnvironment()]}
    environment = cluster()
    if environment is None:
        environment = LightningEnvironment()
        environment.set_world_size(world_size())
    strategy = DDPStrategy(cluster_environment=environment, broadcast_buffers=False)
    return {"strategy": strategy, "devices": settings.devices, "num_nodes": world_size() // settings.devices}


def run_on_all(work: Callable[[], None], settings: TrainerSettings) -> None:
    """Call `work` in every process of the run. It must be picklable."""
    accelerator = choose_accelerator(settings)
    if environment := cluster():
        here = os.environ.get("LOCAL_WORLD_SIZE") or environment.world_size() // int(os.environ["SLURM_NNODES"])
        require(
            int(here) == settings.devices,
            f"The launcher started {here} processes on this machine: add trainer=ddp trainer.devices={here}",
        )
        if not dist.is_initialized():  # The jobs of a sweep share one group.
            os.environ.update(MASTER_ADDR=environment.main_address, MASTER_PORT=str(environment.main_port))
            _join(
                accelerator,
                None,
                environment.global_rank(),
                environment.local_rank(),
                environment.world_size(),
            )
        work()
    elif settings.devices == 1:
        work()
    else:
        _spawn(work, accelerator, settings.devices)


def _spawn(work: Callable[[], None], accelerator: str, processes: int) -> None:
    """Once a run, and not once a fit as `ddp_spawn` does. Lightning's `ddp` would rerun every stage."""
    mistakes = torch.multiprocessing.get_context("spawn").SimpleQueue()
    with tempfile.TemporaryDirectory() as folder:
        # They meet through a file: the usual TCP store listens on every network interface.
        arguments = (work, accelerator, str(Path(folder, "store")), processes, mistakes)
        children = torch.multiprocessing.spawn(_work, arguments, processes, join=False)
        try:
            while not children.join(grace_period=1):
                pass
        except torch.multiprocessing.ProcessRaisedException:
            if mistakes.empty():
                raise
            raise mistakes.get() from None
        finally:
            for process in children.processes:
                process.kill()
                process.join()


def _work(index: int, work: Callable[[], None], accelerator: str, store: str, processes: int, mistakes: Any) -> None:
    os.environ["LOCAL_RANK"] = str(index)  # Tells Lightning that the processes are already there.
    for _, interface in socket.if_nameindex():
        if interface in ("lo", "lo0"):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
            os.environ.setdefault("NCCL_SOCKET_IFNAME", interface)
    torch.set_num_threads(max(torch.get_num_threads() // processes, 1))
    _join(accelerator, dist.FileStore(store, processes), index, index, processes)
    try:
        work()
    except (UserError, OSError) as error:
        mistakes.put(error)
        raise
    dist.destroy_process_group()


def _join(accelerator: str, store: dist.Store | None, rank: int, local_rank: int, processes: int) -> None:
    if accelerator == "cuda":
        torch.cuda.set_device(local_rank)
    backend = "nccl" if accelerator == "cuda" and dist.is_nccl_available() else "gloo"
    dist.init_process_group(backend, store=store, rank=rank, world_size=processes)
