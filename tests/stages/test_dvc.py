"""The real DVC, in a repository that `textcnn init` set up and in a copy of this one."""

import json
import logging
import os
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import dvc.cli
import numpy as np
import pytest
import yaml

from textcnn.config.compose import compose_settings
from textcnn.runs import params
from textcnn.runs.identity import fingerprint

from encoders import write_bert
from helpers import QUICK, ROOT, keyword_rows, metrics, runs, shell, weights, write_table

STAGES = ["download", "preprocess", "augment", "encode", "train", "evaluate"]
RESULTS = Path("outputs/dvc/evaluate")
QUIET_STATUS = ["fingerprint:", "always", "changed"]

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:dvc")


def git(*arguments):
    return shell(*arguments, program=["git"]).out


def commit():
    git("add", ".")
    git("commit", "--quiet", "--allow-empty", "--message", "work")


def edit(path, old, new):
    text = Path(path).read_text("utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new), "utf-8")


def stages_run(printed):
    return [stage for stage in re.findall(r"Running stage '(\w+)'", printed) if stage in STAGES]


@pytest.fixture
def repository(cli, tmp_path, monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.org")
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "site"))
    monkeypatch.setenv("DVC_NO_ANALYTICS", "1")
    git("init", "--quiet", "project")
    monkeypatch.chdir("project")


@pytest.fixture
def run_dvc(repository, monkeypatch, capsys):
    """Runs `dvc ...` and its stages in this process: importing the libraries for each stage would take minutes."""

    def run_stage(executable, command, env, **_):
        _, _, module, *arguments = shlex.split(command)
        with monkeypatch.context() as stage:
            stage.setattr(sys, "argv", [module, *arguments])
            for name in env.keys() - os.environ.keys():
                stage.setenv(name, env[name])
            runpy.run_module(module, run_name="__main__")

    def run(*arguments):
        capsys.readouterr()
        dvc.logger.setup(log_colors=False)
        try:
            status = dvc.cli.main(list(arguments))
        finally:  # The handlers keep the streams that they were made with.
            for name in ("dvc", "dvc_data", "dvc_objects"):
                logging.getLogger(name).handlers = []
        printed = "".join(capsys.readouterr())
        assert status == 0, printed
        assert not re.search("WARNING|ERROR|failed to load", printed), printed
        return printed

    monkeypatch.setattr("dvc.stage.run._run", run_stage)
    return run


def test_from_init_to_an_applied_experiment_and_a_fresh_clone(cli, run_dvc, monkeypatch):
    cli("init")
    edit("conf/schedule/default.yaml", "max_epochs: 25", "max_epochs: 2")
    edit("conf/config.yaml", "tfidf_baseline: true", "tfidf_baseline: false")
    edit("conf/tracking/mlflow.yaml", "log_model: true", "log_model: false")
    assert stages_run(run_dvc("repro")) == STAGES
    cli("train", "output=../direct", "tracking=none")
    assert weights("../direct") == weights(RESULTS), "the command line reads the same conf/ and gives the same model"
    run_dvc("remote", "add", "--default", "local", "../remote")
    commit()
    assert stages_run(run_dvc("repro", "--force")) == STAGES
    assert git("status", "--porcelain") == "", "an identical rerun changes nothing"

    assert stages_run(run_dvc("exp", "run", "--name", "fast", "-S", "optimizer.lr=0.004")) == ["train", "evaluate"]
    assert runs()[1][-1].info.run_name == "optimizer.lr=0.004 sample"
    assert runs()[1][-1].data.metrics["accuracy"] == (accuracy := metrics(RESULTS)["accuracy"])
    table = run_dvc("exp", "show", "--only-changed")
    assert all(column in table for column in ("accuracy", "optimizer.lr"))
    assert max(map(len, table.splitlines())) <= 120
    assert json.loads(run_dvc("metrics", "diff", "--json"))["scores.json"]["accuracy"]["new"] == round(accuracy, 4)
    run_dvc("plots", "show")
    assert all(word in Path("dvc_plots/index.html").read_text("utf-8") for word in ("validation_loss", "billing"))

    git("reset", "--hard", "--quiet")
    run_dvc("checkout")
    run_dvc("repro", "--force", "--single-item", "evaluate")
    assert len(runs()[1]) == 4, "the committed model's scores do not go to the experiment's run"
    run_dvc("exp", "apply", "fast")
    commit()
    run_dvc("push")
    git("clone", "--quiet", ".", "../clone")
    monkeypatch.chdir("../clone")
    assert run_dvc("metrics", "diff") == "", "it needs no cache"
    run_dvc("pull")
    run_dvc("checkout")
    assert run_dvc("status").split() == QUIET_STATUS
    assert weights(RESULTS) == weights("../project" / RESULTS)

    edit("conf/model/textcnn.yaml", "dropout: 0.5", "dropout: 0.4")
    edit("conf/config.yaml", "tracking: mlflow", "tracking: none")
    assert stages_run(run_dvc("repro")) == ["train", "evaluate"]
    config = yaml.safe_load((RESULTS / "config.yaml").read_bytes())
    assert (config["optimizer"]["lr"], config["model"]["dropout"]) == (0.004, 0.4)
    assert "lacks the committed optimizer.lr=0.004" in run_dvc("exp", "run", "configure")


def test_an_edit_of_a_named_file_reruns_the_stages_that_read_it(cli, run_dvc):
    cli("init")
    write_table("数据 (1).csv", keyword_rows({"a": 20, "b": 20}))
    Path("staged_plugin.py").write_text("from torch.optim import SGD", "utf-8")
    Path("conf/optimizer/mine.yaml").write_text("_target_: staged_plugin.SGD\nlr: 0.1", "utf-8")
    for old, new in [("dataset: sample", "dataset: file"), ("mlflow", "none"), ("optimizer: adam", "optimizer: mine")]:
        edit("conf/config.yaml", old, new)
    edit("conf/dataset/file.yaml", "\npath: null", "\npath: 数据 (1).csv")
    edit("conf/schedule/default.yaml", "max_epochs: 25", "max_epochs: 1")
    write_bert(Path("bert"), 0, 4)
    Path("pool.txt").write_text("keya w1\nkeyb w2", "utf-8")
    edit("conf/teacher/frozen.yaml", "path: null", "path: bert")
    edit("conf/config.yaml", "unlabelled: null", "unlabelled: pool.txt")
    assert stages_run(run_dvc("repro")) == STAGES

    edit("staged_plugin.py", "SGD", "SGD  # edited")
    assert stages_run(run_dvc("repro")) == ["train", "evaluate"]
    write_table("数据 (1).csv", keyword_rows({"a": 30, "b": 20}))
    assert stages_run(run_dvc("repro")) == STAGES
    assert metrics(RESULTS)["rows"]["test"] == 10
    shards = [len(np.load(shard)["keys"]) for shard in Path("outputs/dvc/shards").rglob("*.npz")]
    assert len(shards) == 2
    assert sum(shards) <= 72, "the texts that both files have are encoded once"


def test_a_second_table_is_an_input_of_training_even_where_the_first_depends_on_the_script(cli):
    table = write_table("second.txt", [])
    settings = compose_settings(["experiment=recommended", "vectors.second.path=second.txt"])
    assert settings.vectors.for_chinese
    groups = yaml.safe_load((ROOT / "dvc.yaml").read_bytes())["stages"]["train"]["params"]
    before = fingerprint(settings, groups)
    table.write_text("keya 1", "utf-8")
    assert fingerprint(settings, groups) != before


def test_a_users_own_stage_runs_twice(run_dvc):
    run_dvc("init")
    command = shlex.join(["python", "-m", "textcnn", "train", "rows.csv", "output=out", *QUICK])
    stage = {"cmd": command, "deps": ["rows.csv"], "outs": ["out/model", "out/predictions.csv"]}
    stage["metrics"] = [{"out/metrics.json": {"cache": False}}]
    Path("dvc.yaml").write_text(yaml.safe_dump({"stages": {"train": stage}}), "utf-8")
    for rows in (20, 30):
        write_table("rows.csv", keyword_rows({"a": rows, "b": 20}))
        run_dvc("repro")
    assert metrics("out")["rows"]["test"] == 10
    assert git("check-ignore", "out/model") == "out/model\n"


def test_init_overwrites_nothing(cli, repository):
    Path(".gitignore").write_text("secret", "utf-8")
    Path("params.yaml").write_text("mine: 1", "utf-8")
    assert "params.yaml" in cli("init", ok=False).err
    assert sorted(path.name for path in Path().iterdir()) == [".git", ".gitignore", "params.yaml"]
    assert "cd classifier && dvc repro" in cli("init", "classifier").err

    Path("params.yaml").unlink()
    cli("init")
    assert Path(".gitignore").read_text("utf-8").startswith("secret\n/outputs/\n")
    edit("conf/config.yaml", "seed: 0", "seed: 7")
    edit("dvc.yaml", "One experiment", "My experiment")
    commit()
    Path("conf/optimizer/sgd.yaml").unlink()
    cli("init")
    assert git("status", "--porcelain") == ""


def test_init_takes_a_new_versions_defaults_where_the_user_has_edited_nothing(cli, repository, tmp_path, monkeypatch):
    cli("init")
    edit("conf/optimizer/adam.yaml", "name: adam", "name: adam # mine")
    assert "another version" not in cli("train", "--config").err
    upgraded = tmp_path / "upgraded"
    shutil.copytree(ROOT / "conf", upgraded / "conf")
    shutil.copy(ROOT / "dvc.yaml", upgraded)
    edit(upgraded / "conf/config.yaml", "seed: 0", "seed: 7")
    edit(upgraded / "conf/optimizer/adam.yaml", "name: adam", "name: adam # theirs")
    monkeypatch.setattr("textcnn.config.folders.PACKAGE", upgraded)
    before = cli("train", "--config")
    assert "another version" in before.err
    assert "seed: 7" not in before.out

    assert "Kept your conf/optimizer/adam.yaml" in cli("init").err
    assert "# mine" in Path("conf/optimizer/adam.yaml").read_text("utf-8")
    after = cli("train", "--config")
    assert "another version" not in after.err
    assert "seed: 7" in after.out


ADAM, SGD = {"name": "adam", "lr": 1, "eps": 1}, {"name": "sgd", "lr": 2, "momentum": 1}


@pytest.mark.parametrize(
    ("experiment", "edited", "expected", "notice"),
    [
        (ADAM | {"lr": 5}, ADAM | {"eps": 7}, ADAM | {"lr": 5, "eps": 7}, "Keeping these values of an experiment"),
        (
            ADAM | {"lr": 5},
            ADAM | {"lr": 7},
            ADAM | {"lr": 7},
            "replaces these values of an experiment: optimizer.lr=5",
        ),
        (ADAM | {"eps": 5}, SGD, SGD, "replaces these values of an experiment: optimizer.eps=5"),
        (SGD, ADAM | {"lr": 7}, SGD, "optimizer=sgd"),
        (SGD | {"lr": 5}, SGD, SGD | {"lr": 5}, "optimizer.lr=5"),
    ],
)
def test_an_edit_of_conf_meets_an_applied_experiment(cli, caplog, experiment, edited, expected, notice):
    Path("conf").mkdir()
    for file, optimizer in [("params.base.yaml", ADAM), ("params.yaml", experiment), ("conf/config.yaml", edited)]:
        Path(file).write_text(yaml.safe_dump({"optimizer": optimizer}), "utf-8")
    caplog.set_level(logging.INFO, "textcnn")
    params.update()
    assert yaml.safe_load(Path("params.yaml").read_bytes()) == {"optimizer": expected}
    assert notice in caplog.text


@pytest.fixture
def checkout(repository):
    for name in shell("ls-files", "-co", "--exclude-standard", program=["git"], cwd=ROOT).out.splitlines():
        if (ROOT / name).exists():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, name)
    commit()


def test_the_studies_stay_out_of_this_repositorys_pipeline(checkout, run_dvc):
    assert run_dvc("stage", "list", "--all", "--name-only").split() == ["configure", "fingerprint", *STAGES]


@pytest.mark.slow
def test_this_repository_with_each_stage_in_a_process_of_its_own(checkout):
    def run_dvc(*arguments):
        return shell(*arguments, program=["dvc"]).out

    assert stages_run(run_dvc("repro")) == STAGES
    assert run_dvc("status").split() == QUIET_STATUS
    edit("src/textcnn/evaluation/report.py", "import logging", "import logging  # edited")
    assert stages_run(run_dvc("repro")) == ["evaluate"]
    commit()
    run_dvc("exp", "run", "-S", "trainer=ddp", "-S", "trainer.max_epochs=2", "-S", "trainer.accelerator=cpu")
    assert (metrics(RESULTS)["epochs"], metrics(RESULTS)["world_size"]) == (2, 2)


def test_each_stage_depends_on_the_code_that_it_runs(cli):
    """A module whose functions a stage calls must be among its `deps`, or an edit would go unnoticed."""
    from textcnn.stages import augment, download, encode, evaluate, preprocess, train
    from textcnn.tracking.run import Run

    stages = yaml.safe_load((ROOT / "dvc.yaml").read_bytes())["stages"]
    # These decide no result.
    plumbing = {"console.py", "stopping.py", "tracking/run.py"}
    write_bert(Path("bert"), 0, 4)
    Path("pool.txt").write_text("keya\nkeyb", "utf-8")
    taught = "dataset.unlabelled=pool.txt", "teacher.path=bert", "trainer.max_epochs=1"
    settings, package = compose_settings([*QUICK, *taught]), ROOT / "src/textcnn"
    further = {"train": [Run()], "evaluate": ["run"]}
    for name, stage in zip(STAGES, (download, preprocess, augment, encode, train, evaluate), strict=True):
        called = set()
        sys.setprofile(
            lambda frame, *_, called=called: frame.f_code.co_flags & 1 and called.add(frame.f_code.co_filename)
        )
        try:
            result = stage.run(settings, Path("work"), *further.get(name, ()))
            settings = result if stage is preprocess else settings
        finally:
            sys.setprofile(None)
        own = {Path(file) for file in called if Path(file).is_relative_to(package)}
        covered = [*(ROOT / dep for dep in stages[name]["deps"]), *(package / file for file in plumbing)]
        assert own
        assert not [file for file in own if not any(map(file.is_relative_to, covered))], name


def test_init_leaves_a_project_whole_if_an_edited_recipe_lacks_new_keys(cli, repository, tmp_path, monkeypatch):
    cli("init")
    edit("conf/experiment/recommended.yaml", "min_texts: 2", "min_texts: 3")
    commit()
    shutil.copytree(ROOT / "conf", tmp_path / "upgraded/conf")
    shutil.copy(ROOT / "dvc.yaml", tmp_path / "upgraded")
    edit(tmp_path / "upgraded/conf/config.yaml", "seed: 0", "seed: 7")
    edit(tmp_path / "upgraded/conf/experiment/recommended.yaml", "min_texts: 2", "min_texts: 2\n  depth: 9")
    monkeypatch.setattr("textcnn.config.folders.PACKAGE", tmp_path / "upgraded")
    assert "recommended.yaml lacks embedding.depth" in cli("init", ok=False).err
    assert git("status", "--porcelain") == ""

    edit("conf/experiment/recommended.yaml", "min_texts: 3", "min_texts: 3\n  depth: 9")
    edit("conf/config.yaml", "output_subdir: null\n", "\n")
    assert "Kept your conf/config.yaml" in cli("init").err


def test_an_older_copy_of_an_option_takes_its_new_keys(cli, repository):
    cli("init")
    file = Path("conf/dataset/file.yaml")
    file.write_text(
        "".join(line for line in file.read_text("utf-8").splitlines(True) if not line.startswith("weight:")), "utf-8"
    )
    Path("rows.csv").write_text("text,label,w\n", "utf-8")
    assert "weight: w" in cli("train", "rows.csv", "dataset.weight=w", "--config").out
