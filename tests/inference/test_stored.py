"""Folders as each released format wrote them. Never regenerate these: add new ones."""

import json
from pathlib import Path

import numpy as np
import pytest

import textcnn

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("name", sorted(path.name for path in STORED.iterdir() if path.is_dir()))
def test_a_stored_model_gives_the_same_probabilities(name):
    expected = json.loads((STORED / f"{name}.json").read_bytes())
    np.testing.assert_allclose(textcnn.load(STORED / name).predict_proba(expected), list(expected.values()), atol=1e-5)
