import os
import runpy
import shlex
from pathlib import Path

import pytest
from dvc.repo import Repo
from hydra.core.override_parser.overrides_parser import OverridesParser

from textcnn.config.compose import Loader

from helpers import ROOT, keyword_rows, metrics, read_table, shell, write_table

PIPELINES = [path.parent.relative_to(ROOT / "pipelines").as_posix() for path in ROOT.glob("pipelines/*/**/dvc.yaml")]
AT_PAPER_SIZE = ["augmentation", "char_cnn2015", "chinese", "kim2014", "zhang_wallace2015"]
AFTER_THE_SUMMARY = ["costs", "noise", "claims", "differences"]
SENSITIVITY = ROOT / "pipelines/zhang_wallace2015"


def stages_of(pipeline):
    """Its cells, and its summary."""
    with Repo(ROOT / "pipelines") as repo:
        stages = repo.stage.load_all(str(ROOT / "pipelines" / pipeline / "dvc.yaml"))
    *cells, summary = (stage for stage in stages if stage.name not in AFTER_THE_SUMMARY)
    return cells, summary


def overrides_of(cell):
    return [word for word in shlex.split(cell.cmd) if "=" in word]


def last_job(overrides):
    """Of a sweep. It has the choices that are furthest from the defaults."""
    job = {}
    for override in OverridesParser.create().parse_overrides(overrides):
        key = override.get_key_element()
        is_sweep = override.is_sweep_override()
        job[key] = f"{key}={list(override.sweep_string_iterator())[-1]}" if is_sweep else override.input_line
    return list(job.values())


@pytest.mark.parametrize("pipeline", sorted(PIPELINES))
def test_every_cell_is_a_setting_of_its_own_that_the_summary_waits_for(pipeline):
    cells, summary = stages_of(pipeline)
    overrides = list(map(overrides_of, cells))
    outputs = [ROOT / words.pop().removeprefix("output=") for words in overrides]
    assert outputs == [Path(cell.outs[0].fs_path) for cell in cells]
    assert all(output.is_relative_to(summary.deps[1].fs_path) for output in outputs)
    assert len({cell.cmd.partition(" output=")[0] for cell in cells}) == len(cells)
    inputs = [Path(dep.fs_path) for cell in cells for dep in cell.deps]
    assert not any(path.is_relative_to(ROOT / "src") for path in inputs), "its compiled files would rerun the cells"

    loader, seen = Loader(), set()
    for words in overrides:
        words = last_job(words) if pipeline.endswith("/paper") else words
        if not seen.issuperset(words):  # A grid repeats its overrides, and composing every cell is slow.
            loader.settings(loader.parse(words))
            seen.update(words)


def shrunk(overrides):
    """The same run on a few rows, with a small table and two steps."""
    write_table("rows.csv", [(f"{text} great", label) for text, label in keyword_rows({"a": 20, "b": 20})])
    Path("table.txt").write_text("keya 1 -1\nkeyb -1 1\n", "utf-8")
    data = ["dataset=file", "dataset.path=rows.csv", "protocol=holdout", "protocol.repeats=1"]
    if "vectors=word2vec" in overrides:
        data.append("vectors.path=table.txt")
    kept = [word for word in overrides if not word.startswith(("protocol.final_fit", "model=char_cnn_large"))]
    return [*kept, *data, "trainer.max_epochs=1", "trainer.epoch_steps=2", "trainer.batch_size=4"]


@pytest.mark.slow
@pytest.mark.parametrize("study", AT_PAPER_SIZE)
def test_the_papers_size_starts(cli, mirror, study):
    cells, _ = stages_of(f"{study}/paper")
    cli("train", "-m", *shrunk(last_job(overrides_of(cells[-1]))))
    [run] = Path("outputs/paper", study).glob("*/0-*")
    assert metrics(run)["epochs"] == 1


FAKE_SLURM = {
    "sbatch": """
        script=$(mktemp ./script.XXXXXX) && cp "$1" "$script"
        last=$(sed -n 's/^#SBATCH --array=0-\\([0-9]*\\).*/\\1/p' "$1")
        for task in $(seq 0 "$last"); do
          echo "$task" >> submitted
          SLURM_JOB_ID=$((8 + task)) SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=$task bash "$script"
          echo "7_$task|COMPLETED|here" >> states
        done > jobs.log 2>&1 &
        echo "Submitted batch job 7"
    """,
    "srun": """
        while [ ! -x "$1" ]; do shift; done
        SLURM_STEP_ID=0 SLURM_NTASKS=1 SLURM_NNODES=1 SLURM_PROCID=0 SLURM_LOCALID=0 exec "$@"
    """,
    "sacct": "echo 'JobID|State|NodeList'; cat states 2> /dev/null || true",
}


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs sh")
def test_a_sweep_of_the_papers_size_goes_through_slurm_to_its_summary(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bin").mkdir()
    for name, script in FAKE_SLURM.items():
        Path("bin", name).write_text(f"#!/bin/sh\n{script}\n", "ascii")
        Path("bin", name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    cells, _ = stages_of("chinese/paper")
    overrides = [word.replace("launcher=basic", "launcher=submitit_slurm") for word in overrides_of(cells[-1])]
    shell("train", "-m", *shrunk(overrides))
    assert Path("submitted").read_text("ascii").split() == ["0", "1"]

    shell("init", "-q", program=["git"])
    shell("-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "--allow-empty", "-m.", program=["git"])
    Path("pipelines/chinese/paper").mkdir(parents=True)
    runpy.run_path(ROOT / "pipelines/summarise.py")["main"]("chinese/paper", runs_folder=Path("outputs/paper/chinese"))
    variants = [row["variant"] for row in read_table("pipelines/chinese/paper/results.csv")]
    assert variants == ["tokenizer.tones=marks", "tokenizer.tones=digits"]


@pytest.fixture(scope="module")
def claims():
    return runpy.run_path(SENSITIVITY / "claims.py")


@pytest.mark.parametrize(
    ("variant", "intervals", "verdicts"),
    [
        ("embedding=one_hot", [(-5, -1), (-5, 1), (1, 2)], ["holds", "cannot", "fails"]),
        ("model.input_dropout=0.5", [(-9, 1), (0, 2), (2, 3)], ["holds", "cannot", "fails"]),
        ("model.max_norm=1.0", [(-1, 1), (-2, 1), (-4, -2), (2, 3)], ["holds", "cannot", "fails", "fails"]),
        ("model.widths=[7]", [(1, 2), (-2, -1), (-1, 1)], ["holds"]),
        ("model.widths=[7]", [(1, 2), (-1, 1)], ["cannot"]),
        ("model.widths=[7]", [(1, 2)], ["cannot"]),
        ("model.widths=[7]", [(1, 2), (3, 4)], ["fails"]),
    ],
)
def test_a_verdict_follows_the_interval_on_each_dataset(claims, variant, intervals, verdicts):
    cells = [
        claims["Cell"](f"set{number}", variant, (low + high) / 200, low / 100, high / 100)
        for number, (low, high) in enumerate(intervals)
    ]
    _, _, found, smallest, _ = zip(*claims["judge"](cells), strict=True)
    assert [verdict.split()[0] for verdict in found] == verdicts
    assert max(smallest) == pytest.approx(max(high - low for low, high in intervals) / 200)


def test_the_committed_verdicts_are_those_of_the_committed_results(claims):
    judged = claims["judge"](claims["read_cells"](SENSITIVITY / "results.csv"))
    assert [list(map(str, row)) for row in judged] == [
        [*row.values()] for row in read_table(SENSITIVITY / "claims.csv")
    ]
