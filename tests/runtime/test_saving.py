"""`Predictor.save`, as from a notebook cell that is run again."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import textcnn
from textcnn.runtime.folder import read_model

from helpers import ROOT

STORED = ROOT / "tests/inference/stored"


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return textcnn.Predictor(replace(read_model(STORED / "v4-compressed"), notice=""))


def contents():
    return {path.as_posix(): path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_saving_twice_gives_the_same_model(model):
    model.save("a/model")
    once = contents()
    model.save(Path("a/model"))
    assert contents() == once
    assert textcnn.load("a/model").predict_proba(["my password"]) == pytest.approx(model.predict_proba(["my password"]))


@pytest.mark.parametrize("folder", ["model", "."])
def test_it_replaces_a_model_with_its_notice_and_no_other_file(model, folder):
    model.save(folder)
    for name in (".DS_Store", ".git/HEAD", "notes.txt"):
        Path(folder, name).parent.mkdir(exist_ok=True)
        Path(folder, name).write_bytes(b"mine")
    expected = contents()
    shutil.copytree(STORED / "v1-textcnn", folder, dirs_exist_ok=True)
    Path(folder, "NOTICE").write_bytes(b"Of the old model")
    model.save(folder)
    assert contents() == expected


def test_hidden_files_alone_leave_a_folder_empty(model):
    Path(".DS_Store").write_bytes(b"mine")
    model.save(".")
    assert contents().keys() == {".DS_Store", "model.json", "vocabulary.json", "weights.safetensors"}


@pytest.mark.parametrize("target", ["run", "run/metrics.json", "other"])
def test_it_refuses_a_run_a_file_and_a_folder_of_other_files(model, target):
    model.save("run/model")
    Path("run/metrics.json").write_bytes(b"{}")
    Path("other").mkdir()
    Path("other/model.json").write_bytes(b"Of another library")
    before = contents()
    with pytest.raises(textcnn.UserError, match="is not a model folder"):
        model.save(target)
    assert contents() == before


@pytest.mark.parametrize("target", ["new", "old"])
def test_a_full_disk_changes_nothing(model, monkeypatch, target):
    def write_until_full(path, data, write=Path.write_bytes):
        if path.name == "weights.safetensors":
            write(path, data[:9])
            raise OSError("No space left on device")
        write(path, data)

    shutil.copytree(STORED / "v1-textcnn", "old")
    before = contents()
    monkeypatch.setattr(Path, "write_bytes", write_until_full)
    with pytest.raises(OSError, match="No space"):
        model.save(target)
    assert contents() == before
