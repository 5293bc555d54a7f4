import json
import os
import re
import shutil
import sqlite3
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partialmethod
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import mlflow
import numpy as np
import pytest
import sqlalchemy

import textcnn
from textcnn.config.compose import compose_settings
from textcnn.downloads.cache import sha256
from textcnn.runtime.errors import UserError
from textcnn.stages import augment, download, evaluate, preprocess, train
from textcnn.tracking import run as tracking
from textcnn.tracking.retries import Retries
from textcnn.tracking.run import Run, start_run
from textcnn.tracking.store import connect, tracking_uri

from helpers import QUICK, ROOT, SMALL, free_port, keyword_rows, metrics, read_table, runs, shell, start, write_table

LIGHT = (*SMALL, "tracking.log_model=false", "tfidf_baseline=false")


@pytest.fixture(scope="module")
def empty_store(tmp_path_factory):
    connect(f"sqlite:///{(path := tmp_path_factory.mktemp('store') / 'mlflow.db').as_posix()}")
    return path


@pytest.fixture
def store(cli, empty_store):
    """Spares a test MLflow's migrations."""
    shutil.copy(empty_store, "mlflow.db")


def test_what_a_run_logs(cli, tmp_path, monkeypatch, empty_store):
    (folder := tmp_path / "a%20b [1] #数据").mkdir()
    monkeypatch.chdir(folder)
    shutil.copy(empty_store, "mlflow.db")
    monkeypatch.setenv("DVC_EXP_NAME", "lazy-lynx")
    write_table("rows.csv", keyword_rows({"C++": 20, "C#": 20, "其他": 20}), header=("t" * 7000, "label"))
    shell("init", "-q", program=["git"])
    shell("remote", "add", "origin", "https://me:secret@example.org/project.git", program=["git"])
    shell("-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "--allow-empty", "-m.", program=["git"])
    cli("train", "rows.csv", f"dataset.text={'t' * 7000}", "tracking.experiment=my tests", "output=out", *SMALL)

    client, [run] = runs(tracking_uri())
    logged, tags = run.data.metrics, run.data.tags
    assert list(tmp_path.iterdir()) == [folder]
    assert (run.info.status, client.get_experiment(run.info.experiment_id).name) == ("FINISHED", "my tests")
    assert run.data.params["optimizer.lr"] == "0.01"
    assert (logged["accuracy"], logged["macro_f1"]) == (metrics("out")["accuracy"], metrics("out")["macro_f1"])
    assert min(key for key in logged if "/" in key).startswith("curves/")
    assert [point.step for point in client.get_metric_history(run.info.run_id, "curves/validation_loss")] == [1, 2, 3]
    per_class = [value for key, value in logged.items() if key.startswith("per_class_f1/")]
    assert (len(per_class), np.mean(per_class)) == (3, pytest.approx(logged["macro_f1"]))
    table = read_table(client.download_artifacts(run.info.run_id, "per_class.csv"))
    assert {row["label"] for row in table} == {"C++", "C#", "其他"}

    assert [used.dataset.name for used in run.inputs.dataset_inputs] == ["rows.csv"]
    assert sha256(Path("rows.csv")) in tags.values()
    assert tags["mlflow.source.git.commit"] == shell("rev-parse", "HEAD", program=["git"]).out.strip()
    assert tags["mlflow.source.git.repoURL"] == "https://example.org/project.git"
    assert (tags["mlflow.source.name"], tags["dvc.experiment"]) == ("textcnn", "lazy-lynx")
    assert {"report.html", "config.yaml"} < {artifact.path for artifact in client.list_artifacts(run.info.run_id)}
    assert len(textcnn.load(Path(client.download_artifacts(run.info.run_id, "model"), "data")).classes_) == 3


def test_folds_are_child_runs_and_the_guide_finds_their_parent(cli, store):
    cv = "protocol=cv", "protocol.folds=2"
    cli("train", *cv, *SMALL)
    cli("train", *cv, "protocol.final_fit=false", "optimizer=sgd", *LIGHT)
    parent, *folds, without_model, first, second = runs()[1]
    assert [(run.info.run_name, run.info.status) for run in folds] == [("fold-1", "FINISHED"), ("fold-2", "FINISHED")]
    assert {run.data.tags["mlflow.parentRunId"] for run in folds} == {parent.info.run_id}
    assert parent.data.metrics["accuracy"] == pytest.approx(sum(run.data.metrics["accuracy"] for run in folds) / 2)
    losses = [run.data.metrics["curves/train_loss"] for run in (without_model, first, second)]
    assert losses[0] == pytest.approx(np.mean(losses[1:]))

    [search] = re.findall(r"^run = .*run_id\[0\]$", (ROOT / "docs/guide.md").read_text("utf-8"), re.MULTILINE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", tracking_uri())
        exec(search, names := {"mlflow": mlflow})
    assert names["run"] == without_model.info.run_id  # The latest run, and not one of its folds.

    cli("report", "textcnn", "--metric", "validation_loss", "-o", "report")
    adam, sgd = read_table("report/results.csv")
    assert (adam["variant"], sgd["variant"], sgd["fits"]) == ("optimizer=adam", "optimizer=sgd", "2")
    assert float(adam["mean"]) == pytest.approx(parent.data.metrics["validation_loss"], abs=1e-5)
    assert float(sgd["low"]) < float(sgd["difference"]) < float(sgd["high"])


def test_a_sweep_outlives_a_failed_run_which_keeps_its_parameters(cli, store):
    write_table("one.csv", keyword_rows({"a": 20}))
    write_table("two.csv", keyword_rows({"a": 20, "b": 20}))
    cli("train", "-m", "dataset=file", "dataset.path=one.csv,two.csv", "output=sweep", *LIGHT, ok=False)
    outcomes = [(run.data.params["dataset.path"], run.info.status) for run in runs()[1]]
    assert outcomes == [("one.csv", "FAILED"), ("two.csv", "FINISHED")]
    assert len(list(Path("sweep").iterdir())) == 1


def test_the_vectors_that_were_chosen_are_logged_before_training(cli, store, monkeypatch):
    def note_the_parameters(*_):
        seen.update(runs()[1][0].data.params)
        raise UserError("Enough.")

    seen = {}
    monkeypatch.setattr(train, "read_corpus", note_the_parameters)
    write_table("rows.csv", [(f"{'好吃' if n % 2 else '难吃'}的菜第{n}号", n % 2) for n in range(40)])
    assert "Enough." in cli("train", "rows.csv", *SMALL, "embedding=static", "vectors=by_script", ok=False).err
    chinese = compose_settings(["embedding=static", "vectors=chinese"]).vectors
    assert (seen["vectors.repo"], seen["vectors.for_chinese"]) == (chinese.repo, "None")


def test_an_unreachable_server_is_noticed_before_training(cli, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@127.0.0.1:{free_port()}")
    monkeypatch.setattr(train, "run", lambda *_: pytest.fail("It trained."))
    error = cli("train", *SMALL, ok=False).err
    assert "tracking=none" in error
    assert "secret" not in error


def test_a_store_whose_creation_was_cut_short_starts_over_even_under_parallel_runs(cli):
    def fill_the_disk(_connection, _cursor, statement, *_):
        if statement.startswith("ALTER TABLE _alembic_tmp_"):  # A table is dropped, and its copy not yet renamed.
            raise OSError("No space left on device")

    sqlalchemy.event.listen(sqlalchemy.Engine, "before_cursor_execute", fill_the_disk)
    try:
        assert "No space left" in cli("train", *SMALL, ok=False).err
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "before_cursor_execute", fill_the_disk)
    with ThreadPoolExecutor() as pool:
        list(pool.map(start_run, [compose_settings(list(SMALL))] * 2, "ab"))
    assert sorted(run.info.run_name for run in runs()[1]) == ["a", "b"]


def test_a_broken_store_that_holds_data_is_left_alone(cli, store):
    with closing(sqlite3.connect("mlflow.db")) as database:
        database.executescript("UPDATE alembic_version SET version_num = 'unknown'")
    before = Path("mlflow.db").read_bytes()
    assert "move that file away" in cli("train", *SMALL, ok=False).err
    assert Path("mlflow.db").read_bytes() == before


def test_a_slow_upload_outlasts_the_timeout_of_other_calls(cli, store, monkeypatch):
    class SlowStorage(BaseHTTPRequestHandler):
        def do_PUT(self):
            self.rfile.read(int(self.headers.get("Content-Length", 5)))  # An empty file is one last chunk.
            time.sleep(1.2 * self.path.endswith("weights.safetensors"))
            self.send_response(200)
            self.end_headers()

    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowStorage) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        runs()[0].create_experiment("textcnn", f"http://127.0.0.1:{server.server_port}/artifacts")
        cli("train", *LIGHT, "tracking.log_model=true")
        server.shutdown()
    assert [run.info.status for run in runs()[1]] == ["FINISHED"]
    assert os.environ["MLFLOW_HTTP_REQUEST_TIMEOUT"] == "1"


@pytest.mark.skipif(os.name != "posix", reason="needs SIGTERM")
@pytest.mark.slow
def test_a_sweep_in_the_report_and_the_ui_and_then_on_a_server(cli, store, monkeypatch):
    write_table(
        "rows.csv", [(f"a private sentence: {text}", label) for text, label in keyword_rows({"a": 60, "b": 60})]
    )
    job = "train", "rows.csv", *LIGHT, "trainer.batch_size=8"
    cli(*job, "-m", "optimizer.lr=0.01,1e-7", "seed=1,2,3")
    client, sweep = runs()
    assert len({run.info.run_name[:30] for run in sweep}) == 6

    with monkeypatch.context() as patch:
        for search in ("search_runs", "search_experiments"):  # One result a page.
            method = getattr(mlflow.MlflowClient, search)
            patch.setattr(mlflow.MlflowClient, search, partialmethod(method, max_results=1))
        printed = cli("report", "textcnn", "--metric", "macro_f1", "-o", "report").out
    rows = read_table("report/results.csv")
    assert [(row["variant"], row["seeds"], row["verdict"]) for row in rows] == [
        ("optimizer.lr=0.01", "3", ""),
        ("optimizer.lr=1e-07", "3", "worse"),
    ]
    scores, validation = ([run.data.metrics[key] for run in sweep[3:]] for key in ("macro_f1", "validation_accuracy"))
    reported = [float(rows[1][key]) for key in ("mean", "std", "validation_accuracy")]
    assert reported == pytest.approx([np.mean(scores), np.std(scores, ddof=1), np.mean(validation)], abs=1e-5)
    for text in (printed, *(Path("report", name).read_text("utf-8") for name in ("results.tex", "report.html"))):
        assert f"{100 * np.mean(scores):.2f}" in text

    ui = start("ui", "--port", "0")
    try:
        address = ui.stdout.readline().strip()
        server, view = re.fullmatch(r"(http://127.0.0.1:\d+)/#/experiments/1/runs\?.*ShareKey=(\w+)", address).groups()
        assert b"MLflow" in urllib.request.urlopen(server).read()
        saved = json.loads(client.get_experiment("1").tags[f"mlflow.sharedViewState.{view}"])
        columns = re.findall(r"`(.*?)`", " ".join(json.loads(saved["state"])["selectedColumns"]))
        assert columns[1:6] == ["accuracy", "macro_f1", "validation_accuracy", "optimizer.lr", "seed"]

        monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
        for send_texts in (False, True):
            sending = f"tracking.send_texts={send_texts}", f"tracking.log_model={not send_texts}"
            cli(*job, "tracking.experiment=remote", *sending)
            client, [*_, run] = runs(server)
            folder = Path(client.download_artifacts(run.info.run_id, ""))
            sent = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file()) + str(run).encode()
            assert b"Confusion matrix" in sent
            assert (b"private sentence" in sent) == send_texts
        assert "rows.csv" in cli("report", "remote").out

        def stop_server_first(*arguments, run=evaluate.run):
            ui.terminate()
            ui.communicate(timeout=60)
            return run(*arguments)

        monkeypatch.setattr(evaluate, "run", stop_server_first)
        monkeypatch.setattr(tracking.RECORD_RETRIES, "wait_seconds", 1)
        assert "MLflow failed" in cli(*job, "output=kept").err
        assert len(textcnn.load("kept").classes_) == 2
    finally:
        ui.terminate()


def test_without_timings_a_rerun_writes_the_same_bytes(cli):
    settings, written = compose_settings(list(QUICK)), []
    paused = Retries(0, 0, paused_until=float("inf"))  # The runs have ids, and no store.
    for work in (Path("first"), Path("second")):
        download.run(settings, work)
        resolved = preprocess.run(settings, work)
        augment.run(resolved, work)
        train.run(resolved, work, Run(work.name, retries=paused, progress_retries=paused))
        evaluate.run(resolved, work, "name", with_timings=False)
        files = [path for folder in ("train", "evaluate") for path in (work / folder).rglob("*") if path.is_file()]
        written.append({path.relative_to(work).as_posix(): path.read_bytes() for path in files})
    assert written[0] == written[1]
    scores = json.loads(written[0]["evaluate/scores.json"])
    assert scores == pytest.approx({key: metrics("first/evaluate")[key] for key in ("accuracy", "macro_f1")}, abs=1e-4)
