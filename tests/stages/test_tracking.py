import json
import os
import urllib.request
from pathlib import Path

import pytest

import textcnn
from textcnn.config.compose import compose_settings
from textcnn.data.download import sha256
from textcnn.runs.tracking import Run
from textcnn.stages import augment, download, evaluate, preprocess, train

from helpers import QUICK, SMALL, free_port, keyword_rows, metrics, runs, shell, start, write_table


def test_what_a_run_logs(cli):
    write_table("rows.csv", keyword_rows({"Q&A (misc)": 20, "b": 20}), header=("t" * 7000, "label"))
    shell("init", "-q", program=["git"])
    shell(
        "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "--allow-empty", "-m.", program=["git"]
    )
    cli("train", "rows.csv", f"dataset.text={'t' * 7000}", "tracking.experiment=my tests", "output=out", *SMALL)

    client, [run] = runs()
    assert (run.info.status, client.get_experiment(run.info.experiment_id).name) == ("FINISHED", "my tests")
    assert run.data.params["optimizer.lr"] == "0.01"
    assert run.data.metrics["accuracy"] == metrics("out")["accuracy"]
    assert [point.step for point in client.get_metric_history(run.info.run_id, "validation_loss")] == [1, 2, 3]
    assert sha256(Path("rows.csv")) in run.data.tags.values()
    assert run.data.tags["mlflow.source.git.commit"] == shell("rev-parse", "HEAD", program=["git"]).out.strip()
    assert {"report.html", "config.yaml"} < {artifact.path for artifact in client.list_artifacts(run.info.run_id)}
    assert len(textcnn.load(Path(client.download_artifacts(run.info.run_id, "model"), "data")).classes_) == 2


def test_the_store_is_in_the_working_folder_whatever_its_name(cli, tmp_path, monkeypatch):
    (folder := tmp_path / "a%20b [1] #数据").mkdir()
    monkeypatch.chdir(folder)
    assert "MLflow failed" not in cli("train", *SMALL).err
    assert (folder / "mlflow.db").stat().st_size
    assert list(folder.rglob("MLmodel"))
    assert list(tmp_path.iterdir()) == [folder]


def test_folds_are_child_runs(cli):
    cli("train", "protocol=cv", "protocol.folds=2", *SMALL)
    parent, *folds = runs()[1]
    assert [(run.info.run_name, run.info.status) for run in folds] == [("fold-1", "FINISHED"), ("fold-2", "FINISHED")]
    assert {run.data.tags["mlflow.parentRunId"] for run in folds} == {parent.info.run_id}
    assert parent.data.metrics["accuracy"] == pytest.approx(sum(run.data.metrics["accuracy"] for run in folds) / 2)


def test_a_sweep_names_its_runs_and_outlives_a_failed_one(cli):
    cli("train", "-m", "optimizer=sgd", "optimizer.lr=1e30,0.1", "trainer.max_epochs=1", "output=sweep", ok=False)
    assert [(run.info.run_name, run.info.status) for run in runs()[1]] == [
        ("optimizer.lr=1e+30 sample optimizer=sgd trainer.max_epochs=1", "FAILED"),
        ("optimizer.lr=0.1 sample optimizer=sgd trainer.max_epochs=1", "FINISHED"),
    ]
    assert len(list(Path("sweep").iterdir())) == 1


def test_an_unreachable_server_is_noticed_before_training(cli, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@127.0.0.1:{free_port()}")
    error = cli("train", *SMALL, ok=False).err
    assert "tracking=none" in error
    assert "epoch " not in error
    assert "secret" not in error


@pytest.mark.skipif(os.name != "posix", reason="needs SIGTERM")
def test_the_ui_and_a_server(cli, tmp_path, monkeypatch):
    write_table("rows.csv", [(f"a private sentence, number {n}", "ab"[n % 3 % 2]) for n in range(60)])
    job = ("train", tmp_path / "rows.csv", *SMALL)
    cli(*job)
    ui = start("ui", "--port", "0")
    try:
        address = ui.stdout.readline().strip()
        server = address.partition("/#")[0]
        assert address == f"{server}/#/experiments/1/runs?workflowType=machine_learning"
        assert server.startswith("http://127.0.0.1:")
        assert b"MLflow" in urllib.request.urlopen(server).read()

        monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
        for send_texts in (False, True):
            cli(*job, "tracking.experiment=remote", f"tracking.send_texts={send_texts}")
            client, [*_, run] = runs(server)
            folder = Path(client.download_artifacts(run.info.run_id, ""))
            sent = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file()) + str(run).encode()
            assert b"Confusion matrix" in sent
            assert (b"private sentence" in sent) == send_texts

        def stop_server_first(*arguments, run=evaluate.run):
            ui.terminate()
            ui.communicate(timeout=60)
            return run(*arguments)

        monkeypatch.setattr(evaluate, "run", stop_server_first)
        assert "MLflow failed" in cli(*job, "output=kept").err
        assert len(textcnn.load("kept").classes_) == 2
    finally:
        ui.terminate()


def test_without_timings_a_rerun_writes_the_same_bytes(cli):
    settings, written = compose_settings(list(QUICK)), []
    for work in (Path("first"), Path("second")):
        for stage in (download, preprocess, augment):
            stage.run(settings, work)
        train.run(settings, work, Run(work.name, failures=["no store"]))
        evaluate.run(settings, work, "name", with_timings=False)
        files = [path for folder in ("train", "evaluate") for path in (work / folder).rglob("*") if path.is_file()]
        written.append({path.relative_to(work).as_posix(): path.read_bytes() for path in files})
    assert written[0] == written[1]
    scores = json.loads(written[0]["evaluate/scores.json"])
    assert scores == pytest.approx({key: metrics("first/evaluate")[key] for key in ("accuracy", "macro_f1")}, abs=1e-4)
