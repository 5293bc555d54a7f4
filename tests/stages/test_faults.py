import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

import textcnn

from helpers import QUICK, SMALL, keyword_rows, metrics, runs, shell, start, wait_for, weights, write_table

needs_unix = pytest.mark.skipif(os.name != "posix", reason="needs Unix signals and limits")
LONG = ("trainer.max_epochs=30", "trainer.patience=null", "trainer.batch_size=8", "trainer.checkpoint_seconds=0.05")


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("own_file", ["out/notes.txt", "out/config.yaml", "out/model/model.json", "out"])
def test_output_never_wipes_what_no_run_wrote(cli, own_file):
    write_table(own_file, [])
    before = contents(".")
    assert "output out" in cli("train", "output=out", *QUICK, ok=False).err
    assert contents(".") == before


def test_only_what_a_run_wrote_is_replaced(cli, sample_run):
    shutil.copytree(sample_run, "out")
    assert "did not write" in cli("evaluate", "out", write_table("rows.csv", []), "-o", "out", ok=False).err
    Path("out/model/notes.txt").touch()
    assert "notes.txt" in cli("train", "output=out", *QUICK, ok=False).err
    Path("out/model/notes.txt").unlink()
    write_table("out/predictions.csv", [("a text", "corrected")])
    assert "edits to predictions.csv" in cli("train", "output=out", *QUICK, ok=False).err

    for name in (".textcnn-files.json", "provenance.json"):  # As the first release left it.
        Path("out", name).unlink()
    cli("train", "output=out", *QUICK)


@needs_unix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_a_signal_marks_the_run_killed_and_spares_the_earlier_one(cli, sample_run, number):
    shutil.copytree(sample_run, "out")
    before = contents("out")
    process = start("train", "output=out", *SMALL, *LONG, "trainer.max_epochs=9999")
    wait_for(lambda: any(Path().rglob("*.ckpt")), process)
    process.send_signal(number)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 128 + number
    assert [run.info.status for run in runs()[1]] == ["KILLED"]
    assert contents("out") == before


def kill_during(pattern, *arguments):
    process = start(*arguments)
    wait_for(lambda: any(Path().rglob(pattern)), process)
    process.kill()
    process.communicate()
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "trainer",
    [
        "default",
        pytest.param(
            "ddp",
            marks=[pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="orphans stop on Linux only")],
        ),
    ],
)
def test_after_sigkill_a_run_resumes_to_the_same_weights(cli, trainer):
    epochs = ["trainer.max_epochs=2" if trainer == "ddp" else "trainer.max_epochs=12"]
    job = ("train", f"trainer={trainer}", "protocol=cv", "protocol.folds=2", *SMALL, *LONG, *epochs)
    kill_during("fold-2.ckpt", *job, "output=out")
    run = shell if trainer == "ddp" else cli  # pytest does not see what child processes print.
    log = run(*job, "output=out").err
    assert "fold-1: kept" in log
    assert "Resuming in epoch" in log
    cli(*job, "output=unbroken", "tracking=none")
    assert weights("out") == weights("unbroken")
    assert metrics("out")["accuracy"] == metrics("unbroken")["accuracy"]
    assert "RUNNING" not in [run.info.status for run in runs()[1]]
    assert not list(Path().glob(".textcnn*"))


def test_a_run_starts_anew_if_anything_that_its_config_names_was_edited(cli, monkeypatch):
    write_table("rows.csv", keyword_rows({"a": 20, "b": 20}))
    files = {
        "resumed_tokenizer.py": "from resumed_helper import split\ndef tokenize(text, stop_words): return split(text)",
        "resumed_helper.py": "split = str.split",
        "stop.txt": "the",
        "first.txt": "keya 1 -1\nkeyb -1 1",
        "second.txt": "keya 9\nkeyb -9",
        "mine/tokenizer/mine.yaml": "_target_: resumed_tokenizer.tokenize\nstop_words: stop.txt",
    }
    Path("mine/tokenizer").mkdir(parents=True)
    for name, text in files.items():
        Path(name).write_text(text, "utf-8")
    vectors = "vectors.path=first.txt", "vectors@vectors.second=file", "vectors.second.path=second.txt"
    job = "train", "rows.csv", "-cd", "mine", "tokenizer=mine", *vectors, *QUICK, "trainer.max_epochs=1"

    def fail(*_):
        raise OSError("interrupted")

    monkeypatch.setattr("textcnn.stages.evaluate.run", fail)
    cli(*job, ok=False)
    assert "kept from the interrupted run" in cli(*job, ok=False).err
    for name in ("rows.csv", "second.txt", "stop.txt", "resumed_tokenizer.py", "resumed_helper.py"):
        Path(name).write_bytes(Path(name).read_bytes() + b"\n")
        assert "final: 29 training rows" in cli(*job, ok=False).err, name


@needs_unix
@pytest.mark.slow
def test_a_full_disk_spares_the_earlier_run(cli, sample_run):
    shutil.copytree(sample_run, "out")
    before = contents("out")
    code = "import resource, textcnn.cli; resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6)); textcnn.cli.main()"
    error = shell(
        "-c", code, "train", "output=out", *QUICK, "embedding.dim=300", program=[sys.executable], ok=False
    ).err
    assert "too large" in error
    assert "Traceback" not in error
    assert contents("out") == before


@pytest.mark.slow
def test_two_runs_at_once_in_a_new_folder(cli):
    processes = [start("train", *SMALL) for _ in range(2)]
    folders = [process.communicate(timeout=240)[0].strip() for process in processes]
    assert sorted(map(Path, folders)) == sorted(Path("outputs").iterdir())
    assert weights(folders[0]) == weights(folders[1])
    assert len(textcnn.load(folders[0]).classes_) == 5
    assert [run.info.status for run in runs()[1]] == ["FINISHED"] * 2
