"""What torchrun or SLURM says of this process."""

import os


def launcher() -> str | None:
    """Which of them started several processes, if either did."""
    if "TORCHELASTIC_RUN_ID" in os.environ:
        return "torchrun" if int(os.environ["WORLD_SIZE"]) > 1 else None
    # A batch script has SLURM_NTASKS too, but is one process. Only srun's tasks are in a step.
    is_task = "SLURM_STEP_ID" in os.environ and os.environ.get("SLURM_JOB_NAME") not in (
        "bash",
        "interactive",
    )
    return "slurm" if is_task and int(os.environ.get("SLURM_NTASKS", 1)) > 1 else None


def launched_rank() -> int:
    return int(os.environ["RANK" if name == "torchrun" else "SLURM_PROCID"]) if (name := launcher()) else 0
