import sys
import zipfile

import pytest

from helpers import QUICK, ROOT, shell


@pytest.mark.slow
def test_a_wheel_trains_and_predicts_from_another_folder(tmp_path):
    shell("-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT, program=[sys.executable])
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    (tmp_path / "elsewhere").mkdir()
    place = {"cwd": tmp_path / "elsewhere", "env": {"PYTHONPATH": str(tmp_path / "site")}}
    found = shell(
        "-c", "from textcnn.config.folders import conf_folder; print(conf_folder())", program=[sys.executable], **place
    )
    assert found.out.startswith(str(tmp_path / "site"))
    shell("train", "output=out", *QUICK, "trainer.kernels=false", **place)
    assert shell("predict", "out/model", "--text", "hello", **place).records[0]["text"] == "hello"


def test_help_imports_nothing_heavy():
    imports = shell("-X", "importtime", "-m", "textcnn", "--help", program=[sys.executable])
    assert "predict" in imports.out
    assert "argparse" in imports.err
    assert "numpy" not in imports.err


def test_idle_threads_spin_briefly_unless_the_user_has_chosen(monkeypatch):
    code = "import os, textcnn; print(os.environ.get('GOMP_SPINCOUNT'))"
    monkeypatch.delenv("GOMP_SPINCOUNT", raising=False)
    assert shell("-c", code, program=[sys.executable], env={"OMP_WAIT_POLICY": "active"}).out.strip() == "None"
    monkeypatch.delenv("OMP_WAIT_POLICY")
    assert int(shell("-c", code, program=[sys.executable]).out) <= 10_000
