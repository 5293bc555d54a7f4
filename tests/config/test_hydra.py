"""`textcnn train` as someone who knows Hydra would use it."""

import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import hydra
import pytest
import yaml

from textcnn.config.compose import Loader, compose_settings
from textcnn.config.convert import flatten

from helpers import QUICK, ROOT, SMALL, keyword_rows, runs, shell, weights, write_table


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, "utf-8")


@pytest.fixture
def configs(cli):
    """The settings of each job."""
    return lambda *arguments: list(yaml.safe_load_all(cli("train", *arguments, "--config").out))


@pytest.fixture
def mine(cli):
    write("mine/model/wide.yaml", "defaults: [textcnn, _self_]\nmaps: 7\n")
    write("mine/paper.yaml", "defaults: [config, {override experiment: kim2014}, _self_]\nsize: 5\nseed: ${size}\n")


def test_help_lists_each_groups_options_without_a_library(mine):
    printed = shell("-X", "importtime", "-m", "textcnn", "train", "--help", "-cd", "mine", program=[sys.executable])
    listed = printed.out.partition("config groups")[2]
    assert all(option.stem in listed for option in (*ROOT.glob("conf/*/*.yaml"), Path("wide")))
    assert not [name for name in ("numpy", "torch", "hydra") if name in printed.err]


def test_hydras_flags_show_the_config_and_run_nothing(cli, tmp_path):
    job = yaml.safe_load(cli("train", "--cfg", "job", "rows.csv", "seed=3").out)
    assert (job["dataset"]["path"], job["protocol"]["seed"], job["model"]["ngrams"]) == ("rows.csv", "${seed}", True)
    assert cli("train", "seed=3", "-c", "job", "--resolve", "-p", "protocol.seed").out == "3\n"
    assert "model/recommended" in cli("train", "rows.csv", "--info", "defaults").out
    assert "not found" in cli("train", "--cfg", "job", "-p", "nothing", ok=False).err
    assert "joblib" in cli("train", "--hydra-help").out
    assert not list(tmp_path.iterdir())


def test_a_users_files_are_found(cli, configs, mine):
    for where in (["--config-dir", "mine"], ["--config-path", "mine"], ["hydra.searchpath=[mine]"]):
        assert configs(*where, "model=wide")[0]["model"]["maps"] == 7
    assert compose_settings(["model=wide"], config_dir="mine").model.maps == 7
    assert "wide" in cli("train", "-cd", "mine", "model=wid", ok=False).err
    write_table("rows.csv", keyword_rows({"a": 5, "b": 5}))
    assert json.loads(cli("inspect", "rows.csv", "-cd", "mine", "model=wide", "--json").out)["rows"] == 10

    [paper] = configs("-cd", "mine", "--config-name", "paper", "rows.csv")
    assert (paper["seed"], paper["optimizer"]["name"]) == (5, "adadelta"), "FILE leaves the config's own recipe"


def test_only_a_textcnn_projects_conf_is_searched_first(configs):
    write("conf/config.yaml", "another: program")
    write("conf/optimizer/sgd.yaml", "name: sgd\nlr: 0.5")
    assert configs("optimizer=sgd")[0]["optimizer"]["lr"] == 0.01
    Path("conf/config.yaml").unlink()
    shutil.copy(ROOT / "conf/.textcnn", "conf")
    assert configs("optimizer=sgd")[0]["optimizer"]["lr"] == 0.5


def test_keys_are_added_and_deleted(configs):
    [config] = configs("rows.csv", "+note=first", "+width=9", "model.maps=${width}", "~model.dropout", "~tracking")
    assert (config["model"]["maps"], config["model"]["dropout"]) == (9, 0.5)
    assert config["tracking"]["name"] == "none"
    assert configs("rows.csv", "~experiment") == configs("rows.csv", "experiment=none")


@pytest.mark.parametrize("prefix", ["", "+", "++"])
def test_any_trainer_key_composes_with_or_without_a_plus(prefix):
    trainer = Loader().compose([f"{prefix}trainer.max_steps=5", f"{prefix}trainer.max_epochs=2"]).trainer
    assert (trainer.max_steps, trainer.max_epochs) == (5, 2)


def test_each_job_of_a_sweep_gets_the_recipe_that_its_model_would_get_alone(cli, configs, monkeypatch):
    alone = [configs("rows.csv", f"model={model}")[0] for model in ("recommended", "char_cnn_small")]
    assert [config["trainer"]["refit"] for config in alone] == [True, False]
    sweep = "-m", "rows.csv", "model=recommended,char_cnn_small"
    assert configs(*sweep) == alone
    write("mine/model/letters.yaml", "defaults: [char_cnn_small]")
    assert configs("rows.csv", "-cd", "mine", "model=letters") == alone[1:]

    started = []
    monkeypatch.setattr("textcnn.stages.pipeline.run_pipeline", lambda settings, *_: started.append(settings))
    cli("train", *sweep)
    assert [settings.trainer.refit for settings in started] == [True, False]


def test_a_sweep_takes_keys_that_no_file_lists(cli, monkeypatch):
    write("mine/optimizer/adamw.yaml", "_target_: torch.optim.AdamW")
    grid = "hydra: {sweeper: {params: {trainer.max_steps: '1,2', trainer.batch_size: '20,40'}}}"
    write("mine/experiment/grid.yaml", f"# @package _global_\n{grid}")
    started = []
    monkeypatch.setattr("textcnn.stages.pipeline.run_pipeline", lambda settings, *_: started.append(settings))
    overrides = "experiment=grid", "optimizer=adamw", "optimizer.weight_decay=0.5", "trainer.batch_size=9"
    cli("train", "-cd", "mine", *overrides, "-m", "trainer.class_weights=none,{好:2}")
    assert [(job.trainer.arguments["max_steps"], job.trainer.class_weights) for job in started] == [
        (steps, weights) for steps in (1, 2) for weights in ("none", {"好": 2})
    ]
    assert {(job.trainer.batch_size, job.optimizer.plugin["weight_decay"]) for job in started} == {(9, 0.5)}


def test_a_sweep_in_a_config_file_names_and_tags_its_runs(cli):
    write(
        "mine/experiment/grid.yaml",
        "# @package _global_\nhydra: {mode: MULTIRUN, sweeper: {params: {trainer.batch_size: '20,40'}}}",
    )
    command = "train", "-cd", "mine", *SMALL[1:], "experiment=grid", "tracking.log_model=false", "hydra.sweep.dir=grid"
    printed = cli(*command)
    assert [Path(line) for line in printed.out.splitlines()] == [Path(f"grid/{job}").resolve() for job in (0, 1)]
    assert "textcnn report textcnn" in printed.err
    for run, size in zip(runs()[1], (20, 40), strict=True):
        assert run.info.run_name.startswith(f"trainer.batch_size={size} sample")
        assert run.data.tags["textcnn.varied"] == "trainer.batch_size"
        assert run.data.tags["textcnn.command"] == " ".join(["textcnn", *command])


def test_a_finished_run_runs_again(cli, configs):
    write_table("${rows}.csv", keyword_rows({"a": 30, "b": 30}))
    first = "${rows}.csv", *QUICK, "seed=4", "tokenizer.language=en"
    summary = cli("train", *first, "output=first").err
    assert summary.splitlines()[-1].startswith("Next:   textcnn predict first/model")

    again = cli("train", "--from", "first")
    assert "are the same" in again.err
    assert again.out.startswith("outputs")
    assert weights(again.out.strip()) == weights("first")
    for change in ("seed=5", "trainer=ddp", "protocol=cv", "model.dropout=0.1"):
        assert configs("--from", "first", change, "trainer.accelerator=cpu") == configs(*first, change)
    assert configs("--from", "first", "experiment=kim2014")[0]["optimizer"]["lr"] == 1

    record = json.loads(Path("first/provenance.json").read_bytes())
    assert record["command"].startswith("textcnn train '${rows}.csv' experiment=none")
    record["versions"]["torch"], record["threads"] = "1.0", 99
    write("first/provenance.json", json.dumps(record))
    write_table("${rows}.csv", keyword_rows({"a": 30, "b": 20}))
    notice = cli("train", "--from", "first").err
    assert all(line in notice for line in ("torch: 1.0 then", "threads: 99 then", "dataset.path has changed"))


def test_a_run_of_the_first_release_runs_again(cli):
    """It has no provenance.json, and its config lacks the later groups and keys."""
    write("old/config.yaml", Path(__file__).with_name("config-0.1.0.yaml").read_text("utf-8"))
    assert "has no record" in cli("train", "--from", "old", "output=new").err
    old, new = (flatten(yaml.safe_load(Path(run, "config.yaml").read_bytes())) for run in ("old", "new"))
    assert {key for key, value in old.items() if new[key] != value} == {"output"}
    assert new["tokenizer.version"] == 2


def test_python_callers_compose_in_threads_and_inside_another_hydra_program(tmp_path):
    write(tmp_path / "config.yaml", "theirs: 1")
    with hydra.initialize_config_dir(str(tmp_path), version_base="1.2"), ThreadPoolExecutor(3) as threads:
        composed = list(threads.map(compose_settings, [[f"seed={seed}"] for seed in range(3)]))
        assert hydra.compose("config") == {"theirs": 1}
        assert str(hydra.version.getbase()) == "1.2"
    with hydra.initialize(version_base=None), pytest.raises(hydra.errors.MissingConfigException):
        hydra.compose("config")
    assert [replace(settings, seed=0, protocol=composed[0].protocol) for settings in composed] == [composed[0]] * 3
    assert [settings.seed for settings in composed] == [0, 1, 2]
