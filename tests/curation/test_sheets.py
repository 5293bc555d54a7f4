"""audit and suggest."""

import json
import shlex
import tracemalloc
from pathlib import Path
from random import Random

import pytest

import textcnn
from textcnn.config.schema import DatasetSettings
from textcnn.curation import suggest
from textcnn.data.sources import SAMPLE, read_dataset

from helpers import QUICK, keyword_rows, metrics, read_table, write_table

AUDIT = (*QUICK, "protocol.folds=3", "trainer.max_epochs=8", "-o", "suspects.csv")
TEXTS = [row["text"] for row in read_table(SAMPLE)]


def test_audit_ranks_planted_labels_first_and_keeps_every_cell(cli):
    rows = [[f"={n}+1", text, label] for n, (text, label) in enumerate(keyword_rows({"-ve": 50, "b": 50, "c": 50}))]
    rows[3][2], rows[70][2] = "c", "-ve"
    # Copies in different folds would vouch for each other.
    rows += [["copy", f"keyb rare words of a template{'!' * n}", "c"] for n in range(9)]
    rows += [["unlabelled", "keya w1", ""]]
    write_table("rows.csv", rows, ("line", "message", "queue"))
    log = cli("audit", "rows.csv", *AUDIT).err
    assert "Fold 3 of 3" in log
    found = read_table("suspects.csv")
    assert list(found[0]) == ["line", "message", "queue", "likelier_label", "suspicion", "audit_line", "row"]
    suspects = {int(row["audit_line"]) - 2: row["likelier_label"] for row in found[:11]}
    assert suspects == {3: "'-ve", 70: "b"} | dict.fromkeys(range(150, 159), "b")
    suspicion = [float(row["suspicion"]) for row in found[:-1]]
    assert suspicion == sorted(suspicion, reverse=True)
    found.sort(key=lambda row: int(row["audit_line"]))
    assert [[row[key].lstrip("'") for key in ("line", "message", "queue")] for row in found] == rows
    assert found[0]["line"] == "'=0+1"
    advised = shlex.split(log.partition("textcnn train")[2])
    facts = json.loads(cli("inspect", *advised, "--json").out)
    assert facts["classes"] == {"-ve": 50, "b": 49, "c": 60}

    corrected = Path("suspects.csv").read_bytes().replace(b",c,", b",b,", 1)
    Path("suspects.csv").write_bytes(corrected)
    assert "has been edited" in cli("audit", "rows.csv", *AUDIT, ok=False).err
    assert Path("suspects.csv").read_bytes() == corrected


def test_sheets_give_back_their_texts_and_the_rows_of_a_spreadsheet(cli, sample_run):
    starts = "@anna ", "'@anna ", "=1\n+ ", "''-5 ", "'tis "
    rows = [(starts[n % 5] + text, label) for n, (text, label) in enumerate(keyword_rows({"a": 15, "'+b": 15}))]
    Path("rows.jsonl").write_text(
        "\n".join(json.dumps({"text": text, "label": label}) for text, label in rows), "utf-8"
    )
    write_table("rows.csv", [(text, label[-1]) for text, label in rows])
    texts = sorted(text for text, _ in rows)

    cli("audit", "rows.csv", *AUDIT, "trainer.max_epochs=1")
    places = sorted((int(row["row"]), int(row["line"])) for row in read_table("suspects.csv"))
    assert places[:5] == [(2, 2), (3, 3), (4, 4), (5, 6), (6, 7)]
    assert sorted(record["text"] for record in cli("predict", sample_run, "suspects.csv").records) == texts

    Path("pool.txt").write_text("@bob where is it", "utf-8")
    cli("suggest", sample_run, "pool.txt", "--labelled=rows.jsonl", "-o", "next.csv")
    assert [(row.text, *row.labels) for row in read_dataset(DatasetSettings("file", "next.csv")).rows] == rows


def test_audit_and_suggest_with_several_labels_a_row(cli):
    single = keyword_rows({"a": 40, "b": 40, "c": 40})
    rows = [{"text": text, "tags": [label]} for text, label in single]
    rows += [{"text": f"keyb {text}", "tags": ["a", "b"]} for text, _ in single[:30]]
    rows += [{"text": text[5:], "tags": []} for text, _ in single[:30]]
    rows[130]["tags"] = ["a"]
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)), "utf-8")
    cli("audit", "rows.jsonl", *AUDIT, "trainer.max_epochs=25")
    first = read_table("suspects.csv")[0]
    assert (first["line"], first["tags"], first["likelier_label"]) == ("131", '["a"]', "a | b")

    cli("train", "rows.jsonl", "output=out", *QUICK)
    Path("pool.txt").write_text("\n".join(text for text, _ in keyword_rows({"a": 9, "b": 9}, seed=1)), "utf-8")
    cli("suggest", "out", "pool.txt", "-n", 5, "--labelled=rows.jsonl", "-o", "next.csv")
    before, after = (json.loads(cli("inspect", name, "--json").out) for name in ("rows.jsonl", "next.csv"))
    assert (after["rows"], after["classes"]) == (before["rows"], before["classes"])
    assert after["skipped"] == {"without a label": [2, 3, 4, 5, 6]}

    write_table("commas.csv", [("w1", "a"), ("w2", "b,c"), ("w3", "[]")])
    cli("suggest", "out", "pool.txt", "-n", 1, "--labelled=commas.csv", "-o", "next.csv")
    assert [row["label"] for row in read_table("next.csv")] == ["", "a", "b|c", "[]"], "new ones are joined by |"


def test_what_is_refused_leaves_the_input_alone(cli, sample_run):
    before = write_table("rows.csv", keyword_rows({"a": 9, "b": 9})).read_bytes()
    Path("link.csv").hardlink_to("rows.csv")
    for arguments, message in [
        (["audit", "rows.csv", "-o", "link.csv"], "overwrite the input"),
        (["audit", "rows.csv", "-o", "out.xlsx"], "name a .csv"),
        (["audit", "rows.csv", "dataset.test_path=rows.csv", "-o", "out.csv"], "can have no effect"),
        (["audit", SAMPLE, "-o", "rows.csv"], "not written by this command"),
        (["suggest", sample_run, "rows.csv", "-o", "./rows.csv"], "overwrite the input"),
        (["suggest", sample_run, SAMPLE, "--labelled=rows.csv", "-o", "rows.csv"], "overwrite the input"),
        (["suggest", sample_run, "rows.csv", "--exclude=rows.csv", "-o", "out.csv"], "excluded already"),
    ]:
        assert message in cli(*arguments, ok=False).err
    assert Path("rows.csv").read_bytes() == before
    assert not Path("out.csv").exists()


def test_a_partly_filled_suggestion_trains_with_the_old_rows(cli, sample_run):
    sample = read_table(SAMPLE)
    write_table("old.csv", [(row["label"], row["text"]) for row in sample[:100]], ("queue", "body"))
    pool = [(f"@{n}", row["text"], row["label"], "mail") for n, row in enumerate(sample[:130])]
    write_table("pool.csv", pool + pool, ("id", "message", "Label", "category"))
    Path("test.txt").write_text("\n".join(text.upper() for text in TEXTS[100:110]), "utf-8")
    log = cli("suggest", sample_run, "pool.csv", "--labelled=old.csv", "--exclude=test.txt", "-o", "next.csv").err
    assert "only 20 different texts" in log
    rows = read_table("next.csv")
    assert list(rows[0]) == ["id", "message", "input_Label", "category", "label"]
    assert {(row["id"], row["label"]) for row in rows[:20]} == {(f"'@{n}", "") for n in range(110, 130)}
    assert [(row["message"], row["label"]) for row in rows[20:]] == [tuple(row.values()) for row in sample[:100]]

    for row in rows[:12]:
        row["label"] = row["input_Label"]
    write_table("next.csv", [row.values() for row in rows], list(rows[0]), "utf-8-sig")
    cli("train", "next.csv", "output=out", *QUICK)
    assert sum(metrics("out")["rows"].values()) == 112

    again = "suggest", sample_run, "pool.csv", "--labelled=old.csv", "-o"
    assert "has been edited" in cli(*again, "next.csv", ok=False).err
    assert read_table("next.csv") == rows
    for _ in range(2):  # A file that nobody has filled in is replaced.
        cli(*again, "other.csv")


@pytest.mark.parametrize("block_rows", [2000, 70])
def test_picks_are_unsure_and_varied(sample_run, monkeypatch, block_rows):
    monkeypatch.setattr(suggest, "BLOCK_ROWS", block_rows)
    model = textcnn.load(sample_run)
    confidence = dict(zip(TEXTS, model.classify(TEXTS).confidence, strict=True))
    template = min((text for text in TEXTS if len(text.split()) > 10), key=confidence.get)
    flood = [f"{template} {name}" for name in ("Qa", "Zb", "Xc", *map(str, range(300)))]
    pool = [(text, None) for text in [*flood, *TEXTS, "ЖЖЖ", "ΩΩΩ"]]
    picks = [text for text, _ in suggest.pick(model, pool, 20)]
    others = [text for text in picks if not text.startswith(template)]
    assert len(set(others)) >= (19 if block_rows == 2000 else 15)
    assert max(map(confidence.get, others)) < sorted(confidence.values())[300]


def test_memory_does_not_grow_with_the_pool(sample_run, monkeypatch):
    monkeypatch.setattr(suggest, "BATCH_CHARACTERS", 2000)
    model, rng = textcnn.load(sample_run), Random(0)
    pool = ((" ".join(rng.sample(TEXTS, 2)), bytes(50_000)) for _ in range(4000))
    tracemalloc.start()
    try:
        assert len(suggest.pick(model, pool, 5)) == 5
        assert tracemalloc.get_traced_memory()[1] < 4000 * 50_000 / 10
    finally:
        tracemalloc.stop()
