import logging
import os
import sys
from dataclasses import replace

import hypothesis
import pytest

from textcnn import console

# Test processes run side by side, and spinning thread pools would fight over the cores.
os.environ.update(OMP_WAIT_POLICY="passive", OPENBLAS_NUM_THREADS="1")
os.environ.pop("MLFLOW_TRACKING_URI", None)
os.environ.update(console.ENVIRONMENT)

hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
hypothesis.settings.load_profile("quick")


@pytest.fixture
def mirror():
    if not os.path.isdir(os.environ.get("TEXTCNN_MIRROR", "")):  # noqa: PTH112
        pytest.skip("needs real data: set TEXTCNN_MIRROR")
    return os.environ["TEXTCNN_MIRROR"]


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs `textcnn ...` in this process, in an empty folder."""
    from textcnn.cli import main

    from helpers import Result

    monkeypatch.chdir(tmp_path)

    def run(*arguments, ok=True):
        monkeypatch.setattr(sys, "argv", ["textcnn", *map(str, arguments)])
        try:
            main()
            status = 0
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        result = Result(out, err + (status if isinstance(status, str) else ""))
        assert (not status) == ok, result.err
        return result

    return run


@pytest.fixture(autouse=True)
def logs_reach_pytest():
    """A command gives the package's logger a handler of its own, and Hydra's --info gives the root logger one."""
    root, log = logging.getLogger(), logging.getLogger("textcnn")
    handlers, level = list(root.handlers), root.level
    yield
    root.handlers = [
        handler for handler in root.handlers if handler in handlers or "pytest" in type(handler).__module__
    ]
    root.setLevel(level)
    log.handlers, log.propagate = [], True


@pytest.fixture(scope="session")
def sample_run(tmp_path_factory):
    """The folder of one run on the sample."""
    from helpers import QUICK, shell

    folder = tmp_path_factory.mktemp("sample")
    shell("train", "output=run", *QUICK, "trainer.max_epochs=10", cwd=folder)
    return folder / "run"


@pytest.fixture(scope="session")
def stored_model(tmp_path_factory):
    """Makes the folder of the sample's model, with some of its parts changed."""
    from textcnn.runtime.folder import read_model, write_model

    from helpers import ROOT

    def write(**changes):
        folder = tmp_path_factory.mktemp("model")
        write_model(replace(read_model(ROOT / "tests/inference/stored/v4-compressed"), **changes), folder)
        return folder

    return write
