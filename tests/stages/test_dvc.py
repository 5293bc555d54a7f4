"""The real DVC, in a copy of the project."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from helpers import QUICK, ROOT, keyword_rows, metrics, runs, shell, weights, write_table

FIVE = ["download", "preprocess", "augment", "train", "evaluate"]
RESULTS = Path("outputs/dvc/evaluate")
AUTHOR = {f"GIT_{role}_{key}": "test" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}


def git(*arguments):
    return shell(*arguments, program=["git"], env=AUTHOR).out


def dvc(*arguments):
    return shell(*arguments, program=["dvc"], env=AUTHOR | {"DVC_SITE_CACHE_DIR": str(Path("../site").resolve())}).out


def reruns():
    return [stage for stage in re.findall(r"Running stage '(\w+)'", dvc("repro")) if stage in FIVE]


def edit(path, old, new):
    text = Path(path).read_text("utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new), "utf-8")


@pytest.fixture
def project(cli, tmp_path, monkeypatch):
    for name in shell("ls-files", "-co", "--exclude-standard", program=["git"], cwd=ROOT).out.splitlines():
        if (ROOT / name).exists():
            (tmp_path / "project" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, tmp_path / "project" / name)
    monkeypatch.chdir(tmp_path / "project")
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "start")


@pytest.mark.slow
def test_repro_then_an_experiment(project, cli):
    assert reruns() == FIVE
    assert git("status", "--porcelain").split()[1::2] in ([], ["dvc.lock"])
    assert reruns() == []
    cli("train", "output=../direct", "tracking=none")
    assert weights("../direct") == weights(RESULTS)

    git("add", ".")
    git("commit", "-qm", "baseline", "--allow-empty")
    dvc("exp", "run", "-S", "trainer=ddp", "-S", "trainer.max_epochs=2", "-S", "trainer.accelerator=cpu")
    assert (metrics(RESULTS)["epochs"], metrics(RESULTS)["world_size"]) == (2, 2)
    first, second = runs()[1]
    assert (first.info.run_name, first.info.status, second.info.status) == ("sample", "FINISHED", "FINISHED")
    assert "trainer.max_epochs=2" in second.info.run_name
    assert (second.data.params["trainer.max_epochs"], second.data.metrics["epochs"]) == ("2", 2)
    assert json.loads(dvc("metrics", "diff", "--json"))[str(RESULTS / "metrics.json")]["epochs"]["new"] == 2
    dvc("plots", "show")
    assert all(word in Path("dvc_plots/index.html").read_text("utf-8") for word in ("validation_loss", "billing"))


def test_an_edit_reruns_exactly_the_stages_affected(project):
    write_table("数据 (1).csv", keyword_rows({"a": 20, "b": 20}))
    edit("conf/config.yaml", "dataset: sample", "dataset: file")
    edit("conf/config.yaml", "tracking: mlflow", "tracking: none")
    edit("conf/dataset/file.yaml", "\npath: null", "\npath: 数据 (1).csv")
    assert reruns() == FIVE

    edit("conf/schedule/default.yaml", "max_epochs: 25", "max_epochs: 2")
    assert reruns() == ["train", "evaluate"]
    assert (
        yaml.safe_load((RESULTS / "config.yaml").read_bytes())["trainer"]["max_epochs"]
        == metrics(RESULTS)["epochs"]
        == 2
    )
    edit("src/textcnn/evaluation/report.py", "import logging", "import logging  # edited")
    assert reruns() == ["evaluate"]
    write_table("数据 (1).csv", keyword_rows({"a": 30, "b": 20}))
    assert reruns() == FIVE
    assert metrics(RESULTS)["rows"]["test"] == 10


def test_each_stage_depends_on_the_code_that_it_runs(cli):
    """A module whose functions a stage calls must be among its `deps`, or an edit would go unnoticed."""
    from textcnn.config.compose import compose_settings
    from textcnn.runs.tracking import Run
    from textcnn.stages import augment, download, evaluate, preprocess, train

    stages = yaml.safe_load((ROOT / "dvc.yaml").read_bytes())["stages"]
    # These decide no result.
    plumbing = {"files.py", "stopping.py", "runs/tracking.py"}
    settings, package = compose_settings(list(QUICK)), ROOT / "src/textcnn"
    for name, stage, rest in zip(
        FIVE, (download, preprocess, augment, train, evaluate), ((), (), (), (Run(),), ("run",)), strict=True
    ):
        called = set()
        sys.setprofile(
            lambda frame, *_, called=called: frame.f_code.co_flags & 1 and called.add(frame.f_code.co_filename)
        )
        try:
            stage.run(settings, Path("work"), *rest)
        finally:
            sys.setprofile(None)
        own = {Path(file) for file in called if Path(file).is_relative_to(package)}
        covered = [*(ROOT / dep for dep in stages[name]["deps"]), *(package / file for file in plumbing)]
        assert own
        assert not [file for file in own if not any(map(file.is_relative_to, covered))], name
