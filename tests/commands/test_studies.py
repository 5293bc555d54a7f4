"""Replications, sweeps, the report, and docs/extending.md."""

import hashlib
import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import textcnn
from textcnn.runtime.folder import read_model

from helpers import QUICK, ROOT, SMALL, keyword_rows, metrics, read_table, runs, shell, write_table


@pytest.mark.parametrize(("protocol", "folds"), [("protocol=holdout", 1), ("protocol=cv protocol.folds=2", 2)])
def test_replications_keep_the_folds_and_change_the_seed(cli, protocol, folds):
    cli("train", *protocol.split(), "output=once", *QUICK)
    cli("train", *protocol.split(), "protocol.repeats=3", "output=out", *QUICK)
    once, thrice = (json.loads(Path(run, "fits.json").read_bytes()) for run in ("once", "out"))
    assert (thrice["splits"], thrice["accuracy"][:1]) == (once["splits"], once["accuracy"])
    means = np.mean(thrice["accuracy"], 1)
    assert means.std() > 0
    expected = {"count": 3, "mean": means.mean(), "std": means.std(ddof=1), "min": means.min(), "max": means.max()}
    assert metrics("out")["replications"] == pytest.approx(expected)
    assert (metrics("out")["fits"], len(read_table("out/predictions.csv"))) == (
        3 * folds,
        len(read_table("once/predictions.csv")),
    )


@pytest.mark.parametrize("factor", ["pooling=k_max", "pooling=local_max", "pooling=average", "input_dropout=0.2"])
def test_each_factor_trains_and_predicts_whatever_the_batch(cli, factor):
    cli(
        "train",
        write_table("rows.csv", keyword_rows({"a": 60, "b": 60})),
        f"model.{factor}",
        "output=out",
        *QUICK,
        "trainer.batch_size=4",
    )
    model, texts = textcnn.load("out"), ["", "keya w1", "w2 keyb " * 200]
    assert metrics("out")["accuracy"] > 0.9
    np.testing.assert_allclose(
        model.predict_proba(texts), [model.predict_proba([text])[0] for text in texts], atol=1e-5
    )


def test_two_tables_concatenated_on_fewer_rows(cli):
    Path("a.txt").write_text("keya 1 -1\nkeyb -1 1\n", "utf-8")
    Path("b.txt").write_text("keya 9\nkeyb -9\n", "utf-8")
    second = "vectors@vectors.second=file", "vectors.second.path=b.txt", "protocol.train_rows=20"
    cli(
        "train",
        write_table("rows.csv", keyword_rows({"a": 30, "b": 30})),
        "embedding=static",
        "vectors.path=a.txt",
        *second,
        "output=out",
        *QUICK,
    )
    model = read_model(Path("out"))
    assert model.weights["embedding"][1 + model.words.index("keya")].tolist() == pytest.approx([0.144, -0.144, 0.144])
    assert metrics("out")["rows"]["train"] == 20


def test_a_sweep_redoes_only_what_failed_or_changed(cli):
    write_table("a.csv", keyword_rows({"a": 20, "b": 20}))
    write_table("b.csv", keyword_rows({"a": 20, "b": 20}))
    write_table("c.csv", keyword_rows({"a": 20}))
    sweep = "train", "-m", "dataset=file", "dataset.path=c.csv,a.csv,b.csv", *SMALL
    cli(*sweep, ok=False)
    for name in "bc":
        write_table(f"{name}.csv", keyword_rows({"a": 30, "b": 20}))
    assert len(cli(*sweep).out.splitlines()) == 3
    assert [run.info.run_name[0] for run in runs()[1]] == list("cabcb")
    assert not list(Path("outputs").glob(".*"))


@pytest.mark.parametrize("launcher", ["joblib hydra.launcher.n_jobs=2", "submitit_local"])
@pytest.mark.slow
def test_launchers(tmp_path, launcher):
    shell("train", "-m", *f"hydra/launcher={launcher}".split(), "seed=1,2", "output=out", *QUICK, cwd=tmp_path)
    assert [metrics(run)["epochs"] for run in (tmp_path / "out").iterdir()] == [3, 3]


def test_report(cli):
    job = (
        "train",
        "-m",
        "protocol=cv",
        "protocol.folds=4",
        "protocol.final_fit=false",
        "tracking.log_model=false",
        *SMALL,
    )
    cli(*job, "optimizer.lr=0.01,0.0101,1e-7")
    cli(*job, "protocol.seed=5")
    assert "within noise" in cli("report", "textcnn", "-o", "report").out
    rows = read_table("report/results.csv")
    assert [(row["variant"], row["verdict"], row["fits"]) for row in rows] == [
        ("optimizer.lr=0.01", "", "4"),
        ("optimizer.lr=0.0101", "within noise", "4"),
        ("optimizer.lr=1e-07", "worse", "4"),
        ("baseline", "", "4"),
    ]
    assert float(rows[0]["mean"]) == pytest.approx(runs()[1][0].data.metrics["accuracy"], abs=1e-5)
    assert rows[3]["splits"].endswith(" protocol.seed=5")
    assert "textcnn" in cli("report", "typo", ok=False).err


def test_the_page_on_extending(tmp_path):
    page = (ROOT / "docs/extending.md").read_text("utf-8")
    for folder in ("conf", "src"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    rows = "".join(f"{label} {text}\n" for text, label in keyword_rows({"0": 30, "1": 30})).encode()
    (tmp_path / "mirror/tickets").mkdir(parents=True)
    (tmp_path / "mirror/tickets/all.txt").write_bytes(rows)
    for name, code in re.findall(r"```\w+\n# (\S+\.(?:py|yaml))\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(code.replace("DIGEST", hashlib.sha256(rows).hexdigest()), "utf-8")
    env = {"PYTHONPATH": f"src{';' if sys.platform == 'win32' else ':'}.", "TEXTCNN_MIRROR": "mirror"}
    commands = re.findall(r"^(?:PYTHONPATH=\. )?textcnn (train .*)$", page, re.MULTILINE)
    shell(
        *{word: None for command in commands for word in command.split()}, "output=out", *QUICK, cwd=tmp_path, env=env
    )
    model = read_model(tmp_path / "out")
    assert (model.classes, model.weights["output.weight"].shape) == (["routine", "urgent"], (2, 2 * 48))
