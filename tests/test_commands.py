"""inspect, train, predict and evaluate on a user's own files."""

import json
import sys
from pathlib import Path
from random import Random

import pytest

import textcnn

from helpers import QUICK, ROOT, SMALL, keyword_rows, metrics, read_table, shell, write_table

INPUTS = ROOT / "tests/data/inputs"


def test_inspect(cli):
    rows = [("很好吃", "好评"), ("很好吃", "差评"), ("Nice  ONE", "好评"), ("nice one", "好评"), ("", "好评")]
    write_table("rows.csv", rows, ("评论", "类别"), "gb18030")
    write_table("test.csv", [("NICE one", "好评"), ("new", "中评")])
    facts = json.loads(cli("inspect", "rows.csv", "dataset.test_path=test.csv", "--json").out)
    assert (facts["rows"], facts["classes"], facts["columns"]) == (
        4,
        {"好评": 3, "差评": 1},
        {"text": "评论", "label": "类别"},
    )
    assert (facts["duplicates"], facts["conflicts"], facts["skipped"]) == (2, 1, {"without a text": [6]})
    assert facts["test"] == {"rows": 2, "overlap": 1, "new_labels": ["中评"]}
    assert facts["script"] == {"Latin": 0.7, "Han": 0.3}
    assert "好评         3  75.0%" in cli("inspect", "rows.csv").out


def test_inspect_lists_numbers_in_numeric_order(cli):
    write_table("rows.csv", [("one", "10"), ("two", "10"), ("three", "2"), ("four", "-1")])
    assert list(json.loads(cli("inspect", "rows.csv", "--json").out)["classes"]) == ["-1", "2", "10"]


def test_a_customers_rows_and_their_copies_stay_together(cli):
    rows = [(text, label, f"c{n // 3}") for n, (text, label) in enumerate(keyword_rows({"a": 45, "b": 45}))]
    rows += [(rows[n][0].upper(), rows[n][1], rows[n + 3][2]) for n in range(0, 90, 6)]  # Each links two customers.
    write_table("rows.csv", rows, ("text", "label", "customer"))
    cli("train", "rows.csv", "dataset.group=customer", "output=out", *QUICK)
    tested = {int(row["row"]) for row in read_table("out/predictions.csv")}
    for key in (lambda row: row[2], lambda row: row[0].lower()):
        assert not {key(rows[n]) for n in tested} & {key(row) for n, row in enumerate(rows) if n not in tested}
    assert len(tested) == 21


def test_the_latest_rows_are_the_test(cli):
    rows = [(text, label, f"2024-{n % 10 + 1}-15") for n, (text, label) in enumerate(keyword_rows({"a": 50, "b": 50}))]
    rows[9] = (*rows[0][:2], rows[9][2])
    write_table("rows.csv", rows, ("text", "label", "date"))
    assert "Left out 1 of the 20 latest rows" in cli("train", "rows.csv", "dataset.time=date", "output=out", *QUICK).err
    assert [int(row["row"]) for row in read_table("out/predictions.csv")] == [
        n for n in range(100) if n % 10 >= 8 and n != 9
    ]


def test_given_files_are_honoured_and_private_ids_stay_out(cli):
    for name, count in (("a", 20), ("b", 3), ("c", 2)):
        rows = keyword_rows({"x": count, "y": count}, seed=count)
        write_table(
            f"{name}.csv", [(f"{text} josé.o'k@example.org ID88776655 4111-1111-1111", label) for text, label in rows]
        )
    cli("train", "a.csv", "dataset.validation_path=b.csv", "dataset.test_path=c.csv", "output=out", *QUICK)
    assert metrics("out")["rows"] == {"train": 40, "validation": 6, "test": 4}
    words = json.loads(Path("out/model/vocabulary.json").read_bytes())
    assert {word for word in words if not word.startswith(("w", "key"))} == {"<email>", "<number>", "id"}


def test_multi_label_from_file_to_answer(cli):
    rng = Random(0)
    sets = [rng.sample(["red", "big", "old"], rng.choice([1, 1, 2])) for _ in range(300)]
    lines = [" ".join([*(f"__label__{n}" for n in names), *names, f"w{row}"]) + "\n" for row, names in enumerate(sets)]
    Path("rows.txt").write_text("".join(lines), "utf-8")
    cli("train", "rows.txt", "output=out", *QUICK, "trainer.batch_size=8", "trainer.class_weights=balanced")
    scores = metrics("out")
    assert min(scores["micro_f1"], scores["macro_f1"], scores["baselines"]["tfidf"]["micro_f1"]) > 0.9
    [record] = cli("predict", "out/model", "--text", "old red w", "--explain").records
    assert record["labels"] == ["old", "red"] == sorted({phrase["label"] for phrase in record["explanation"]})
    assert json.loads(cli("evaluate", "out/model", "rows.txt").out)["micro_f1"] > 0.9


def test_a_model_remembers_the_columns_that_it_joins(cli):
    import mlflow.pyfunc
    import pandas as pd

    rows = [(n, *text.split(" ", 1), label) for n, (text, label) in enumerate(keyword_rows({"a": 40, "b": 40}))]
    write_table("rows.csv", rows, ("id", "title", "body", "label"))
    cli("train", "rows.csv", "dataset.text=[title,body]", "output=out", *SMALL, "trainer.batch_size=4")
    labels = [row[-1] for row in rows]
    assert [record["label"] for record in cli("predict", "out", "rows.csv").records] == labels
    assert json.loads(cli("evaluate", "out", "rows.csv").out)["accuracy"] == 1
    served = mlflow.pyfunc.load_model(str(next(Path("mlartifacts").rglob("MLmodel")).parent))
    assert served.predict(pd.read_csv("rows.csv")).label.tolist() == labels
    for texts in (["keya", "keyb"], {"id": [1, 2], "text": ["keya", "keyb"]}, pd.Series(["keya", "keyb"])):
        assert served.predict(texts).label.tolist() == ["a", "b"]


def test_a_model_remembers_the_column_that_was_inferred(cli):
    cli("train", INPUTS / "description-train.csv", "output=out", *QUICK, "trainer.batch_size=2")
    records = cli("predict", "out", INPUTS / "description-new.csv").records
    assert [(record["text"][:10], record["label"], record["comment"][:6]) for record in records] == [
        ("The parcel", "delivery", "billed"),
        ("I was bill", "billing", "has no"),
    ]
    rows = [(record["comment"], record["text"], record["label"]) for record in records]
    write_table("test.csv", rows, ("comment", "description", "label"))
    assert json.loads(cli("evaluate", "out", "test.csv").out)["accuracy"] == 1
    write_table("other.csv", rows, ("comment", "details", "label"))
    assert "--column=comment, --column=details" in cli("predict", "out", "other.csv", ok=False).err
    assert json.loads(cli("evaluate", "out", INPUTS / "pairs.json").out)["rows"] == {"test": 8}


def test_a_text_with_no_known_token_passes_no_threshold(cli, sample_run):
    write_table("in.csv", [("", "billing"), ("zzzq qqqz", "billing"), ("I forgot my password", "account")])
    result = cli("predict", sample_run, "in.csv", "--threshold=0.01", "--explain")
    assert [record["label"] for record in result.records] == [None, None, "account"]
    assert result.err.count("the model knows: 2.") == 1
    assert "the model knows: 1." in cli("evaluate", sample_run, "in.csv").err


def test_texts_that_repeat_need_no_header(cli, sample_run):
    Path("in.csv").write_text("Great stuff\nBad\nBad\nBad\n", "utf-8")
    assert len(cli("predict", sample_run, "in.csv").records) == 4


def test_a_blank_row_gets_an_answer(cli, sample_run):
    assert [record["text"][:3] for record in cli("predict", sample_run, INPUTS / "blank-rows.csv").records] == [
        "The",
        "",
        "I w",
    ]
    Path("in.csv").write_text("id,text\n1,hello\n,\n\n4,bye\n", "utf-8")
    assert [record["id"] for record in cli("predict", sample_run, "in.csv").records] == ["1", "", "", "4"]


@pytest.mark.parametrize("name", ["passthrough.jsonl", "one-line.jsonl"])
def test_json_fields_come_back_as_they_were(cli, sample_run, name):
    records = cli("predict", sample_run, INPUTS / name).records
    for record in records:
        del record["label"], record["probability"]
    assert list(map(json.dumps, records)) == (INPUTS / name).read_text("utf-8").splitlines()
    cli("predict", sample_run, INPUTS / name, "-o", "out.csv")
    assert list(read_table("out.csv")[0].values())[:3] == ["1.0", "{}", '[{"k": 1}]']


def test_typed_and_nested_values_come_back(cli, sample_run):
    import pyarrow as pa
    import pyarrow.parquet as pq

    row = {"text": "hello", "label": {"by": "me"}, "weight": 1.0}
    Path("in.json").write_text(json.dumps([row]), "utf-8")
    pq.write_table(pa.Table.from_pylist([row]), "in.parquet")
    for name in ("in.json", "in.parquet"):
        assert cli("predict", sample_run, name).out.endswith('"input_label": {"by": "me"}, "weight": 1.0}\n')


@pytest.mark.parametrize(
    ("command", "content", "flag"),
    [
        ("predict", "text\nГде моя посылка?\nВерните деньги\n".encode() + b"\xff\n", "--encoding=utf-8"),
        ("predict", b'text,n\n"one,7\ntwo",8\nthree,7\n', "--no-quoting"),
        ("evaluate", (INPUTS / "no-header.csv").read_bytes(), "--no-header"),
        ("evaluate", b"text,topic,intent\nhello,x,billing\nbye,y,account\n", "--label=intent"),
    ],
)
def test_a_question_names_the_flag_that_answers_it(cli, sample_run, command, content, flag):
    Path("in.csv").write_bytes(content)
    error = cli(command, sample_run, "in.csv", ok=False).err
    assert flag in error
    assert "dataset." not in error
    assert cli(command, sample_run, "in.csv", flag).out


def test_predict_needs_only_the_runtimes_libraries(sample_run, tmp_path):
    script = """
import sys
before = set(sys.modules)
sys.modules["numba"] = None  # It is optional.
from textcnn.cli import main
for name in sys.argv[3:]:
    sys.argv[1:] = ["predict", sys.argv[2], name, "-o", "out.csv"]
    main()
print(*{name.split(".")[0] for name in sys.modules.keys() - before} - sys.stdlib_module_names)
"""
    files = INPUTS / "description-train.csv", INPUTS / "passthrough.jsonl"
    imported = shell("-c", script, "predict", sample_run, *files, program=[sys.executable], cwd=tmp_path).out.split()
    packages = {name for name in imported if not name.startswith("_") and "mypyc" not in name and "cython" not in name}
    assert packages - {"chardet"} == {"textcnn", "backports", "numpy", "regex", "safetensors", "numba"}


def test_top_k_threshold_and_explanation(cli, sample_run):
    sure, unsure = cli(
        "predict", sample_run, "--text=I forgot my password", "--text=", "--top-k=2", "--threshold=0.6", "--explain"
    ).records
    assert (sure["label"], unsure["label"]) == ("account", None)
    assert sure["top"][0] == {"label": "account", "probability": sure["probability"]}
    assert len(unsure["top"]) == 2
    assert "password" in sure["explanation"][0]["text"]


def test_a_terminal_gets_highlights_and_no_control_characters(cli, sample_run, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.delenv("NO_COLOR", raising=False)
    before, marked = cli("predict", sample_run, "--text=\x1b[2J zzz zzz zzz zzz password", "--explain").out.split(
        "\x1b[1;4m"
    )
    assert "\x1b" not in before
    assert marked.endswith("password\x1b[0m\n")


def test_other_columns_are_kept_and_none_is_a_formula(cli, sample_run):
    objects = [{"id": 7, "label": "=old", "message": "@where is my parcel", "@x": None}, {"id": -8, "message": ""}]
    Path("in.json").write_text(json.dumps(objects), "utf-8")
    cli("predict", sample_run, "in.json", "-o", "out.jsonl")
    first = json.loads(Path("out.jsonl").read_bytes().splitlines()[0])
    assert (first["id"], first["input_label"], first["label"]) == (7, "=old", "delivery")
    cli("predict", sample_run, "in.json", "-o", "out.csv")
    assert (
        Path("out.csv")
        .read_bytes()
        .startswith(b"\xef\xbb\xbfid,input_label,'@x,text,label,probability\r\n7,'=old,,'@where")
    )
    assert [row["id"] for row in read_table("out.csv")] == ["7", "-8"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "one, two\nthree\n"),
        ("a.csv", "text\none, two\nthree\n"),
        ("a.csv", 'id,feedback\n1,"one, two"\n2,three\n'),
        ("a.txt", 'id,text\n1,"one, two"\n2,three\n'),
        ("a.csv", 'id,comment_text\nxa,"one, two"\nxb,three\n'),
        ("a.csv", "Feedback\none, two\nthree\n"),
        ("a.csv", "one, two\nthree\n"),
        ("a.json", '["one, two", "three"]'),
    ],
)
def test_files_without_labels(cli, sample_run, name, content):
    Path(name).write_text(content, "utf-8")
    assert [record["text"] for record in cli("predict", sample_run, name).records] == ["one, two", "three"]


def test_a_failed_prediction_spares_the_earlier_output(cli, sample_run):
    Path("in.txt").write_bytes(b"fine\n" * 20_000 + b"\xff\n" * 9000)
    Path("out.jsonl").write_bytes(b"earlier")
    assert "utf-8" in cli("predict", sample_run, "in.txt", "--encoding=utf-8", "-o", "out.jsonl", ok=False).err
    assert Path("out.jsonl").read_bytes() == b"earlier"


def test_evaluate_gives_the_runs_own_scores(cli, sample_run):
    rows = [(row["text"], row["label"].upper()) for row in read_table(sample_run / "predictions.csv")]
    scores = json.loads(cli("evaluate", sample_run / "model", write_table("test.csv", rows), "-o", "scored").out)
    assert scores == metrics("scored")
    assert all(scores[key] == metrics(sample_run)[key] for key in ("accuracy", "macro_f1", "intervals"))
    assert "<mark>" in Path("scored/report.html").read_text("utf-8")

    write_table("test.csv", [*rows, ("hm", "other")])
    log = cli("evaluate", sample_run, "test.csv", "-o", "scored").err
    assert "'other' (test.csv, line 122)" in log
    assert "--no-merge-labels" in log
    assert "not the model's" in cli("evaluate", sample_run, "test.csv", "--no-merge-labels", ok=False).err
    assert metrics("scored")["accuracy"] == pytest.approx(scores["accuracy"] * 120 / 121)
    assert "left alone" in cli("evaluate", sample_run, "test.csv", "-o", sample_run, ok=False).err
    assert len(textcnn.load(sample_run).classes_) == 5


def test_a_real_file_trains(cli, mirror):
    cli("train", Path(mirror, "user_files/sst_dev.txt"), "output=out", *QUICK)
    assert metrics("out")["macro_f1"] > metrics("out")["baselines"]["majority"]["macro_f1"]


@pytest.mark.parametrize("labels", [(10, 2, -1), ([10], [2, 10], [-1])])
def test_integer_labels_stay_integers(cli, labels):
    texts = keyword_rows({0: 40, 1: 40, 2: 40})
    Path("rows.jsonl").write_text("\n".join(json.dumps({"text": t, "label": labels[n]}) for t, n in texts), "utf-8")
    cli("train", "rows.jsonl", *QUICK, "trainer.max_epochs=20", "output=out")
    assert textcnn.load("out").classes_.tolist() == [-1, 2, 10]
    [answer] = cli("predict", "out", "--text", texts[50][0]).records
    assert answer.get("label", answer.get("labels")) == labels[1]
    assert metrics("out")["accuracy"] > 0.9
    assert json.loads(cli("evaluate", "out", "rows.jsonl").out)["accuracy"] > 0.9
