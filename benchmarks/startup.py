"""Whole processes, from a warm disk."""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.workload import Table, medians, mr_model, timed
from textcnn.runtime.folder import write_model


def measure() -> Table:
    script = shutil.which("textcnn", path=Path(sys.executable).parent)
    textcnn = [script] if script else [sys.executable, "-m", "textcnn"]
    with tempfile.TemporaryDirectory() as folder:
        write_model(mr_model(), model := Path(folder, "model"))
        megabytes = sum(path.stat().st_size for path in model.iterdir()) / 1e6
        commands = {
            'python -c "import torch"': [sys.executable, "-c", "import torch"],
            "textcnn predict MODEL --text ...": [*textcnn, "predict", model, "--text", "a moving, funny film"],
            "textcnn --help": [*textcnn, "--help"],
        }
        run = partial(subprocess.run, check=True, capture_output=True)
        seconds = medians(7, **{name: timed(partial(run, command)) for name, command in commands.items()})
    peer = next(iter(seconds.values()))
    rows = [[f"`{name}`", f"{value:.3f} s", f"{peer / value:.1f}x"] for name, value in seconds.items()]
    return [[f"Command (the model is {megabytes:.1f} MB)", "Time", "Against importing torch"], *rows]
