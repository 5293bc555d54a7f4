"""Rows that a model was trained on cannot judge it."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import textcnn
from textcnn.data.sources import SAMPLE
from textcnn.downloads.cache import sha256
from textcnn.evaluation.overlap import measure_overlap
from textcnn.runtime.folder import read_model, write_model
from textcnn.runtime.seen import SeenTexts, text_hashes

from helpers import ROOT, SMALL, keyword_rows, read_table, write_table


def texts(name, count):
    return [f"{name} number {n}" for n in range(count)]


@pytest.mark.parametrize("count", [1, 12, 255, 256, 5000])
def test_every_training_text_matches_and_so_do_half_of_all_others(count):
    seen = SeenTexts.of(text_hashes(texts("mine", count)))
    assert seen.matches(text_hashes(texts("mine", count))).all()
    assert seen.matches(text_hashes(texts("other", 20_000))).mean() == pytest.approx(0.5, abs=0.015)
    assert len(seen.bits) <= max(count / 4 + 1, 64)


def test_the_stored_hash_stays_as_it_is():
    hashes = text_hashes(["Where is my parcel?", "'@ＷＨＥＲＥ is\nmy parcel", "👍", "👎"]).tolist()
    assert hashes[0] == hashes[1] == 2305832398695238232
    assert hashes[2] != hashes[3]


@pytest.mark.parametrize(("fraction", "refused"), [(0, 0), (0.03, 0), (0.25, 20), (1, 20)])
def test_a_file_is_told_from_about_a_tenth(sample_run, fraction, refused):
    model = replace(read_model(sample_run), seen=SeenTexts.of(text_hashes(texts("mine", 5000))))
    rng, found = np.random.default_rng(0), []
    for trial in range(20):
        trained = rng.choice(texts("mine", 5000), int(1500 * fraction), replace=False).tolist()
        found.append(measure_overlap(model.seen, trained + texts(f"file {trial}", 1500 - len(trained))))
    assert sum(overlap.trained_on for overlap in found) == refused
    assert np.mean([overlap.fraction for overlap in found]) == pytest.approx(fraction, abs=0.02)
    assert not measure_overlap(model.seen, texts("mine", 1) * 300).trained_on, "one text proves nothing"


def test_the_commands_know_the_training_rows_in_any_order_and_any_folder(cli, sample_run):
    shutil.copytree(sample_run / "model", "copy")
    rows = [(f"{row['text']} ".upper(), row["label"]) for row in read_table(SAMPLE)]
    write_table("all.csv", sorted(rows))
    write_model(replace(read_model(sample_run), seen=SeenTexts.of(text_hashes(["another"]))), Path("other"))
    assert "was trained on about 70%" in cli("calibrate", "copy", "all.csv", "--precision=.8", "-o", "x", ok=False).err
    assert not Path("x").exists()
    assert "The new model was trained on" in cli("evaluate", "copy", "all.csv", "--against=other", ok=False).err
    assert "The old model was trained on" in cli("evaluate", "other", "all.csv", "--against=copy", ok=False).err

    result = cli("evaluate", "copy", "all.csv", "-o", "scored")
    assert json.loads(result.out)["overlap"]["trained_on"]
    for output in (result.err, Path("scored/report.html").read_text("utf-8")):
        assert "was trained on about 70% of these texts" in output
        assert "test rows" not in output
    assert "trained on" not in cli("evaluate", "copy", sample_run / "predictions.csv").err


def test_python_knows_them_too_after_a_refit(caplog):
    rows, labels = zip(*keyword_rows({"a": 150, "b": 150}), strict=True)
    model = textcnn.TextClassifier(overrides=[*SMALL, "trainer.refit=true", "protocol.validation=0.5"])
    model.fit(rows, labels)
    with pytest.raises(textcnn.UserError, match="trained on about 100%"):
        model.calibrate(rows, labels, precision=0.8)
    with pytest.raises(textcnn.UserError, match="trained on about 100%"):
        textcnn.compare(model, model, rows, labels)
    assert "trained on about 100%" in repr(textcnn.evaluate(model, rows, labels))
    assert "trained on about 100%" in caplog.text


def test_an_older_format_is_known_by_its_runs_checksum(cli, sample_run):
    write_model(replace(read_model(sample_run), seen=None), Path("run/model"))
    Path("run/provenance.json").write_text(json.dumps({"checksums": {"dataset.path": sha256(SAMPLE)}}), "utf-8")
    options = "--precision=0.6", "-o", "careful"
    assert "was trained on" in cli("calibrate", "run/model", SAMPLE, *options, ok=False).err
    assert "no record of its training texts" in cli("calibrate", "run", sample_run / "predictions.csv", *options).err


def test_a_stored_model_knows_its_rows():
    model = read_model(ROOT / "tests/inference/stored/v5-recipe")
    sample = [row["text"] for row in read_table(SAMPLE)]
    assert measure_overlap(model.seen, sample[:100]).fraction == 1
    assert not measure_overlap(model.seen, sample[100:]).trained_on


def test_an_older_format_is_scored_with_a_warning(sample_run):
    write_model(replace(read_model(sample_run), seen=None), Path("older"))
    texts, labels = zip(
        *((row["text"], row["label"]) for row in read_table(sample_run / "predictions.csv")), strict=True
    )
    assert "The model is of a format with no record" in textcnn.evaluate("older", texts, labels).warnings[0]
    assert "The old model is of a format" in textcnn.compare(sample_run, "older", texts, labels).warnings[0]
