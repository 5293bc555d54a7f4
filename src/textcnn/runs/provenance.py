"""What a run's results depend on besides its config: kept in the run's folder, and compared on a rerun."""

import logging
import platform
import shlex
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from textcnn.config.plugins import mask_secrets
from textcnn.config.schema import Settings
from textcnn.runs.identity import checksum, digest, input_files, package_sources, plugin_sources
from textcnn.runtime.files import read_json, write_json

log = logging.getLogger(__name__)

FILE = "provenance.json"
LIBRARIES = ("textcnn", "torch", "pytorch-lightning", "numpy", "numba", "scipy", "scikit-learn", "tokenizers")


def command_line() -> str:
    return shlex.join(["textcnn", *map(mask_secrets, sys.argv[1:])])


def describe(settings: Settings, command: str) -> dict[str, Any]:
    from textcnn.models.devices import thread_count

    return {
        "command": command,
        "platform": f"{platform.system()} {platform.machine()}",
        "threads": thread_count(),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
        "checksums": {
            "textcnn source": digest(package_sources()),
            "plug-in source": digest(plugin_sources(settings.plugins)),
            **{key: checksum(path) for key, path in input_files(settings).items()},
        },
    }


def write(record: dict[str, Any], folder: Path) -> None:
    write_json(folder / FILE, record)


def log_differences(run: Path, settings: Settings) -> None:
    """Say what could keep these settings from giving the results of `run` again."""
    try:
        changes = _differences(read_json(run / FILE), describe(settings, ""))
    except (OSError, ValueError, KeyError):
        log.info("%s has no record of its library versions, thread count or data to compare with.", run)
        return
    if changes:
        log.warning("The results may differ from those of %s:%s", run, "".join(f"\n  {line}" for line in changes))
    else:
        log.info("The library versions, thread count, code and data are the same as for %s.", run)


def _differences(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    values = [(key, before[key], now[key]) for key in ("platform", "threads")]
    values += [(name, old, now["versions"].get(name, old)) for name, old in before["versions"].items()]
    changes = [f"{name}: {old} then, {new} now" for name, old, new in values if old != new]
    edited = [name for name, old in before["checksums"].items() if now["checksums"].get(name) != old]
    return changes + [f"{name} has changed" for name in edited]
