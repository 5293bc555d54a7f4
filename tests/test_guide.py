"""Runs the commands of docs/guide.md, from a file to a served model, and then those of docs/export.md."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import mlflow
import pytest

import textcnn

from encoders import mirror_encoders
from helpers import ROOT, free_port, is_listening, metrics, read_table, shell, wait_for


@pytest.mark.skipif(os.name != "posix" or not shutil.which("curl"), reason="needs bash and curl")
@pytest.mark.slow
def test_the_guide(cli, tmp_path, monkeypatch):
    mirror_encoders("english", 200, tmp_path, monkeypatch)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(sys, "path", list(sys.path))
    # The stand-ins for the encoders know no English, so the models can promise less.
    guide = (ROOT / "docs/guide.md").read_text("utf-8").replace("--precision 0.9", "--precision 0.7")
    guide += (ROOT / "docs/export.md").read_text("utf-8")
    servers, printed, variables = [], [], {}
    try:
        for language, code in re.findall(r"```(bash|python)\n(.*?)```", guide, re.DOTALL):
            if " serve " in code:
                port = free_port()
                code = re.sub(r"--port \d+", f"--port {port}", code)
                servers.append(subprocess.Popen(["bash", "-ec", code], start_new_session=True))
                wait_for(partial(is_listening, port), servers[-1])
            elif language == "python":
                exec(code, variables)
            else:
                for line in code.replace("\\\n", "").splitlines():
                    if line.startswith("curl"):
                        line = re.sub(r"(?<=127.0.0.1:)\d+", str(port), line)
                    program, *arguments = shlex.split(line)
                    result = cli(*arguments) if program == "textcnn" else shell(line, program=["bash", "-ec"])
                    printed.append(result.out)
    finally:
        mlflow.set_tracking_uri(None)
        for server in servers:
            os.killpg(server.pid, signal.SIGTERM)
            server.wait()

    assert len(read_table("predicted.csv")) == 200
    true_labels = variables["sample"].label
    assert {"0", "1", "2"} <= {row["id"] for row in read_table("suspects.csv")[:30]}
    assert all(row["label"] == true_labels[int(row["id"])] for row in read_table("next.csv"))
    assert sum(metrics("new")["rows"].values()) == 250
    assert metrics("gate")["against"]["accuracy"]["old"] == metrics("scored")["accuracy"]

    served, by_mlflow = [json.loads(out)["predictions"] for out in printed if out.startswith('{"predictions"')]
    careful = textcnn.load("careful")
    assert [answer["label"] for answer in served] == list(careful.predict([answer["text"] for answer in served]))
    assert {"account", None} <= set(careful.predict(variables["sample"].text[400:]))
    answers = textcnn.load("new/model").classify(["Where is my parcel?"])
    assert by_mlflow == [{"label": answers.labels[0], "probability": pytest.approx(answers.confidence[0])}]
    requirements, _ = Path("mlartifacts").rglob("requirements.txt")
    assert "numba" in requirements.read_text("utf-8")
    assert not re.search("torch|textcnn", requirements.read_text("utf-8"))
