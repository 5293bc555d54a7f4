from dataclasses import replace

import pytest

from textcnn.runtime.folder import read_model, write_model

from helpers import ROOT


@pytest.fixture(scope="session")
def stored_model(tmp_path_factory):
    """Makes the folder of the sample's model, with some of its parts changed."""

    def write(**changes):
        folder = tmp_path_factory.mktemp("model")
        write_model(replace(read_model(ROOT / "tests/inference/stored/v4-compressed"), **changes), folder)
        return folder

    return write
