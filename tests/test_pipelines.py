import shlex
from dataclasses import replace
from pathlib import Path

import pytest
from dvc.repo import Repo

from textcnn.config.compose import Loader

from helpers import ROOT


@pytest.mark.parametrize("study", sorted(path.parent.name for path in ROOT.glob("pipelines/*/dvc.yaml")))
def test_every_cell_is_a_setting_of_its_own_that_the_summary_waits_for(study):
    with Repo(ROOT / "pipelines") as repo:
        *cells, summary = repo.stage.load_all(str(ROOT / "pipelines" / study / "dvc.yaml"))
    cells = [cell for cell in cells if cell.name != "costs"]
    loader = Loader()
    plans = [loader.settings(loader.parse([word for word in shlex.split(cell.cmd) if "=" in word])) for cell in cells]
    assert [ROOT / plan.output for plan in plans] == [Path(cell.outs[0].fs_path) for cell in cells]
    programs = [cell.cmd.partition("=")[0] for cell in cells]
    assert len({(a, repr(replace(b, output=None))) for a, b in zip(programs, plans, strict=True)}) == len(cells)
    assert all((ROOT / plan.output).is_relative_to(summary.deps[1].fs_path) for plan in plans)
