"""Signals at the worst moments: each is raised from within the library that it would upset."""

import signal
import weakref
from itertools import count
from pathlib import Path

import mlflow  # noqa: F401 (Commands then call it in this process, where a test can step in.)
import pytest
import sqlalchemy

from textcnn.experiments import search
from textcnn.training.steps.kernel_network import KernelNetwork

from helpers import SMALL, runs


def stop():
    signal.raise_signal(signal.SIGTERM)


def stop_and_wrap(error):
    try:
        stop()
    except BaseException as cause:
        raise error from cause


def stop_in_a_finaliser():
    weakref.finalize(set(), stop)


def before_call(monkeypatch, owner, name, number, action):
    original, calls = getattr(owner, name), count(1)

    def interrupted(*arguments, **options):
        if next(calls) == number:
            action()
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, interrupted)


@pytest.mark.parametrize("table", ["runs", "metrics"])
def test_a_write_to_mlflow_is_finished_first(cli, table):
    def on_statement(_connection, _cursor, statement, *_):
        if statement.startswith(f"INSERT INTO {table} ") and not written:
            written.append(table)
            stop()
            written.append("after the signal")

    written = []
    sqlalchemy.event.listen(sqlalchemy.Engine, "after_cursor_execute", on_statement)
    try:
        assert cli("train", *SMALL, ok=False).err.endswith("Stopped.\n")
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "after_cursor_execute", on_statement)
    assert written == [table, "after the signal"]
    assert [run.info.status for run in runs()[1]] == ["KILLED"]


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("action", [lambda: stop_and_wrap(SystemError()), stop_in_a_finaliser], ids=["wrapped", "lost"])
def test_a_stop_that_a_library_mishandles_is_still_a_stop(cli, monkeypatch, action):
    before_call(monkeypatch, KernelNetwork, "gradients", 2, action)
    assert cli("train", *SMALL, ok=False).err.endswith("Stopped.\n")
    [run] = runs()[1]
    assert (run.info.status, run.data.metrics) == ("KILLED", {})


def test_a_stop_that_looks_like_a_mistake_keeps_the_search(cli, monkeypatch):
    before_call(monkeypatch, search.optuna.Trial, "suggest_float", 1, lambda: stop_and_wrap(search.UserError()))
    job = "tune", *SMALL, "tune.trials=2", "tracking=none", "output=out"
    assert cli(*job, ok=False).err.endswith("Stopped.\n")
    assert "Resuming" in cli(*job).err
    assert Path("out/model").is_dir()
