"""Finding, opening and searching the MLflow store: `mlflow.db`, or the server at MLFLOW_TRACKING_URI."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from filelock import FileLock

from textcnn import stopping
from textcnn.runtime.errors import UserError, root_cause
from textcnn.runtime.files import whole_file

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Experiment, Run

PARENT_TAG = "mlflow.parentRunId"
TRANSFER_TIMEOUT = 900  # seconds


def tracking_uri() -> str:
    # DVC runs queued experiments in a temporary copy of the project, and names the real one in DVC_ROOT.
    path = Path(os.environ.get("DVC_ROOT", "."), "mlflow.db").resolve()
    return os.environ.get("MLFLOW_TRACKING_URI") or _sqlite_uri(path)


def _sqlite_uri(path: Path) -> str:
    return "sqlite:///" + path.as_posix().replace("%", "%25").replace("?", "%3F")


def sqlite_file(uri: str) -> Path:
    return Path(unquote(uri.removeprefix("sqlite:///").partition("?")[0])).resolve()


def local_artifacts(uri: str) -> Path:
    return sqlite_file(uri).with_name("mlartifacts")


def is_remote(uri: str) -> bool:
    return not uri.startswith("sqlite:")


@stopping.deferred()
def connect(uri: str) -> "MlflowClient":
    """A client that is known to work. It creates a SQLite store that does not exist."""
    from mlflow import MlflowClient

    try:
        if not is_remote(uri):
            _create_if_missing(sqlite_file(uri))
        client = MlflowClient(uri)
        client.search_experiments(max_results=1)
    except Exception as error:
        advice = "Correct or unset MLFLOW_TRACKING_URI" if is_remote(uri) else "Check the disk, or move that file away"
        raise UserError(
            f"Cannot reach MLflow at {without_password(uri)} ({describe_error(error)}). {advice}, or add tracking=none."
        ) from error
    return client


def get_or_create_experiment(client: "MlflowClient", name: str) -> str:
    from mlflow.exceptions import MlflowException

    if client.get_experiment_by_name(name) is None:
        uri = client.tracking_uri
        artifacts = None if is_remote(uri) else local_artifacts(uri).as_uri()
        try:
            return client.create_experiment(name, artifacts)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":  # Another run may have been faster.
                raise
    return client.get_experiment_by_name(name).experiment_id  # type: ignore[union-attr]


def all_experiments(client: "MlflowClient") -> list["Experiment"]:
    return list(_every_page(client.search_experiments))


def all_runs(client: "MlflowClient", experiment_id: str, condition: str = "") -> list["Run"]:
    """Oldest first."""
    return list(_every_page(partial(client.search_runs, [experiment_id], condition, order_by=["start_time"])))


@contextmanager
def long_timeout() -> Iterator[None]:
    """For uploads and downloads. MLflow has one timeout for all requests, which commands keep short."""
    name = "MLFLOW_HTTP_REQUEST_TIMEOUT"
    usual = os.environ.get(name) or "120"  # MLflow's default
    os.environ[name] = str(max(int(usual), TRANSFER_TIMEOUT))
    try:
        yield
    finally:
        os.environ[name] = usual


def without_password(text: str) -> str:
    return re.sub(r"://[^/\s]*@", "://", text)


def describe_error(error: Exception) -> str:
    return without_password(root_cause(error))[:200]


def _every_page(search: Callable[..., Any]) -> Iterator[Any]:
    page = search()
    yield from page
    while page.token:
        page = search(page_token=page.token)
        yield from page


def _create_if_missing(path: Path) -> None:
    """Elsewhere first, since MLflow cannot finish a store whose creation was cut short."""
    from mlflow import MlflowClient

    with FileLock(f"{path}.lock"):
        if path.exists() and path.stat().st_size:
            return
        # MLflow keeps the file open, so Windows can neither move nor delete it.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, whole_file(path) as partial:
            MlflowClient(_sqlite_uri(fresh := Path(folder, path.name)))
            shutil.copyfile(fresh, partial)
