from pathlib import Path

import datasets

from textcnn.config.schema import DatasetSettings
from textcnn.data.sources import read_dataset

from helpers import QUICK, free_port, keyword_rows, metrics, read_table, shell, write_table


def test_a_local_dataset_folder(cli):
    features = datasets.Features(
        title=datasets.Value("string"), body=datasets.Value("string"), topic=datasets.ClassLabel(names=["Art", "Sport"])
    )
    Path("set/data").mkdir(parents=True)
    for split, counts in {"train": {0: 20, 1: 20}, "test": {0: 2, 1: 2, -1: 1}}.items():
        rows = [{"title": "Title", "body": text, "topic": label} for text, label in keyword_rows(counts)]
        datasets.Dataset.from_list(rows, features).to_parquet(f"set/data/{split}-00000-of-00001.parquet")
    log = cli("train", "dataset=hub", "dataset.path=set", "dataset.text=[title,body]", "output=out", *QUICK).err
    assert "Skipped 1 rows without a label" in log
    assert metrics("out")["rows"] == {"train": 36, "validation": 4, "test": 4}
    assert [(row["text"][:10], row["label"]) for row in read_table("out/predictions.csv")[1:3]] == [
        ("Title keya", "Art"),
        ("Title keyb", "Sport"),
    ]


def test_csv_cells_stay_text_and_edits_show(tmp_path):
    for rows in ([("NA", "007"), ("null", "1")], [("NB", "008"), ("null", "1")]):
        write_table(tmp_path / "train.csv", rows)
        assert [
            (row.text, *row.labels) for row in read_dataset(DatasetSettings(name="hub", path=str(tmp_path))).rows
        ] == rows


def test_an_unreachable_hub(tmp_path):
    env = {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    assert (
        "HF_ENDPOINT" in shell("train", "dataset=hub", "dataset.path=a/b", *QUICK, cwd=tmp_path, env=env, ok=False).err
    )
