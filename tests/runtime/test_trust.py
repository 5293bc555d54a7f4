"""A downloaded model folder must not run code."""

import json
import shutil
import zlib
from pathlib import Path

import pytest

import textcnn

from helpers import ROOT

STORED = ROOT / "tests/inference/stored"
TRAP = {"_target_": "trap.spring"}


def forge(source, change):
    """As anyone can: the checksums guard against damage, and not against malice."""
    path = shutil.copytree(STORED / source, Path("forged")) / "model.json"
    description = json.loads(path.read_bytes())
    checksums = description.pop("crc32")
    change(description)
    checksums["model.json"] = zlib.crc32(json.dumps(description, sort_keys=True).encode())
    path.write_text(json.dumps(description | {"crc32": checksums}), "utf-8")


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model["network"].update(pooling="trap.spring"),
        lambda model: model["tokenizer"].update(plugin=TRAP),
        lambda model: model.update(network={"name": "trap.spring", "plugin": TRAP}),
        lambda model: model.update(network={"name": "dpcnn", "plugin": {"maps": [TRAP]}}),
    ],
)
def test_code_is_imported_only_when_trusted(cli, monkeypatch, change):
    monkeypatch.syspath_prepend(".")
    Path("trap.py").write_text("open('sprung', 'w').close()\nraise ImportError('sprung')", "utf-8")
    forge("v2-quantised", change)
    with pytest.raises(textcnn.UserError, match=r"trap\.spring.*trust_code=True"):
        textcnn.load("forged")
    for arguments in (
        ["predict", "forged", "--text=x"],
        ["evaluate", "forged", "rows.csv"],
        ["export", "forged", "a.onnx"],
        ["serve", "forged"],
    ):
        assert "--trust-code" in cli(*arguments, ok=False).err
    assert not Path("sprung").exists()
    cli("predict", "forged", "--text=x", "--trust-code", ok=False)
    assert Path("sprung").exists()


def test_a_description_that_would_make_the_kernel_overrun_is_refused(cli):
    forge("v2-quantised", lambda model: model["network"].update(maps=10**6))
    with pytest.raises(textcnn.UserError, match="do not fit"):
        textcnn.load("forged")
