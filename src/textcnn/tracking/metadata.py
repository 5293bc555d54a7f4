"""What a run is called in MLflow's terms: its metrics' names, its source and its dataset."""

import hashlib
import json
import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textcnn.config.convert import flatten
from textcnn.config.schema import DatasetSettings
from textcnn.tracking.store import without_password

if TYPE_CHECKING:
    from mlflow.entities import DatasetInput

HEADLINE = ("accuracy", "macro_f1", "micro_f1", "calibration_error", "validation_accuracy", "validation_loss")
MAX_CHARTED_CLASSES = 100  # The UI draws a chart for each metric.


def group_metrics(metrics: dict[str, Any], f1_by_class: dict[str, float]) -> dict[str, Any]:
    """`metrics.json` under MLflow's names.

    The UI makes a section of charts for each prefix, in alphabetical order. Every prefix here sorts after `curves`.
    """
    grouped = {}
    for key, value in flatten(metrics).items():
        name = key.replace(".", "_")
        if key in HEADLINE:
            grouped[key] = value
        elif key.startswith(("intervals.", "replications.", "accuracy_fold_std")):
            grouped[f"error_bars/{name.removeprefix('intervals_')}"] = value
        elif not key.startswith(("baselines.", "per_class.")):
            grouped[f"training/{name}"] = value
        elif key.startswith("baselines.") and key.count(".") == 2 and key.endswith(HEADLINE):
            grouped[f"reference/{name.removeprefix('baselines_')}"] = value
    if len(f1_by_class) <= MAX_CHARTED_CLASSES:
        for label, f1 in sorted(f1_by_class.items()):
            grouped[f"per_class_f1/{_metric_name(label)}"] = f1
    return grouped


def source_tags() -> dict[str, str]:
    """What started the run, and from which commit."""
    commit = _git("rev-parse", "--verify", "HEAD")
    has_changes = bool(_git("status", "--porcelain", "--untracked-files=no"))
    tags = {
        "mlflow.source.name": "dvc.yaml" if "DVC_STAGE" in os.environ else "textcnn",
        "mlflow.source.type": "LOCAL",
        "mlflow.source.git.commit": commit,
        "mlflow.source.git.dirty": commit and str(has_changes).lower(),
        "mlflow.source.git.branch": _git("branch", "--show-current"),
        "mlflow.source.git.repoURL": without_password(_git("config", "--get", "remote.origin.url")),
        "dvc.experiment": os.environ.get("DVC_EXP_NAME", ""),
    }
    return {key: value for key, value in tags.items() if value}


def dataset_input(dataset: DatasetSettings, checksums: Sequence[str]) -> "DatasetInput":
    """The dataset's name, origin and digest. It holds none of the rows."""
    from mlflow.entities import Dataset, DatasetInput, InputTag

    if dataset.name == "hub":
        source_type, source = "hugging_face", {"path": dataset.path, "config_name": dataset.subset}
    elif dataset.files:
        source_type, source = "http", {"url": without_password(dataset.files[0].url)}
    else:
        source_type, source = "local", {"uri": dataset.path or dataset.name}
    name = (dataset.path and Path(dataset.path).name) or dataset.name
    digest = hashlib.sha256("".join(checksums).encode()).hexdigest()[:8]
    return DatasetInput(
        Dataset(name, digest, source_type, json.dumps(source)), [InputTag("mlflow.data.context", "training")]
    )


def _metric_name(label: str) -> str:
    """MLflow allows few characters. A name that has to change gets a suffix, so that `C++` and `C#` stay apart."""
    name = re.sub(r"[^\w\- ]+", "_", label).strip()[:80]
    return name if name and name == label else f"{name}_{hashlib.sha256(label.encode()).hexdigest()[:4]}"


def _git(*arguments: str) -> str:
    """Empty if there is no git, no repository or no answer."""
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return done.stdout.decode(errors="replace").strip()
