from pathlib import Path

import onnx

from textcnn.config.compose import compose_settings
from textcnn.config.resolve import for_language
from textcnn.training.notice import notice


def notice_of(*overrides, language="en"):
    return notice(for_language(compose_settings(overrides), language))


def test_it_names_what_was_used_and_nothing_else():
    english, chinese = (
        notice_of("experiment=recommended", "dataset=file", "dataset.path=x", language=code) for code in ("en", "zh")
    )
    assert all(name in english for name in ("e5-small-v2", "roberta-base", "MIT", "SUBTLEX", "CC BY-SA 4.0"))
    assert "bert-base-chinese" in chinese and "roberta" not in chinese
    assert "teacher's encoder: https://huggingface.co/intfloat/e5" in notice_of("dataset.unlabelled=x")
    assert "Licence:" not in notice_of("tokenizer=kim")
    own = notice_of("vectors.path=/home/someone/mine.vec")
    assert "mine.vec" in own and "someone" not in own


def test_copies_and_exports_carry_it(cli, sample_run):
    text = (sample_run / "model/NOTICE").read_text("utf-8")
    assert "wordfreq" in text
    cli("calibrate", sample_run, sample_run / "predictions.csv", "--precision=0.6", "-o", "careful")
    cli("export", "careful", "m.onnx")
    cli("export", "careful", "served", "--mlflow")
    [served] = Path("served").rglob("NOTICE")
    assert {path.read_text("utf-8") for path in (Path("careful/NOTICE"), Path("m.NOTICE"), served)} == {text}
    assert onnx.load("m.onnx").doc_string == text
