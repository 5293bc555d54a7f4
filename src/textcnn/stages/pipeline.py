"""Every stage for one config, in one process."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

from textcnn import console
from textcnn.config.schema import Settings
from textcnn.console import import_quickly
from textcnn.runs import provenance
from textcnn.runs.output import check_output, publish, work_folder
from textcnn.stages import augment, download, encode, evaluate, preprocess
from textcnn.tracking.run import Run, new_run
from textcnn.training.cluster import launched_rank

log = logging.getLogger(__name__)


def run_pipeline(settings: Settings, name: str, command: str, varied: Sequence[str] = ()) -> Path | None:
    """The run's folder. `varied` has the keys that a sweep varies."""
    if launched_rank() > 0:
        # Under torchrun or SLURM every process comes here. The others only help to train, and share no disk.
        console.prepare(logging.ERROR)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            _train(_prepare_data(settings, Path(folder)), Path(folder), Run())
        return None
    if settings.output:
        check_output(Path(settings.output))
    log.info("Run: %s", name)
    with work_folder(settings.output, repr(settings)) as work, new_run(settings, name, work) as tracked:
        tracked.tag("textcnn.command", command)
        if varied:
            tracked.tag("textcnn.varied", ",".join(varied))
        resolved = _prepare_data(settings, work)
        record = provenance.describe(settings, command)
        _train(resolved, work, tracked)
        report = evaluate.run(resolved, work, name)
        provenance.write(record, work / "evaluate")
        output = publish(work / "evaluate", settings.output, name)
        evaluate.track(report, output, tracked)
    return output


def _prepare_data(settings: Settings, work: Path) -> Settings:
    download.run(settings, work)
    settings = preprocess.run(settings, work)
    augment.run(settings, work)
    encode.run(settings, work)
    return settings


def _train(settings: Settings, work: Path, tracked: Run) -> None:
    # Lightning takes seconds to import: a faulty file is reported first.
    import_quickly("textcnn.stages.train").run(settings, work, tracked)
