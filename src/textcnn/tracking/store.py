"""Finding, opening and searching the MLflow store: `mlflow.db`, or the server at MLFLOW_TRACKING_URI."""

import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from filelock import FileLock

from textcnn import stopping
from textcnn.runtime.errors import UserError, root_cause

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Experiment, Run

PARENT_TAG = "mlflow.parentRunId"
TRANSFER_TIMEOUT = 900  # seconds
_FILLED_BY_MIGRATIONS = {"alembic_version", "workspaces"}


def local_store() -> Path:
    # DVC runs queued experiments in a temporary copy of the project, and names the real one in DVC_ROOT.
    return Path(os.environ.get("DVC_ROOT", "."), "mlflow.db").resolve()


def tracking_uri() -> str:
    path = local_store().as_posix().replace("%", "%25").replace("?", "%3F")
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{path}"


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
        if is_remote(uri):
            client = MlflowClient(uri)
        else:
            # Two processes that create one store at once crash in its migrations.
            with FileLock(f"{sqlite_file(uri)}.lock"):
                _clear_if_half_made(sqlite_file(uri))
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
    usual = os.environ.get(name)
    os.environ[name] = str(max(int(usual or 0), TRANSFER_TIMEOUT))
    try:
        yield
    finally:
        if usual is None:
            del os.environ[name]
        else:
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


def _clear_if_half_made(path: Path) -> None:
    """MLflow cannot finish a store whose creation was cut short. Such a store holds no data, so it starts over."""
    with closing(sqlite3.connect(path, timeout=60)) as database:
        names = database.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
        tables = {name for (name,) in names}
        if tables.isdisjoint({"experiments", "alembic_version"}):  # It is new, or not MLflow's.
            return
        # A complete store has at least its default experiment.
        if any(database.execute(f'SELECT 1 FROM "{name}"').fetchone() for name in tables - _FILLED_BY_MIGRATIONS):
            return
        drops = "".join(f'DROP TABLE "{name}";' for name in tables)
        database.executescript(f"BEGIN; {drops} COMMIT;")
