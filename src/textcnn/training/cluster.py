"""What torchrun or SLURM says of this process."""

import os
from math import ceil
from typing import NamedTuple


class Launch(NamedTuple):
    rank: int
    local_rank: int
    world_size: int
    processes_per_machine: int


def launcher() -> str | None:
    """Which of them started several processes, if either did."""
    if "TORCHELASTIC_RUN_ID" in os.environ:
        return "torchrun" if int(os.environ["WORLD_SIZE"]) > 1 else None
    # A batch script has SLURM_NTASKS too, but is one process. Only srun's tasks are in a step.
    is_task = "SLURM_STEP_ID" in os.environ and os.environ.get("SLURM_JOB_NAME") not in ("bash", "interactive")
    return "slurm" if is_task and int(os.environ.get("SLURM_NTASKS", 1)) > 1 else None


def launch() -> Launch | None:
    def numbers(*names: str) -> list[int]:
        return [int(os.environ[name]) for name in names]

    if launcher() == "torchrun":
        return Launch(*numbers("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"))
    if launcher() == "slurm":
        rank, local_rank, tasks, machines = numbers("SLURM_PROCID", "SLURM_LOCALID", "SLURM_NTASKS", "SLURM_NNODES")
        return Launch(rank, local_rank, tasks, ceil(tasks / machines))
    return None


def launched_rank() -> int:
    launched = launch()
    return launched.rank if launched else 0
