"""A run against MLflow's own server, behind a gate that refuses some requests."""

import threading
from wsgiref.simple_server import WSGIRequestHandler, make_server

import pytest
from mlflow.server import app, handlers
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from textcnn.stages import evaluate
from textcnn.tracking import retries as mlflow_retries
from textcnn.tracking import run as tracking

from helpers import SMALL, metrics, runs

TRAIN = ("train", *SMALL, "tfidf_baseline=false", "output=out")


class Gate:
    """`status` gives a request's refusal, or None to let it pass."""

    def __init__(self):
        self.status, self.refusals = lambda request: None, 0

    def __call__(self, environ, start_response):
        request = app.request_class(environ)
        body = request.get_data()
        if status := self.status(request.path + body.decode()):
            self.refusals += 1
            return app.response_class("No.", status)(environ, start_response)
        passed = app.test_client().open(request.full_path, method=request.method, data=body, mimetype=request.mimetype)
        return app.response_class(passed.data, passed.status, mimetype=passed.mimetype)(environ, start_response)


class QuietHandler(WSGIRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    return SqlAlchemyStore(f"sqlite:///{(folder / 'mlflow.db').as_posix()}", (folder / "artifacts").as_uri())


@pytest.fixture
def gate(store, monkeypatch):
    monkeypatch.setattr(handlers, "_tracking_store", store)
    monkeypatch.setattr(mlflow_retries, "FIRST_DELAY_SECONDS", 0.01)
    with make_server("127.0.0.1", 0, gate := Gate(), handler_class=QuietHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        gate.uri = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", gate.uri)
        yield gate
        server.shutdown()


def latest_record(gate):
    """The status, the accuracy, the epochs and the artifacts."""
    gate.status = lambda request: None
    client, found = runs(gate.uri)
    run = [run for run in found if "fit" not in run.data.tags][-1]
    epochs = [point.step for point in client.get_metric_history(run.info.run_id, "curves/train_loss")]
    artifacts = {artifact.path for artifact in client.list_artifacts(run.info.run_id)}
    return run.info.status, run.data.metrics.get("accuracy"), epochs, artifacts


def test_rate_limits_lose_nothing(cli, gate):
    remaining = {"curves/train_loss": 5, "macro_f1": 5, "FINISHED": 5}

    def limit(request):
        for word in remaining:
            if word in request and remaining[word]:
                remaining[word] -= 1
                return 429
        return None

    gate.status = limit
    assert "MLflow failed" not in cli(*TRAIN).err
    status, accuracy, epochs, artifacts = latest_record(gate)
    assert (status, accuracy, epochs, gate.refusals) == ("FINISHED", metrics("out")["accuracy"], [1, 2, 3], 15)
    assert "model" in artifacts


def test_an_outage_as_long_as_the_fits_costs_only_their_curves(cli, gate, monkeypatch):
    def fail_from_the_first_epoch(request):
        return 503 if gate.refusals or "curves/" in request else None

    def recover_first(*arguments, run=evaluate.run):
        gate.status = lambda request: None
        return run(*arguments)

    gate.status = fail_from_the_first_epoch
    monkeypatch.setattr(evaluate, "run", recover_first)
    monkeypatch.setattr(tracking.PROGRESS_RETRIES, "wait_seconds", 0)
    assert cli(*TRAIN, "protocol=cv", "protocol.folds=2").err.count("MLflow failed") == 1
    status, accuracy, epochs, artifacts = latest_record(gate)
    assert (status, accuracy, epochs) == ("FINISHED", metrics("out")["accuracy"], [])
    assert "model" in artifacts
    assert gate.refusals == 4  # One epoch and the end of one fold, which MLflow tries twice each.
    assert all(run.info.status != "RUNNING" for run in runs(gate.uri)[1])


def test_a_call_that_is_refused_for_good_is_not_repeated_and_stops_no_other(cli, gate):
    gate.status = lambda request: 403 if "log-inputs" in request else None
    assert "MLflow failed" in cli(*TRAIN, "tracking.log_model=false").err
    status, accuracy, _, _ = latest_record(gate)
    assert (status, accuracy, gate.refusals) == ("FAILED", metrics("out")["accuracy"], 1)
