"""textcnn-runtime, and the MLflow model, each in an environment that holds only what it asks for."""

import json
import os
import signal
import sys
import tomllib
import urllib.request
import venv
from pathlib import Path

import pytest

import textcnn
from textcnn.export.mlflow_model import save_pyfunc

from helpers import ROOT, free_port, is_listening, shell, start, wait_for

CLEAN = {"PYTHONPATH": ""}
NO_PROXY = urllib.request.ProxyHandler({})


def install(folder, *requirements):
    """The folder of the new environment's programs."""
    venv.create(folder)
    programs = folder / Path(sys.executable).parent.name
    pip = [sys.executable, "-m", "pip", "--python", programs / "python"]
    shell("install", "--quiet", "--constraint", ROOT / "constraints.txt", *requirements, program=pip, env=CLEAN)
    return programs


def test_the_runtime_has_the_version_and_a_subset_of_the_dependencies():
    full, light = (
        tomllib.loads((ROOT / name / "pyproject.toml").read_text("utf-8"))["project"]
        for name in ("", "packaging/runtime")
    )
    assert light["version"] == full["version"]
    assert set(light["dependencies"]).union(*light["optional-dependencies"].values()) < set(full["dependencies"])


def test_the_runtime_is_small_and_predicts_and_explains(sample_run, tmp_path):
    programs = install(tmp_path / "env", "--compile", ROOT / "packaging/runtime")
    assert sum(path.lstat().st_size for path in (tmp_path / "env").rglob("*")) < 120e6

    def run(*arguments, **options):
        return shell(*arguments, program=[programs / "textcnn"], cwd=tmp_path, env=CLEAN, **options)

    texts = ["where is my parcel? 你好", "I was charged twice " * 9000]  # The second would call for Numba.
    (tmp_path / "rows.csv").write_text("\n".join(["text", *texts]), "gb18030")
    answers = run("predict", sample_run, "rows.csv", "--explain", "--encoding=gb18030").records
    expected = textcnn.load(sample_run).predict_proba(texts).max(1)
    assert [answer["probability"] for answer in answers] == pytest.approx(expected, abs=1e-5)
    assert all(answer["explanation"] for answer in answers)

    stored = ROOT / "tests/inference/stored"
    assert run("predict", stored / "v1-multilabel-pinyin", "--text=你好").records
    assert len(run("predict", sample_run, ROOT / "tests/data/inputs/shards_zst").records) == 12
    (tmp_path / "rows.parquet").write_bytes(b"PAR1")
    assert "pip install pyarrow" in run("predict", sample_run, "rows.parquet", ok=False).err
    assert "pip install torch" in run("predict", stored / "v1-char-cnn", "--text=x", ok=False).err
    assert "pip install ." in run("train", "rows.csv", ok=False).err
    assert "runtime[serve]" in run("serve", sample_run, ok=False).err


@pytest.mark.slow
def test_the_runtime_serves_with_its_extra(tmp_path):
    programs = install(tmp_path / "env", "--no-compile", f"{ROOT / 'packaging/runtime'}[serve]")
    model = ROOT / "tests/inference/stored/v4-compressed"
    with start("serve", model, "--port=0", "--workers=2", program=[programs / "textcnn"], env=CLEAN) as server:
        try:
            address, opener = server.stdout.readline().strip(), urllib.request.build_opener(NO_PROXY)
            assert b"<textarea" in opener.open(address).read()
            assert b'"label": "account"' in opener.open(f"{address}/predict", b'{"texts": ["my password"]}').read()
        finally:
            server.terminate()


@pytest.mark.skipif(os.name != "posix", reason="stops a group of processes")
@pytest.mark.slow
def test_the_mlflow_model_is_served_with_only_its_requirements(sample_run, tmp_path):
    save_pyfunc(sample_run / "model", tmp_path / "model")
    programs = install(tmp_path / "env", "--no-compile", "--requirement", tmp_path / "model/requirements.txt")
    assert not [path for name in ("torch", "textcnn") for path in (tmp_path / "env").glob(f"**/site-packages/{name}")]

    port = free_port()
    serve = "models", "serve", "-m", "model", "--host", "127.0.0.1", "--port", port, "--env-manager", "local"
    env = CLEAN | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    server = start(*serve, program=[programs / "mlflow"], cwd=tmp_path, env=env, start_new_session=True)
    texts = ["N/A", "where is my parcel? 你好", "", "007", "null"]
    try:
        wait_for(lambda: is_listening(port), server)
        body = "".join(f"{line}\n" for line in ["text", *texts]).encode()
        request = urllib.request.Request(f"http://127.0.0.1:{port}/invocations", body, {"Content-Type": "text/csv"})
        with urllib.request.build_opener(NO_PROXY).open(request) as response:
            answers = json.load(response)["predictions"]
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.communicate()
    expected = textcnn.load(sample_run).predict_proba(texts).max(1)
    assert [answer["probability"] for answer in answers] == pytest.approx(expected, abs=1e-5)
