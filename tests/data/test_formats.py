import bz2
import datetime
import gzip
import json
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from backports import zstd

from textcnn import UserError
from textcnn.config.schema import DatasetSettings
from textcnn.data.sources import read_dataset
from textcnn.data.splits import rank_times
from textcnn.runtime import limits

from helpers import write_table

ROWS = [(f"这家店的第{n}道菜很好吃, isn't it?", "体育" if n < 6 else "7") for n in range(12)]
FRAME = pd.DataFrame(ROWS, columns=["Review", "Topic"])
OBJECTS = [
    {"id": n, "sentence": text, "label": int(label) if label == "7" else label} for n, (text, label) in enumerate(ROWS)
]


def read(path, **options):
    return [(row.text, *row.labels) for row in read_dataset(DatasetSettings("file", str(path), **options)).rows]


def lines(template, encoding="utf-8"):
    return lambda path: path.write_text("".join(template.format(*row) + "\n" for row in ROWS), encoding)


def workbook(path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on this export"])
    sheet = book.create_sheet("Rows")
    for row in [
        ["A title"],
        [],
        ["when", "text", "label"],
        *([datetime.date(2024, 1, 1), o["sentence"], o["label"]] for o in OBJECTS),
    ]:
        sheet.append(row)
    book.save(path)


def folders(path):
    for n, (text, label) in enumerate(ROWS):
        (path / label).mkdir(parents=True, exist_ok=True)
        (path / label / f"{n:02}.txt").write_text(text, "gb18030" if n % 2 else "utf-8")
    (path / ".DS_Store").write_bytes(b"\0\1")
    (path / "README.txt").write_text("About these files", "utf-8")


def zipped(members):
    def write(path):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    return write


def zipped_on_chinese_windows(path):
    zipped({f"data/{'XXXX' if label == '体育' else label}/{n:02}.txt": text for n, (text, label) in enumerate(ROWS)})(
        path
    )
    path.write_bytes(path.read_bytes().replace(b"XXXX", "体育".encode("gbk")))


def shards(path):
    """In several formats, with their columns in any order, one of them empty and one behind a link."""
    (path.parent / "elsewhere").mkdir()
    path.mkdir()
    FRAME[:4].to_parquet(path / "a.parquet")
    FRAME[4:8].iloc[:, ::-1].rename(columns=str.lower).to_csv(path / "license.csv.xz", index=False)
    FRAME[8:].assign(id=1).to_json(path.parent / "elsewhere/c.jsonl", orient="records", lines=True)
    (path / "part-00003").touch()
    for name, target in {"linked": "../elsewhere", "again": "../elsewhere", "loop": "."}.items():
        (path / name).symlink_to(target)


def linked_folders(path):
    folders(path)
    (path / "7").symlink_to((path / "7").rename(path.parent / "elsewhere"))
    packed = next((path / "体育").iterdir())
    packed.write_bytes(gzip.compress(packed.read_bytes()))


def packed(compress):
    """In two streams, as parallel compressors write."""
    data = FRAME.to_csv().encode()
    return lambda path: path.write_bytes(compress(data[:99]) + compress(data[99:]))


WRITERS = {
    "shards": shards,
    "linked-folders": linked_folders,
    "partitions": lambda path: FRAME.to_parquet(path, partition_cols=["Topic"]),
    "rows.csv.zst": packed(zstd.compress),
    "no-suffix": packed(lambda data: bz2.compress(data, 1)),
    "twice.zip": zipped({"rows.csv.gz": gzip.compress(FRAME.to_csv().encode()), "notes.txt": "hello"}),
    "array.json": lambda path: path.write_text(json.dumps(OBJECTS, indent=1), "utf-8"),
    "wrapped.json": lambda path: path.write_text(json.dumps({"version": 1, "data": OBJECTS}), "utf-16"),
    "columns.json": FRAME.to_json,
    "index.json": lambda path: FRAME.to_json(path, orient="index"),
    "split.json": lambda path: FRAME.to_json(path, orient="split"),
    "lines.json": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "json-lines.txt": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "rows.parquet": FRAME.to_parquet,
    "rows.XLSX": workbook,
    "fasttext.txt": lines("__label__{1} {0}"),
    "fasttext-last.txt": lines("{0}\t__label__{1}"),
    "label-first.txt": lines("{1}\t{0}", "gb18030"),
    "label-last": lines("{0}\t{1}"),
    "rows.csv.gz": FRAME.to_csv,
    "rows.jsonl.bz2": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "table.zip": zipped({"a/rows.csv": FRAME.to_csv(), "__MACOSX/a/._rows.csv": "", "notes.txt": "hello"}),
    "folders": folders,
    "folders.zip": zipped({f"data/{label}/{n:02}.txt": text for n, (text, label) in enumerate(ROWS)}),
    "gbk-names.zip": zipped_on_chinese_windows,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_rows(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert sorted(read(tmp_path / name)) == sorted(ROWS)


def test_shards_that_are_named_as_splits_are_those_splits(tmp_path):
    FRAME[2:].to_parquet(tmp_path / "train-00000-of-00001.parquet")
    FRAME[:2].to_parquet(tmp_path / "test-00000-of-00001.parquet")
    rows = read_dataset(DatasetSettings("file", str(tmp_path))).rows
    assert [row.text for row in rows if row.part == "test"] == [text for text, _ in ROWS[:2]]


def test_no_shard_is_left_out_in_silence(tmp_path, caplog):
    write_table(tmp_path / "a.csv", ROWS)
    (tmp_path / "b.csv.lz4").write_bytes(b"\x04\x22\x4d\x18")
    assert read(tmp_path) == ROWS
    assert "b.csv.lz4" in caplog.text
    write_table(tmp_path / "c.csv", ROWS, ("message", "label"))
    with pytest.raises(UserError, match=r"c\.csv lacks the text column 'text'"):
        read(tmp_path)
    (tmp_path / "gone").symlink_to("nowhere")
    with pytest.raises(UserError, match="gone is a link"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("name", "labels", "expected"),
    [
        ("a.json", [-1, 20], True),
        ("a.json", [[1], [2, 3, 4]], True),
        ("a.parquet", [1, 2], True),
        ("a.json", [1, "2"], False),
        ("a.json", [True, False], False),
        ("a.parquet", [1.0, 2.0], False),
        ("a.csv", [1, 2], False),
    ],
)
def test_integer_labels(tmp_path, name, labels, expected):
    frame = pd.DataFrame({"text": ["one", "two"], "label": labels})
    getattr(frame, f"to_{name[2:]}")(tmp_path / name)
    assert read_dataset(DatasetSettings("file", str(tmp_path / name))).integer_labels == expected


def test_several_choices_in_label_studios_short_json(tmp_path):
    rows = [{"text": "one", "topic": "a"}, {"text": "two", "topic": {"choices": ["a", "b"]}}]
    (tmp_path / "a.json").write_text(json.dumps(rows), "utf-8")
    assert read(tmp_path / "a.json") == [("one", "a"), ("two", "a", "b")]


def test_an_unknown_encoding_for_a_zip_file(tmp_path):
    WRITERS["folders.zip"](tmp_path / "a.zip")
    with pytest.raises(UserError, match="gbq: there is no such"):
        read(tmp_path / "a.zip", encoding="gbq")


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        (
            "a.txt",
            "__label__a __label__b one\n__label__b __label__c two\n__label__a x\n__label__b y\n__label__c z\n",
            {},
        ),
        (
            "a.json",
            json.dumps([{"text": t, "labels": list(n)} for t, n in [("one", "ab"), ("two", "bc"), ("x", "a")]]),
            {},
        ),
        ("a.csv", "text,a,b,c\none,1,1,0\ntwo,0,1,1\nx,0,0,0\n", {"label": ("a", "b", "c")}),
        ("a.csv", "text,label\none,['a' 'b']\ntwo,['b' 'c']\nx,['a']\n", {}),
        ("a.csv", 'text,label\none,"[a, b]"\ntwo,"[b, c]"\nx,[a]\n', {}),
        ("a.csv", "text,label\none,a/b\ntwo,b / c\n", {"label_separator": "/"}),
        ("a.csv", "text,label\none,a|b\ntwo,b|c\nx,a\ny,b\nz,c\n", {}),
        ("a.csv", "text,label\none,\"['a', 'b']\"\ntwo,\"['b', 'c']\"\nx,[]\n", {}),
    ],
)
def test_multi_label(tmp_path, name, content, options):
    (tmp_path / name).write_text(content, "utf-8")
    assert read(tmp_path / name, **options)[:2] == [("one", "a", "b"), ("two", "b", "c")]


def test_a_list_of_zeros_and_ones_marks_classes(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"text": ["one", "two"], "labels": [[1, 0, 0], [0, 1, 1]]}), "utf-8")
    assert read(tmp_path / "a.json") == [("one", "0"), ("two", "1", "2")]


@pytest.mark.parametrize("labels", [["1", "1,5", "2", "2,5", "5"], ["Food, drink", "Arts, crafts", "Food"]])
def test_a_comma_within_a_label_makes_no_list(tmp_path, labels):
    rows = [(f"text {n}", label) for n, label in enumerate(labels)]
    assert read(write_table(tmp_path / "rows.csv", rows)) == rows


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.jsonl", lambda path: path.write_bytes(b'{"text": "a"}\n\n{"text": \n'), "Line 3"),
        ("a.zip", zipped({"train.csv": "", "test.csv": ""}), "train.csv, test.csv"),
        ("a.zip", zipped({"train/a/1.txt": "x", "test/a/1.txt": "y"}), "test_path"),
        ("a.zip", zipped({"train.txt": "", "test.txt": ""}), "train.txt, test.txt"),
        ("a.json", lambda path: path.write_bytes(b'[{"text": "x", "labels": []}]'), "no labelled"),
        ("a.zst", lambda path: path.write_bytes(zstd.compress(b"text,label\n" * 99)[:-3]), "a.zst.*unpacked"),
        ("a.bz2", lambda path: path.write_bytes(bz2.compress(b"text")[:12] + bytes(40)), "a.bz2.*unpacked"),
        ("a.bin", lambda path: path.write_bytes(bytes(range(256)) * 9), "a.bin.*not text"),
        ("a.parquet", pd.DataFrame({"text": [b"ok", b"\xff"], "label": ["a", "b"]}).to_parquet, "row 2 is bytes"),
        ("a.gz", lambda path: path.write_bytes(gzip.compress(b"text,label\n" * 99)[:-9]), "unpacked"),
        ("a.parquet", lambda path: path.write_bytes(b"PAR1 and no more"), "Parquet"),
        ("a.xlsx", zipped({"[Content_Types].xml": ""}), "workbook"),
        ("a.csv", lambda path: write_table(path, [("x" * 2_000_001, "a")]), "line 2.*limit"),
        ("a.csv", lambda path: write_table(path, [(f"row {n}", f"c{n // 2}") for n in range(20_004)]), "10,002"),
    ],
)
def test_faults_and_limits(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(UserError, match=message):
        read(tmp_path / name)


@pytest.mark.parametrize("name", ["rows.csv.gz", "table.zip", "rows.XLSX", "rows.parquet"])
def test_the_limit_on_unpacked_size(tmp_path, monkeypatch, name):
    WRITERS[name](tmp_path / name)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 200)
    with pytest.raises(UserError, match="unpacks to more"):
        read(tmp_path / name)


def test_a_text_of_a_million_characters_is_whole(tmp_path):
    rows = [("word, " * 200_000 + "end", "a"), ("short", "b")]
    assert read(write_table(tmp_path / "rows.csv", rows)) == rows


@pytest.mark.parametrize(
    ("name", "rows", "classes"),
    [
        ("user_files/spam.csv", 5572, 2),
        ("user_files/test_public.json", 2010, 15),
        ("user_files/amazon.json", 5000, 5),
        ("user_files/sst_dev.txt", 1101, 5),
        ("banking77/train.csv", 10003, 77),
        ("goemotions/train.tsv", 43410, 28),
        ("thucnews/dev.txt", 10000, 10),
        ("hotel/ChnSentiCorp_htl_all.csv", 7765, 2),
        ("ag_news_small/train.tsv", 11106, 4),
    ],
)
def test_real_files(mirror, name, rows, classes):
    found = read(Path(mirror, name))
    assert (len(found), len({label for _, *labels in found for label in labels})) == (rows, classes)


@pytest.mark.parametrize(
    "times",
    [
        ["10", "9", "100"],
        ["2024-03-02 10:00", "2024-02-03", "2024-03-02T12:00:00+01:00"],
        ["02/03/2024", "13/02/2024", "01/04/2024"],
        ["3/2/2024", "2/13/2024", "4/1/2024"],
        ["2024年3月2日", "2024年2月13日", "2024年10月1日"],
    ],
)
def test_times(times):
    assert rank_times(times).tolist() == [2, 1, 3]


@pytest.mark.parametrize(
    ("times", "message"), [(["01/02/2024", "02/01/2024"], "day or the month"), (["2024-01-01", "soon"], "'soon'")]
)
def test_times_that_cannot_be_ordered(times, message):
    with pytest.raises(UserError, match=message):
        rank_times(times)
