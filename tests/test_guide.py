"""Runs the commands of docs/guide.md, from a file to a served model."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import mlflow
import pytest

import textcnn

from encoders import mirror_encoders
from helpers import ROOT, free_port, is_listening, read_table, shell, wait_for


@pytest.mark.skipif(os.name != "posix" or not shutil.which("curl"), reason="needs bash and curl")
def test_the_guide(cli, tmp_path, monkeypatch):
    mirror_encoders("english", 200, tmp_path, monkeypatch)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(sys, "path", list(sys.path))
    port, server, printed = free_port(), None, []
    guide = (ROOT / "docs/guide.md").read_text("utf-8").replace("5001", str(port))
    try:
        for language, code in re.findall(r"```(bash|python)\n(.*?)```", guide, re.DOTALL):
            if "models serve" in code:
                server = subprocess.Popen(["bash", "-ec", code], start_new_session=True)
                wait_for(lambda: is_listening(port), server)
            elif language == "python":
                exec(code, {})
            else:
                for line in code.replace("\\\n", "").splitlines():
                    program, *arguments = shlex.split(line)
                    result = cli(*arguments) if program == "textcnn" else shell(line, program=["bash", "-ec"])
                    printed.append(result.out)
    finally:
        mlflow.set_tracking_uri(None)
        if server:
            os.killpg(server.pid, signal.SIGTERM)
            server.wait()

    [served] = [json.loads(out)["predictions"] for out in printed if out.startswith('{"predictions"')]
    model = textcnn.load("out/model")
    assert served == [
        {"label": "delivery", "probability": pytest.approx(model.predict_proba(["Where is my parcel?"]).max())}
    ]
    assert len(read_table("labelled.csv")) == 600
    [requirements] = Path("mlartifacts").rglob("requirements.txt")
    assert "numba" in requirements.read_text("utf-8")
    assert not re.search("torch|textcnn", requirements.read_text("utf-8"))
