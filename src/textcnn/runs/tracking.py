"""Runs in MLflow. A store that fails once a run has begun costs the record, never the model.

Signals wait for each call: one that is cut short leaves SQLite locked, or a new store half made.
"""

import logging
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from filelock import FileLock

from textcnn import stopping
from textcnn.config.convert import flatten, to_dict
from textcnn.config.schema import Settings, TrackingSettings
from textcnn.export.mlflow_model import save_pyfunc
from textcnn.files import read_json
from textcnn.runtime.errors import UserError, root_cause
from textcnn.training.progress import Epoch

if TYPE_CHECKING:
    from mlflow import MlflowClient

log = logging.getLogger(__name__)

MAX_PARAM_CHARACTERS = 6000  # MLflow's limit. config.yaml has the whole value.


def local_store() -> Path:
    # DVC runs queued experiments in a temporary copy of the project, and names the real one in DVC_ROOT.
    return Path(os.environ.get("DVC_ROOT", "."), "mlflow.db").resolve()


def tracking_uri() -> str:
    path = local_store().as_posix().replace("%", "%25").replace("?", "%3F")
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{path}"


def sqlite_file(uri: str) -> Path:
    return Path(unquote(uri.removeprefix("sqlite:///").partition("?")[0])).resolve()


def is_remote(uri: str) -> bool:
    return not uri.startswith("sqlite:")


def connect(uri: str) -> "MlflowClient":
    from mlflow import MlflowClient

    try:
        # Two processes that create one SQLite store at once crash in its migrations.
        with nullcontext() if is_remote(uri) else FileLock(f"{sqlite_file(uri)}.lock"), stopping.deferred():
            client = MlflowClient(uri)
            client.search_experiments(max_results=1)
    except Exception as error:
        raise UserError(
            f"Cannot reach MLflow at {_without_password(uri)} ({_brief(error)}). "
            "Mend or unset MLFLOW_TRACKING_URI, or add tracking=none."
        ) from error
    return client


@dataclass
class Run:
    """A run to log to. `Run()` logs nothing. It holds no connection, so other processes can be given it."""

    id: str | None = None
    uri: str = ""
    settings: TrackingSettings = field(default_factory=TrackingSettings)
    failures: list[str] = field(default_factory=list)  # shared with the child runs

    def log_inputs(self, folder: Path) -> None:
        for path in sorted(folder.glob("*.json")):
            for number, checksum in enumerate(read_json(path).values()):
                self.tag(f"checksum.{path.stem}.{number}", checksum)

    def tag(self, key: str, value: str) -> None:
        self._call("set_tag", key, value)

    def log_settings(self, settings: Settings) -> None:
        self.log_params(to_dict(settings))

    def log_params(self, config: dict[str, Any]) -> None:
        """Only a run's first call counts, since MLflow lets no parameter change."""
        if self._try(lambda client: not client.get_run(str(self.id)).data.params):
            from mlflow.entities import Param

            values = flatten(config)
            self._call(
                "log_batch", [], [Param(key, str(value)[:MAX_PARAM_CHARACTERS]) for key, value in values.items()]
            )

    def log_epoch(self, epoch: Epoch) -> None:
        self.log_metrics({key: value for key, value in asdict(epoch).items() if key != "epoch"}, epoch.epoch)

    def log_metrics(self, metrics: dict[str, Any], step: int = 0) -> None:
        if self.id:
            from mlflow.entities import Metric

            numbers = {key: value for key, value in flatten(metrics).items() if isinstance(value, int | float)}
            now = int(time.time() * 1000)
            self._call("log_batch", [Metric(key, value, now, step) for key, value in numbers.items()])

    def log_results(self, folder: Path, report_without_texts: Callable[[], str]) -> None:
        for name in ("config.yaml", "metrics.json", "fits.json", "curves.csv"):
            self._call("log_artifact", str(folder / name))
        if self.settings.send_texts or self._stays_here():
            for name in ("report.html", "predictions.csv"):
                self._call("log_artifact", str(folder / name))
        elif self.id:
            self._call("log_text", report_without_texts(), "report.html")
        if self.settings.log_model and (folder / "model").exists():
            self._try(lambda client: self._log_model(client, folder / "model"))

    def _log_model(self, client: "MlflowClient", model: Path) -> None:
        with tempfile.TemporaryDirectory() as folder:
            save_pyfunc(model, Path(folder, "model"))
            client.log_artifacts(str(self.id), str(Path(folder, "model")), "model")

    @contextmanager
    def of_fit(self, name: str) -> Iterator["Run"]:
        """A fold's child run. The final fit logs to this run."""
        if name == "final":
            yield self
            return
        with replace(self, id=self._try(lambda client: self._child(client, name))).active() as child:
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
            # Tried even after a failure, lest the run seem to go on for ever. A record with gaps is failed.
            replace(self, failures=[]).end("FAILED" if self.failures else status)

    @stopping.deferred()
    def end(self, status: str) -> None:
        self._call("set_terminated", status)
        if status != "FINISHED":  # A process that was killed leaves its fold open.
            for child in self._try(lambda client: self._children(client, "attributes.status = 'RUNNING'")) or ():
                replace(self, id=child)._call("set_terminated", status)

    def _children(self, client: "MlflowClient", condition: str) -> list[str]:
        experiment = client.get_run(str(self.id)).info.experiment_id
        runs = client.search_runs([experiment], f"tags.`mlflow.parentRunId` = '{self.id}' and {condition}")
        return [run.info.run_id for run in runs]

    def _child(self, client: "MlflowClient", name: str) -> str:
        if known := self._children(client, f"tags.fit = '{name}'"):
            return known[0]
        experiment, tags = client.get_run(str(self.id)).info.experiment_id, {"mlflow.parentRunId": self.id, "fit": name}
        return client.create_run(experiment, tags=tags, run_name=name).info.run_id

    def _stays_here(self) -> bool:
        location = self._try(lambda client: client.get_run(str(self.id)).info.artifact_uri) or ""
        return not is_remote(self.uri) and (location.startswith("file:") or Path(location).is_absolute())

    def _call(self, method: str, *arguments: object) -> None:
        self._try(lambda client: getattr(client, method)(self.id, *arguments))

    @stopping.deferred()
    def _try(self, action: Callable[["MlflowClient"], Any]) -> Any:
        if self.id is None or self.failures:
            return None
        from mlflow import MlflowClient

        try:
            return action(MlflowClient(self.uri))
        except Exception as error:
            self.failures.append(_brief(error))
            log.warning("MLflow failed (%s). The run goes on, and its record there is incomplete.", _brief(error))
            return None


@stopping.deferred()
def start_run(settings: Settings, name: str) -> Run:
    if settings.tracking.name == "none":
        return Run()
    uri = tracking_uri()
    client = connect(uri)
    try:
        experiment = _experiment(client, uri, settings.tracking.experiment)
        run = Run(client.create_run(experiment, tags=_git_tags(), run_name=name).info.run_id, uri, settings.tracking)
    except Exception as error:
        raise UserError(f"MLflow cannot start a run ({_brief(error)}). Try another tracking.experiment.") from error
    return run


@stopping.deferred()
def find_run(settings: Settings, run_id: str | None) -> Run | None:
    """The run, if the store and the experiment in use have it."""
    if run_id is None or settings.tracking.name == "none":
        return None
    from mlflow import MlflowClient

    try:
        client = MlflowClient(tracking_uri())
        run = client.get_run(run_id).info
        is_kept = (
            run.lifecycle_stage == "active"
            and client.get_experiment(run.experiment_id).name == settings.tracking.experiment
        )
    except Exception:
        return None
    return Run(run_id, tracking_uri(), settings.tracking) if is_kept else None


@contextmanager
def new_run(settings: Settings, name: str, work: Path) -> Iterator[Run]:
    """Also ends the run that SIGKILL or a power cut left open in this folder."""
    marker = work / "open_run"
    with ExitStack() as ending:
        with stopping.deferred():  # A run that has begun must be ended.
            run = ending.enter_context(start_run(settings, name).active())
            ending.callback(run.log_settings, settings)  # For a run that ends before its settings are resolved.
            if marker.exists() and (earlier := find_run(settings, marker.read_text("ascii"))):
                earlier.end("KILLED")
            ending.callback(marker.unlink, missing_ok=True)
            marker.write_text(run.id or "", "ascii")
        yield run


def _experiment(client: "MlflowClient", uri: str, name: str) -> str:
    from mlflow.exceptions import MlflowException

    if client.get_experiment_by_name(name) is None:
        beside_store = sqlite_file(uri).with_name("mlartifacts").as_uri()
        try:
            return client.create_experiment(name, None if is_remote(uri) else beside_store)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":  # Another run may have been faster.
                raise
    return client.get_experiment_by_name(name).experiment_id  # type: ignore[union-attr]


def _git_tags() -> dict[str, str]:
    try:
        commit, changes = (
            subprocess.run(["git", *command], capture_output=True, check=True).stdout.decode(errors="replace").strip()
            for command in (["rev-parse", "HEAD"], ["status", "--porcelain", "--untracked-files=no"])
        )
    except (OSError, subprocess.CalledProcessError):  # No git, or no repository.
        return {}
    return {"mlflow.source.git.commit": commit, "mlflow.source.git.dirty": str(bool(changes)).lower()}


def _without_password(text: str) -> str:
    return re.sub(r"://[^/\s]*@", "://", text)


def _brief(error: Exception) -> str:
    return _without_password(root_cause(error))[:200]
