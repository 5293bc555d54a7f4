import signal
from pathlib import Path

import pytest
import yaml

from helpers import SMALL, keyword_rows, metrics, runs, start, wait_for, write_table

ROWS = keyword_rows({"a": 60, "b": 60})
JOB = ("tune", "rows.csv", "output=out", *(key for key in SMALL if "optimizer.lr" not in key))


def trials():
    return [run for run in runs()[1] if run.data.tags.get("fit", "").startswith("trial")]


def test_it_ends_with_the_best_trials_config_and_scores_the_test_rows_once(cli):
    write_table("rows.csv", ROWS)
    assert cli(*JOB, "tune.trials=7", "trainer.max_epochs=5").out.strip() == "out"
    assert len(trials()) == 7
    assert len({run.data.params["optimizer.lr"] for run in trials()}) == 7
    assert {run.data.params["model.maps"] for run in trials()} == {"16"}, "what the user set stays"
    assert {run.data.tags["pruned"] for run in trials()} == {"true", "false"}
    best = min(trials(), key=lambda run: run.data.metrics.get("tune.log_loss", 99))
    assert best.info.run_name != "trial-1"
    config = yaml.safe_load(Path("out/config.yaml").read_bytes())
    assert str(config["optimizer"]["lr"]) == best.data.params["optimizer.lr"]
    assert [run.data.metrics["accuracy"] for run in runs()[1] if "accuracy" in run.data.metrics] == [
        metrics("out")["accuracy"]
    ]
    assert sorted(path.name for path in Path().glob(".*")) == []


def test_test_rows_have_no_say(cli):
    write_table("rows.csv", ROWS)
    Path("mine/model").mkdir(parents=True)
    Path("mine/model/narrow.yaml").write_text("defaults: [textcnn, _self_]\nwidths: [1]", "utf-8")
    for labels in ("ab", "ba"):
        write_table("test.csv", [(f"keya {labels}", labels[0]), (f"keyb {labels}", labels[1])])
        cli(*JOB, "dataset.test_path=test.csv", "tune.trials=2", "--config-dir", "mine", "model=narrow")
    losses = [run.data.metrics["tune.log_loss"] for run in trials()]
    assert losses[:2] == losses[2:]


@pytest.mark.slow
def test_a_stopped_search_goes_on(cli):
    write_table("rows.csv", ROWS)
    process = start(*JOB, "tune.minutes=30")
    journals = lambda: b"".join(path.read_bytes() for path in Path().glob(".textcnn-*/work/search/trials.log"))  # noqa: E731
    wait_for(lambda: journals().count(b'"seconds"') >= 3, process)
    process.send_signal(signal.SIGTERM)
    process.communicate()
    before = len(trials())
    assert "Resuming after trial" in cli(*JOB, "tune.minutes=0.0001").err
    assert len(trials()) == before, "its time is spent"
    assert Path("out/model").is_dir()


@pytest.mark.parametrize(
    ("override", "advice"),
    [("protocol=cv", "protocol=holdout"), ("protocol.validation=0", "above 0"), ("tune.minutes=0", "than 0")],
)
def test_what_cannot_be_tuned_is_refused(cli, override, advice):
    assert advice in cli("tune", override, "tracking=none", ok=False).err
