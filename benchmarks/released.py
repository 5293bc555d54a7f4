"""The first release, set up to run beside this checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from textcnn.downloads.cache import cache_folder
from textcnn.runtime.files import whole_folder

COMMIT = "7637972"
ROOT = Path(__file__).parents[1]
# Importing textcnn sets the first three. Each version must run as it does by default.
_NOT_INHERITED = (
    "GOMP_SPINCOUNT",
    "KMP_BLOCKTIME",
    "OPENBLAS_THREAD_TIMEOUT",
    "OMP_WAIT_POLICY",
    "MLFLOW_TRACKING_URI",
)


def current_environment() -> dict[str, str]:
    return _environment(ROOT / "src")


def released_environment() -> dict[str, str]:
    """It comes from git, or from the checkout that TEXTCNN_RELEASED names, and stays in the cache."""
    folder = cache_folder() / "benchmarks" / COMMIT
    if not folder.exists():
        with whole_folder(folder) as fresh:
            _check_out(fresh)
            _install_libraries(fresh)
    return _environment(folder / "src", folder / "libraries")


def _check_out(folder: Path) -> None:
    if checkout := os.environ.get("TEXTCNN_RELEASED"):
        shutil.copytree(checkout, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
        return
    subprocess.run(["git", "archive", "--output", folder / "source.zip", COMMIT], cwd=ROOT, check=True)
    shutil.unpack_archive(folder / "source.zip", folder)


def _install_libraries(folder: Path) -> None:
    """Where its libraries differ from today's: it pins another `tokenizers`, and has no `transformers`."""
    [pin] = re.findall(r"^tokenizers==.*$", (folder / "constraints.txt").read_text("utf-8"), re.MULTILINE)
    install = ["install", "--quiet", "--no-deps", "--target", str(folder / "libraries"), pin]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    # torchmetrics would spend a second on importing transformers, unless it finds a version that is too old.
    (metadata := folder / "libraries/transformers-0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: transformers\nVersion: 0\n", "utf-8")


def _environment(*paths: Path) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
    return inherited | {"PYTHONPATH": os.pathsep.join(map(str, paths)), "PYTHONDONTWRITEBYTECODE": ""}
