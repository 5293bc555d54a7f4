"""The files of inputs/, whose texts are model-written. Those for `predict` are tested with that command."""

from collections import Counter
from pathlib import Path

import pytest

from textcnn import UserError
from textcnn.config.schema import DatasetSettings
from textcnn.data.sources import read_dataset

INPUTS = Path(__file__).with_name("inputs")


def read(name, **options):
    return read_dataset(DatasetSettings("file", str(INPUTS / name), **options))


@pytest.mark.parametrize(
    ("name", "options", "count", "classes", "text"),
    [
        ("quoted-lines.csv", {}, 12, "billing delivery", "Hello,\nmy kettle is late,\nthanks"),
        ("quoted-lines.tsv", {}, 12, "billing delivery", "Order\t123\nnever came"),
        ("quoted-fasttext.tsv", {}, 20, "billing delivery", "Hi\nmy kettle is late"),
        ("russian-cp1251.csv", {}, 4, "a b", "Верните, пожалуйста, лишний платёж"),
        ("korean-cp949.csv", {}, 4, "a b", "요금이 두 번 청구되었습니다"),
        ("survey-header.csv", {}, 24, "1 2", "I was billed twice for the parcel in March"),
        ("header-is-a-label.tsv", {"label": "urgent"}, 24, "none urgent", "I was billed twice for the parcel in March"),
        ("no-header.csv", {"header": False}, 25, "billing cancel delivery", "Cancel my order"),
        ("split-column.csv", {}, 24, " ".join(f"c{n}" for n in range(16)), "I was billed twice for the parcel in July"),
        ("subject-and-body.csv", {"text": ("subject", "body")}, 24, "billing delivery", "The parcel has not arrived"),
        ("few-multilabel.csv", {"label_separator": ","}, 24, "angry billed late", None),
        ("few-multilabel.csv", {"label_separator": "none"}, 24, "billed late late,angry late,billed", None),
        ("case-labels.csv", {"merge_labels": False}, 24, "A a B b", None),
    ],
)
def test_rows_and_classes(caplog, name, options, count, classes, text):
    rows = read(name, **options).rows
    assert len(rows) == count
    assert {label for row in rows for label in row.labels} == set(classes.split())
    assert text is None or text in [row.text for row in rows]
    assert "Skipped" not in caplog.text
    assert "Repaired" not in caplog.text


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("no-header.csv", ["dataset.header=true", "dataset.header=false"]),
        ("subject-and-body.csv", ["'dataset.text=[subject,body]'", "dataset.text=body"]),
        ("few-multilabel.csv", ["dataset.label_separator=,", "dataset.label_separator=none"]),
    ],
)
def test_two_likely_readings_are_a_question(name, overrides):
    with pytest.raises(UserError, match=name) as error:
        read(name)
    assert all(override in str(error.value) for override in overrides)


def test_a_name_in_brackets_is_no_list():
    assert {row.labels for row in read("bracket-labels.csv").rows} == {("[Late parcel]",), ("[Billing issue]",)}


def test_the_notice_of_merged_labels_names_the_key(caplog):
    assert len({row.labels for row in read("case-labels.csv").rows}) == 2
    assert "dataset.merge_labels=false" in caplog.text


def test_a_file_with_its_own_splits():
    assert Counter(row.part for row in read("pairs.json").rows) == {"train": 16, "test": 8}
    with pytest.raises(UserError, match="test rows of its own"):
        read("pairs.json", test_path=str(INPUTS / "description-train.csv"))


@pytest.mark.parametrize(
    ("name", "options", "columns"),
    [
        ("description-train.csv", {}, ("description",)),
        ("subject-and-body.csv", {"text": ("1", "BODY")}, ("subject", "body")),
        ("no-header.csv", {"header": False}, ()),
        ("no-header.csv", {"header": False, "text": "1"}, ("1",)),
    ],
)
def test_the_text_columns_to_remember(name, options, columns):
    assert read(name, **options).text_columns == columns


THREE = {"billing": 4, "shipping": 4, "login": 4}
TWO = {"billing": 3, "shipping": 3}


@pytest.mark.parametrize(
    ("name", "count", "classes", "text", "notice"),
    [
        ("quoted_commas.csv", 7, {"billing": 3, "shipping": 4}, "at home\nYes, I waited", ""),
        ("german_mac_roman.csv", 24, {"billing": 12, "shipping": 12}, "März", ""),
        ("polish_iso8859_2.csv", 24, {"billing": 12, "shipping": 12}, " są ", ""),
        ("binary_text.parquet", 6, TWO, "这个月被扣了两次钱", ""),
        ("class_label.parquet", 12, THREE, "", "2 rows without a label"),
        ("fast_level.csv.bz2", 6, TWO, "", ""),
        ("shards_zst", 12, THREE, "", ""),
        ("shards_zst/00000.jsonl.zst", 6, dict.fromkeys(THREE, 2), "", ""),
        ("shards_train", 12, THREE, "", ""),
        ("folder_with_picture", 6, {"complaint": 3, "praise": 3}, "", "complaint/photo.png"),
        ("prodigy_rejected_labels.jsonl", 9, dict.fromkeys(THREE, 3), "", "rejected or ignored: lines 4, 8, 12"),
        ("prodigy_one_label.jsonl", 12, {"BILLING": 4, "not BILLING": 8}, "", "rejected or ignored: lines 13"),
        ("doccano_multilabel.csv", 15, {"billing": 7, "shipping": 6, "login": 5}, "", ""),
        ("doccano_partly_labelled.jsonl", 12, THREE, "", "1 rows without a label: lines 13"),
        ("label_studio_multiple_choice.csv", 14, {"billing": 6, "shipping": 5, "login": 5}, "", ""),
    ],
)
def test_exports(caplog, name, count, classes, text, notice):
    dataset = read(name)
    assert len(dataset.rows) == count
    assert Counter(label for row in dataset.rows for label in row.labels) == classes
    assert any(text in row.text for row in dataset.rows)
    assert notice in caplog.text
    assert not dataset.integer_labels


def test_prodigys_one_label_may_have_several_spellings(tmp_path):
    content = (INPUTS / "prodigy_one_label.jsonl").read_bytes().replace(b"BILLING", b"Billing ", 1)
    (tmp_path / "a.jsonl").write_bytes(content)
    assert Counter(row.labels for row in read(tmp_path / "a.jsonl").rows) == {("BILLING",): 4, ("not BILLING",): 8}


def test_an_empty_list_can_stay_a_row_with_no_label():
    assert read("doccano_partly_labelled.jsonl", label_separator=",").rows[-1].labels == ()
    name = "doccano_partly_labelled.jsonl"
    assert read(name, unlabelled=str(INPUTS / name)).pool.texts == ["not looked at yet"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("weka_two_classes.arff", "Weka ARFF"),
        ("rasa_nlu.yml", "Rasa"),
        ("label_studio.json", "Label Studio"),
        ("chat_fine_tuning.jsonl", "chats"),
        ("spacy_cats.jsonl", r"label=\[cats.billing,"),
        ("folder_with_picture/complaint/photo.png", "not text"),
    ],
)
def test_what_cannot_be_read_is_named(name, message):
    with pytest.raises(UserError, match=f"{Path(name).name}: .*{message}"):
        read(name)
