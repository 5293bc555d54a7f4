"""`textcnn predict` with Parquet and folders, and the Spark recipe."""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import shutil
import sys
import tracemalloc
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from backports import zstd

import textcnn
from textcnn.data.files.table import Table
from textcnn.runtime import limits
from textcnn.runtime.model import Policy

from helpers import QUICK, ROOT, keyword_rows, metrics, read_table, shell, write_table

TEXTS = ["I forgot my password", None, "where is my parcel? 😀"]
INPUTS = ROOT / "tests/data/inputs"


@pytest.fixture(scope="module")
def model(stored_model):
    return stored_model()


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("textcnn.batch.predict.LARGE_FROM", 100)  # These inputs need no kernels.
    monkeypatch.setattr("textcnn.batch.sources.BATCH_CHARACTERS", 1)
    monkeypatch.setattr("textcnn.data.files.binary.PARQUET_BATCH_ROWS", 2)
    monkeypatch.setattr("textcnn.data.files.parquet_writer.ROW_GROUP_BYTES", 1)


@pytest.fixture
def pipe(monkeypatch):
    return lambda data: monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(data)), "utf-8")
    )


def write_parquet(path, columns, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)


def write_json_lines(path, rows):
    Path(path).write_text("".join(f"{json.dumps(row)}\n" for row in rows), "utf-8")


def test_parquet_keeps_every_type_and_value(cli, model, small_batches):
    columns = {
        "id": pa.array([2**64 - 1, None, 0], pa.uint64()),
        "small": pa.array([1, 2, 3], pa.int8()),
        "when": pa.array([1, None, 10**18 + 1], pa.timestamp("ns", "Asia/Tokyo")),
        "never": pa.array([2**60, 0, 0], pa.timestamp("us")),
        "price": pa.array([Decimal("1.10"), None, Decimal(0)], pa.decimal128(9, 2)),
        "score": pa.array([float("inf"), None, 0.1], pa.float32()),
        "kind": pa.array(["a", "b", "a"]).dictionary_encode(),
        "raw": [b"\xff", b"", None],
        "tags": pa.array([[("a", 1)], [], None], pa.map_(pa.string(), pa.int16())),
        "nested": [{"a": [1]}, None, {"a": []}],
        "text": pa.array(TEXTS, pa.large_string()),
    }
    write_parquet("in.parquet", columns | {"label": [1, 2, 3]})
    cli("predict", model, "in.parquet", "-o", "out.parquet")
    before, after = pq.read_table("in.parquet"), pq.read_table("out.parquet")
    assert after.column_names == [*list(columns)[:-1], "input_label", "text", "label", "probability"]
    assert after.select(list(columns)) == before.select(list(columns))
    assert after["input_label"] == before["label"]


@pytest.mark.parametrize("name", ["v4-compressed", "v1-multilabel-pinyin"])
def test_parquet_has_the_answers_of_json(cli, name):
    write_parquet("in.parquet", {"title": TEXTS, "year": [2024, 1.5, None]})
    command = "predict", ROOT / "tests/inference/stored" / name, "in.parquet", "--column=title", "--column=year"
    options = "--top-k=2", "--explain", "--threshold=0.4"
    cli(*command, *options, "-o", "out.parquet")
    assert pq.read_table("out.parquet").to_pylist() == cli(*command, *options).records


def test_a_frame_keeps_its_index_and_nullable_types(cli, model):
    numbers = pd.array([1, None, 3], "Int64")
    frame = pd.DataFrame({"body": TEXTS, "count": numbers, "label": numbers}, pd.Index([7, 5, 9], name="ticket"))
    frame.to_parquet("in.parquet")
    cli("predict", model, "in.parquet", "-o", "out.parquet")
    result = pd.read_parquet("out.parquet")
    renamed = frame.rename(columns={"body": "text", "label": "input_label"})
    pd.testing.assert_frame_equal(result[renamed.columns], renamed)
    assert result.label[7] == "account"


def test_other_formats_keep_their_types_too(cli, model):
    write_table("in.csv", [("007", "hello")], ("id", "text"))
    days = [datetime(2024, 1, 2), datetime(2024, 1, 2, 3, 4), None]
    pd.DataFrame({"text": ["a b", "c", "d"], "day": days, "n": [1, None, 3]}).to_excel("in.xlsx", index=False)
    expected = {"in.csv": {"id": ["007"]}, "in.xlsx": {"day": days, "n": [1, None, 3]}}
    for name, columns in expected.items():
        cli("predict", model, name, "-o", "out.parquet")
        assert pq.read_table("out.parquet", columns=list(columns)).to_pydict() == columns


@pytest.mark.parametrize("is_streamed", [False, True])
def test_types_that_show_late_widen_the_file(cli, model, request, is_streamed):
    if is_streamed:
        request.getfixturevalue("small_batches")
    rows = [
        {"text": "a", "n": 1, "late": None, "id": 1, "flag": 0.5, "by": {"a": 1}, "odd": {}},
        {"text": "b \ud83d", "n": 1.5, "late": [1], "id": "x", "flag": True, "by": {"b": "c"}, "odd": 2**70, "new": 1},
    ]
    write_json_lines("in.jsonl", rows)
    cli("predict", model, "in.jsonl", "-o", "out.parquet")
    assert pq.read_table("out.parquet").drop_columns(["label", "probability"]).to_pydict() == {
        "n": [1.0, 1.5],
        "late": [None, [1]],
        "id": ["1", "x"],
        "flag": ["0.5", "true"],
        "by": [{"a": 1, "b": None}, {"a": None, "b": "c"}],
        "odd": ["{}", str(2**70)],
        "new": [None, 1],
        "text": ["a", "b ?"],
    }
    assert sorted(path.name for path in Path().iterdir()) == ["in.jsonl", "out.parquet"]


@pytest.mark.parametrize("values", [[{"a": True}, {"a": 0.5}], [[0.5, True], None], [[{"a": [0.5]}], [{"a": [True]}]]])
def test_a_nested_true_beside_a_float_stays_true(cli, model, values):
    write_json_lines("in.jsonl", [{"text": "a", "value": value} for value in values])
    cli("predict", model, "in.jsonl", "-o", "out.parquet")
    expected = [value and json.dumps(value) for value in values]
    assert pq.read_table("out.parquet")["value"].to_pylist() == expected


@pytest.mark.parametrize("classes", [(-1, 10), (0.0, 2.0), (False, True)])
def test_labels_keep_the_type_of_the_models_classes(cli, classes):
    texts, labels = zip(*keyword_rows(dict.fromkeys(classes, 20)), strict=True)
    settings = {"experiment": "none", "maps": 8, "lr": 0.02, "max_epochs": 5, "batch_size": 8}
    textcnn.TextClassifier(overrides=["embedding.dim=8"], **settings).fit(texts, labels).save("model")
    command = "predict", "model", "--text=keya w1", "--text=keyb w1", "--text=", "--threshold=0.1", "--top-k=1"
    cli(*command, "--explain", "-o", "out.parquet")
    for *rows, unsure in (cli(*command, "--explain").records, pq.read_table("out.parquet").to_pylist()):
        for row, label in zip(rows, classes, strict=True):
            found = row["label"], row["top"][0]["label"], row["explanation"][0]["label"]
            assert list(map(repr, found)) == [repr(label)] * 3
        assert unsure["label"] is None


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_an_output_is_compressed_as_its_name_says(cli, model, name, suffix):
    for output in (name, f"{name}.{suffix}"):
        cli("predict", model, "--text=你好", "-o", output)
    module = {"gz": gzip, "bz2": bz2, "xz": lzma, "zst": zstd}[suffix]
    assert module.decompress(Path(output).read_bytes()) == Path(name).read_bytes()


@pytest.mark.parametrize("name", ["out.jsonl.zip", "out.parquet.gz", "out.tsv.gz"])
def test_an_output_that_would_belie_its_name_is_refused(cli, model, name):
    assert "-o writes" in cli("predict", model, "--text=hi", "-o", name, ok=False).err


@pytest.mark.skipif(os.name != "posix", reason="needs modes")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_mode(cli, model, mode):
    for path in map(Path, ("out.jsonl", "out.parquet")):
        path.touch()
        path.chmod(mode)
        cli("predict", model, "--text=hi", "-o", path)
        assert path.stat().st_size
        assert path.stat().st_mode & 0o777 == mode


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstd.compress])
@pytest.mark.parametrize(
    ("format", "data"),
    [("jsonl", b'{"id": "1", "note": "a, b"}\n{"id": "2", "note": "c"}\n'), ("csv", b'id,text\n1,"a, b"\n2,c\n')],
)
def test_a_table_on_standard_input_needs_its_format(cli, model, pipe, format, data, pack):
    pipe(pack(data))
    assert f"Add --format {format}" in cli("predict", model, "-", ok=False).err
    pipe(pack(data))
    records = cli("predict", model, "-", "--format", format, "--column=2").records
    assert [(record["id"], record["text"]) for record in records] == [("1", "a, b"), ("2", "c")]
    pipe(pack(data))
    assert [row["text"] for row in cli("predict", model, "-", "--format=lines").records] == data.decode().splitlines()


def test_standard_input_is_lines_or_parquet_and_no_picture(cli, model, pipe):
    pipe(b"Hello, my text is late\n{oh} no, why\n")
    assert len(cli("predict", model, "-").records) == 2
    pipe(b"one\ntwo\n")
    assert "Add --format" in cli("predict", model, "-", "--column=text", ok=False).err
    pipe((INPUTS / "binary_text.parquet").read_bytes())
    assert cli("predict", model, "-").records[0]["text"] == "这个月被扣了两次钱"
    pipe((INPUTS / "folder_with_picture/complaint/photo.png").read_bytes())
    assert "Standard input: It is not text" in cli("predict", model, "-", ok=False).err


def test_every_command_reads_standard_input(cli, model, pipe):
    data = zstd.compress(write_table("rows.csv", keyword_rows({"account": 15, "billing": 15})).read_bytes())
    pipe(data)
    assert json.loads(cli("inspect", "-", "--json").out)["rows"] == 30
    pipe(data)
    assert json.loads(cli("evaluate", model, "-", "--against", model).out)["rows"] == {"test": 30}
    pipe(data)
    cli("suggest", model, "-", "-n=1", "-o=next.csv")
    assert read_table("next.csv")[0]["text"].startswith("key")
    pipe(data)
    cli("train", "-", "output=out", *QUICK)
    assert sum(metrics("out")["rows"].values()) == 30


@pytest.mark.parametrize(("name", "count"), [("spark_text", 6), ("spark_gzip", 6), ("shards_zst", 12)])
def test_shards_give_an_answer_a_row(cli, model, name, count):
    texts = [record["text"] for record in cli("predict", model, INPUTS / name).records]
    assert len(texts) == count
    assert texts[0].startswith("I was")


def test_no_rows_still_give_the_columns(cli, model):
    write_parquet("in.parquet", {"day": pa.array([], pa.date32()), "text": pa.array([], pa.string())})
    cli("predict", model, "in.parquet", "-o", "out.parquet")
    types = {"day": pa.date32(), "text": pa.string(), "label": pa.string(), "probability": pa.float64()}
    assert pq.read_schema("out.parquet") == pa.schema(types)


def test_a_folder_is_read_file_by_file(cli, model):
    write_parquet("in/label=a%2Fb/part-0.parquet", {"id": pa.array([1], pa.int32()), "text": ["one"]})
    write_parquet("in/label=__HIVE_DEFAULT_PARTITION__/part-1.parquet", {"id": [2], "text": ["two"]})
    write_parquet("in/_temporary/0/part-2.parquet", {"text": ["unfinished"]})
    write_table("in/m.csv", [("三", "mine")], ("message", "file"), "utf-16")
    Path("in/n.jsonl.gz").write_bytes(gzip.compress(b'{"text": "four", "id": 4}\n'))
    for name, content in {"o.txt": "five\nsix\n", "_SUCCESS": "", ".part.crc": "x", "plot.png": "x"}.items():
        Path("in", name).write_text(content, "utf-8")

    result = cli("predict", model, "in")
    assert re.findall(r"Skipped.*: (.*)", result.err) == [str(Path("in/plot.png"))]
    cli("predict", model, "in", "-o", "out.parquet")
    cli("predict", model, "in", "-o", "out.csv")
    table = pq.read_table("out.parquet")
    assert table.select(["input_label", "id", "input_file", "text"]).to_pydict() == {
        "input_label": [None, "a/b", None, None, None, None],
        "id": [2, 1, None, 4, None, None],
        "input_file": [None, None, "mine", None, None, None],
        "text": ["two", "one", "三", "four", "five", "six"],
    }
    assert table["file"].to_pylist()[1:4] == ["label=a%2Fb/part-0.parquet", "m.csv", "n.jsonl.gz"]
    rows = table.to_pylist()
    assert [dict.fromkeys(table.column_names) | record for record in result.records] == rows
    assert read_table("out.csv") == [{name: str(value or "") for name, value in row.items()} for row in rows]


def test_a_folder_with_a_text_a_file_is_still_that(cli, model):
    Path("in").mkdir()
    Path("in/a.txt").write_text("one\ntwo", "utf-8")
    assert [(row["file"], row["text"]) for row in cli("predict", model, "in").records] == [("a.txt", "one\ntwo")]


def test_a_folder_that_would_give_wrong_rows_is_refused(cli, model):
    write_parquet("in/a.parquet", {"text": TEXTS})
    assert "Write outside" in cli("predict", model, "in", "-o", "in/out.parquet", ok=False).err
    Path("in/_delta_log").mkdir()
    assert "Delta table" in cli("predict", model, "in", ok=False).err


def test_a_failure_spares_the_earlier_output(cli, model, small_batches):
    write_parquet("in/a.parquet", {"text": TEXTS})
    write_parquet("in/b.parquet", {"text": TEXTS})
    whole = Path("in/b.parquet").read_bytes()
    Path("out.parquet").write_bytes(b"earlier")
    for damaged in (whole[:-20], whole[:4] + b"\xff" * 30 + whole[34:]):
        Path("in/b.parquet").write_bytes(damaged)
        assert "b.parquet: It cannot be read" in cli("predict", model, "in", "-o", "out.parquet", ok=False).err
        assert Path("out.parquet").read_bytes() == b"earlier"
        assert sorted(path.name for path in Path().iterdir()) == ["in", "out.parquet"]


def test_parquet_of_any_size_takes_bounded_memory(cli, model, monkeypatch):
    """One row group of 64 MB, which is past the limit on what is held whole."""
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 2**24)
    monkeypatch.setattr("textcnn.data.files.parquet_writer.ROW_GROUP_BYTES", 2**21)
    monkeypatch.setattr("textcnn.data.files.table.SAMPLE_CHARACTERS", 2**20)
    columns = {"text": ["hi"] * 2**10, "blob": [os.urandom(2**16) for _ in range(2**10)]}
    write_parquet("in.parquet", columns, write_batch_size=4)
    held, write, before = [], pq.ParquetWriter.write_table, pa.total_allocated_bytes()

    def measured(writer, table):
        held.append(pa.total_allocated_bytes() - before + tracemalloc.get_traced_memory()[0])
        write(writer, table)

    monkeypatch.setattr(pq.ParquetWriter, "write_table", measured)
    tracemalloc.start()  # What Arrow reads from a Python file is Python's memory.
    try:
        cli("predict", model, "in.parquet", "--column=text", "--jobs=1", "-o", "out.parquet")
    finally:
        tracemalloc.stop()
    assert max(held) < 2**25
    assert pq.read_table("out.parquet")["blob"].to_pylist() == columns["blob"]


@pytest.mark.slow
def test_the_spark_recipe_gives_the_commands_answers(cli, stored_model):
    pytest.importorskip("pyspark")
    shutil.copytree(stored_model(policy=Policy(precision=0.9, min_probability=0.6, min_scope=-99)), "out/model")
    texts = [*TEXTS, *(row["text"] for row in read_table(ROOT / "src/textcnn/data/sample.csv"))]
    rows = pa.table({"id": range(len(texts)), "day": [date(2024, 1, 2)] * len(texts), "text": texts})
    write_parquet("messages/a.parquet", rows[:300])
    write_parquet("messages/b.parquet", rows[300:])

    page = (ROOT / "docs/batches.md").read_text("utf-8").partition("## Spark")[2]
    script, command = re.findall(r"```(?:python|bash)\n(.*?)```", page, re.DOTALL)
    Path("label.py").write_text(script, "utf-8")
    shell(command, program=["bash", "-ec"], env={"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable})
    assert len(list(Path("labelled").glob("*.parquet"))) == 2

    cli("predict", "out/model", "messages", "-o", "expected.parquet")
    result, expected = pq.read_table("labelled").sort_by("id"), pq.read_table("expected.parquet")
    assert 0 < expected["label"].null_count < len(texts)
    for name in ("id", "day", "text", "label"):
        assert result[name] == expected[name]
    assert result["probability"].to_pylist() == pytest.approx(expected["probability"].to_pylist(), abs=2e-6)
    assert len(cli("predict", "out/model", "labelled").records) == len(texts)  # The command reads what Spark writes.


def test_the_columns_are_inferred_from_few_rows_if_those_are_large(monkeypatch):
    monkeypatch.setattr("textcnn.data.files.table.SAMPLE_CHARACTERS", 25)
    table = Table.of_lines(iter(["ten letters"] * 100), "lines")
    assert (len(table.sample()), len(list(table.lines))) == (3, 100)
