"""Runs in MLflow. A store that fails once a run has begun costs the record, never the model.

Signals wait for each call to MLflow, since one that is cut short leaves SQLite locked.
MLflow is imported only within those calls, so that a run without tracking need not wait for it.
"""

import json
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textcnn import stopping
from textcnn.config.convert import flatten, to_dict
from textcnn.config.schema import Settings
from textcnn.data.files.spreadsheet import write_csv
from textcnn.export.mlflow_model import save_pyfunc
from textcnn.runtime.errors import UserError
from textcnn.runtime.files import read_json
from textcnn.tracking import store
from textcnn.tracking.metadata import dataset_input, source_tags
from textcnn.tracking.retries import Action, Retries
from textcnn.training.progress import Epoch

if TYPE_CHECKING:
    from mlflow import MlflowClient

MAX_VALUE_CHARACTERS = 5000  # Within MLflow's limits for parameters and tags. config.yaml has the whole value.
FILES_WITHOUT_TEXTS = ("config.yaml", "metrics.json", "fits.json", "curves.csv")
FILES_WITH_TEXTS = ("report.html", "predictions.csv")

# Curves and child runs must not hold up training. The run's own record is worth a longer wait, and has retries of its
# own, so that an outage during a fit costs neither the scores nor the model.
PROGRESS_RETRIES = Retries(wait_seconds=15, pause_seconds=120)
RECORD_RETRIES = Retries(wait_seconds=60, pause_seconds=5)


@dataclass
class Run:
    """A run to log to. `Run()` logs nothing. It holds no connection, so it can be sent to other processes."""

    id: str | None = None
    uri: str = ""
    settings: Settings = field(default_factory=Settings)
    is_child: bool = False
    retries: Retries = field(default_factory=lambda: replace(RECORD_RETRIES))
    progress_retries: Retries = field(default_factory=lambda: replace(PROGRESS_RETRIES))  # Shared with the child runs.

    def tag(self, key: str, value: str) -> None:
        self._call("set_tag", key, value[:MAX_VALUE_CHARACTERS])

    def log_inputs(self, folder: Path) -> None:
        """The dataset, and the checksums that the download stage wrote to `folder`."""
        if not self.id:
            return
        checksums = {path.stem: list(read_json(path).values()) for path in sorted(folder.glob("*.json"))}
        for kind, values in checksums.items():
            for number, checksum in enumerate(values):
                self.tag(f"checksum.{kind}.{number}", checksum)
        self._call("log_inputs", [dataset_input(self.settings.dataset, checksums["dataset"])])

    def log_settings(self, settings: Settings) -> None:
        self.log_params(to_dict(settings))

    def log_params(self, config: dict[str, Any]) -> None:
        """Only a run's first call counts, since MLflow lets no parameter change."""
        run = self._call("get_run")
        if run and not run.data.params:
            from mlflow.entities import Param

            params = [Param(key, str(value)[:MAX_VALUE_CHARACTERS]) for key, value in flatten(config).items()]
            self._call("log_batch", params=params)

    def log_epoch(self, epoch: Epoch) -> None:
        curves = {f"curves/{key}": value for key, value in asdict(epoch).items() if key != "epoch"}
        self._for_progress().log_metrics(curves, epoch.epoch)

    def log_metrics(self, metrics: dict[str, Any], step: int = 0) -> None:
        """Values that are not numbers are left out."""
        numbers = {key: float(value) for key, value in metrics.items() if isinstance(value, int | float)}
        if self.id:
            from mlflow.entities import Metric

            now = int(time.time() * 1000)
            self._call("log_batch", [Metric(key, value, now, step) for key, value in numbers.items()])

    def log_table(self, name: str, rows: Sequence[Sequence[object]]) -> None:
        """As a CSV file, which the UI shows as a table."""
        with tempfile.TemporaryDirectory() as folder:
            write_csv(Path(folder, name), rows)
            self._upload(Path(folder, name))

    def log_results(self, folder: Path, report_without_texts: Callable[[], str]) -> None:
        may_send_texts = self.settings.tracking.send_texts or self._is_stored_locally()
        for name in FILES_WITHOUT_TEXTS + (FILES_WITH_TEXTS if may_send_texts else ()):
            self._upload(folder / name)
        if not may_send_texts:
            with store.long_timeout():
                self._call("log_text", report_without_texts(), "report.html")
        if self.settings.tracking.log_model and (folder / "model").exists():
            self._try(lambda client: self._log_model(client, folder / "model"))

    @contextmanager
    def of_fit(self, name: str) -> Iterator["Run"]:
        """The child run of a fold, a replication or a trial. The final fit logs to this run."""
        if name == "final":
            yield self
            return
        parent = self._for_progress()
        child_id = parent._try(lambda client: self._get_or_create_child(client, name))
        with replace(parent, id=child_id, is_child=True).active() as child:
            yield child

    @contextmanager
    def active(self) -> Iterator["Run"]:
        """Ends the run as finished, failed or killed."""
        status = "KILLED"
        try:
            self._call("update_run", "RUNNING")
            yield self
            status = "FINISHED"
        except Exception:
            stopping.check()
            status = "FAILED"
            raise
        finally:
            is_incomplete = self.retries.has_failed and not self.is_child
            self.end("FAILED" if is_incomplete else status)

    @stopping.deferred()
    def end(self, status: str) -> None:
        # Tried even during a pause, or the run would stay open.
        is_paused = self.retries.is_paused()
        run = replace(self, retries=replace(self.retries, wait_seconds=0, paused_until=0)) if is_paused else self
        run._call("set_terminated", status)
        if not self.is_child:  # A kill or an outage leaves a fold open.
            for child in run._try(lambda client: self._children(client, "attributes.status = 'RUNNING'")) or ():
                replace(run, id=child)._call("set_terminated", status)

    def _upload(self, path: Path) -> None:
        with store.long_timeout():
            self._call("log_artifact", str(path))

    def _log_model(self, client: "MlflowClient", model: Path) -> None:
        from mlflow.models import Model

        with tempfile.TemporaryDirectory() as temporary, store.long_timeout():
            folder = Path(temporary, "model")
            save_pyfunc(model, folder)
            client.log_artifacts(str(self.id), str(folder), "model")
            description = Model.load(str(folder))
        # The UI lists a run's models from this tag.
        description.run_id, description.artifact_path = self.id, "model"
        client.set_tag(str(self.id), "mlflow.log-model.history", json.dumps([description.get_tags_dict()]))

    def _children(self, client: "MlflowClient", condition: str) -> list[str]:
        experiment = client.get_run(str(self.id)).info.experiment_id
        runs = store.all_runs(client, experiment, f"tags.`{store.PARENT_TAG}` = '{self.id}' and {condition}")
        return [run.info.run_id for run in runs]

    def _get_or_create_child(self, client: "MlflowClient", name: str) -> str:
        if existing := self._children(client, f"tags.fit = '{name}'"):
            return existing[0]
        parent = client.get_run(str(self.id)).info
        # Searches list the latest start first. That must be the run itself, which has the model, and not its last fold.
        earlier = self._children(client, "tags.fit LIKE '%'")
        start_time = parent.start_time - 1 - len(earlier)
        tags = {store.PARENT_TAG: self.id, "fit": name}
        return client.create_run(parent.experiment_id, start_time, tags, run_name=name).info.run_id

    def _is_stored_locally(self) -> bool:
        location = self._try(lambda client: client.get_run(str(self.id)).info.artifact_uri) or ""
        return not store.is_remote(self.uri) and (location.startswith("file:") or Path(location).is_absolute())

    def _call(self, method: str, *args: object, **kwargs: object) -> Any:
        """A method of the client that takes the run's id first."""
        return self._try(lambda client: getattr(client, method)(self.id, *args, **kwargs))

    def _for_progress(self) -> "Run":
        return replace(self, retries=self.progress_retries)

    def _try(self, action: Action) -> Any:
        """The action's result. None if nothing is tracked, or if MLflow fails."""
        return self.retries.call(self.uri, action) if self.id else None


@stopping.deferred()
def start_run(settings: Settings, name: str) -> Run:
    if settings.tracking.name == "none":
        return Run()
    uri = store.tracking_uri()
    client = store.connect(uri)
    try:
        experiment_id = store.get_or_create_experiment(client, settings.tracking.experiment)
        return Run(client.create_run(experiment_id, tags=source_tags(), run_name=name).info.run_id, uri, settings)
    except Exception as error:
        cause = store.describe_error(error)
        raise UserError(f"MLflow cannot start a run ({cause}). Try another tracking.experiment.") from error


@stopping.deferred()
def find_run(settings: Settings, run_id: str | None) -> Run | None:
    """The run, if the store and the experiment in use have it."""
    if not run_id or settings.tracking.name == "none":
        return None
    from mlflow.exceptions import MlflowException

    uri = store.tracking_uri()
    client = store.connect(uri)
    try:
        run = client.get_run(run_id).info
        experiment = client.get_experiment(run.experiment_id).name
    except MlflowException:
        return None
    is_usable = run.lifecycle_stage == "active" and experiment == settings.tracking.experiment
    return Run(run_id, uri, settings) if is_usable else None


@contextmanager
def new_run(settings: Settings, name: str, work: Path) -> Iterator[Run]:
    """Also ends the run that SIGKILL or a power cut left open in this folder."""
    marker = work / "open_run"
    with ExitStack() as cleanup:
        with stopping.deferred():  # A run that has begun must be ended.
            run = cleanup.enter_context(start_run(settings, name).active())
            cleanup.callback(run.log_settings, settings)  # For a run that ends before its settings are resolved.
            if marker.exists() and (earlier := find_run(settings, marker.read_text("ascii"))):
                earlier.end("KILLED")
            cleanup.callback(marker.unlink, missing_ok=True)
            marker.write_text(run.id or "", "ascii")
        yield run
