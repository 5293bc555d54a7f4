import shlex
from dataclasses import replace

import pytest
from dvc.repo import Repo

from textcnn.config.compose import compose_settings
from textcnn.config.overrides import to_overrides

from helpers import ROOT


@pytest.mark.parametrize("study", sorted(path.parent.name for path in ROOT.glob("pipelines/*/dvc.yaml")))
def test_every_cell_is_a_setting_of_its_own_that_the_summary_waits_for(study):
    with Repo(ROOT) as repo:
        *cells, summary = repo.stage.load_all(str(ROOT / "pipelines" / study / "dvc.yaml"))
    cells = [cell for cell in cells if cell.name != "costs"]
    plans = [
        compose_settings(to_overrides([word for word in shlex.split(cell.cmd) if "=" in word], multirun=False))
        for cell in cells
    ]
    assert [plan.output for plan in plans] == [cell.outs[0].def_path for cell in cells]
    programs = [cell.cmd.partition("=")[0] for cell in cells]
    assert len({(a, repr(replace(b, output=None))) for a, b in zip(programs, plans, strict=True)}) == len(cells)
    assert all(plan.output.startswith(summary.deps[1].def_path) for plan in plans)
