import shlex
from pathlib import Path

import pytest
from dvc.repo import Repo

from textcnn.config.compose import Loader

from helpers import ROOT

STUDIES = [path.parent.relative_to(ROOT / "pipelines").as_posix() for path in ROOT.glob("pipelines/*/**/dvc.yaml")]


@pytest.mark.parametrize("study", sorted(STUDIES))
def test_every_cell_is_a_setting_of_its_own_that_the_summary_waits_for(study):
    with Repo(ROOT / "pipelines") as repo:
        *cells, summary = repo.stage.load_all(str(ROOT / "pipelines" / study / "dvc.yaml"))
    cells = [cell for cell in cells if cell.name not in ("costs", "noise")]
    overrides = [[word for word in shlex.split(cell.cmd) if "=" in word] for cell in cells]
    outputs = [ROOT / words.pop().removeprefix("output=") for words in overrides]
    assert outputs == [Path(cell.outs[0].fs_path) for cell in cells]
    assert all(output.is_relative_to(summary.deps[1].fs_path) for output in outputs)
    assert len({cell.cmd.partition(" output=")[0] for cell in cells}) == len(cells)
    inputs = [Path(dep.fs_path) for cell in cells for dep in cell.deps]
    assert not any(path.is_relative_to(ROOT / "src") for path in inputs), "its compiled files would rerun the cells"

    loader, seen = Loader(), set()
    for words in overrides:
        if not seen.issuperset(words):  # A grid repeats its overrides, and composing every cell is slow.
            loader.settings(loader.parse(words))
            seen.update(words)
