import numpy as np
import pytest

import textcnn
from textcnn.config.compose import compose_settings
from textcnn.data.sources import read_dataset

from helpers import QUICK, read_table, write_table


@pytest.mark.parametrize("multilabel", [False, True])
def test_a_rare_class_is_judged_by_its_own_confidence(cli, mirror, multilabel):
    rows = read_dataset(compose_settings(["dataset=trec"]).dataset).rows
    rare = [(row.text, "rare") for row in rows if row.labels == ("ENTY",)][:14]
    rest = [(row.text, *row.labels) for row in rows if row.labels[0] in ("NUM", "LOC", "HUM")][:786]
    wrong = np.flatnonzero([text.startswith("How many") for text, _ in rest])[:3] + 14
    rows = [*rare, *rest]
    for row, label in zip(wrong, ["LOC", "HUM", "NUMM"], strict=True):
        rows[row] = rows[row][0], label
    if multilabel:
        rows[-1] = rows[-1][0], "NUM|LOC"
    write_table("rows.csv", [(n, *row) for n, row in enumerate(rows)], ("id", "text", "label"))
    cli("audit", "rows.csv", *QUICK, "protocol.folds=3", "trainer.max_epochs=6", "-o", "suspects.csv")
    first = {int(row["id"]) for row in read_table("suspects.csv")[:40]}
    assert first.issuperset(wrong)
    assert len(first & set(range(14))) <= (7 if multilabel else 3)


def test_a_misspelt_class_of_many_rows_is_not_excused(mirror):
    rows = read_dataset(compose_settings(["dataset=trec"]).dataset).rows
    rows = [row for row in rows if row.labels[0] in ("NUM", "LOC", "HUM")][:800]
    labels = np.array([row.labels[0] for row in rows], object)
    labels[np.flatnonzero(labels == "NUM")[:8]] = "NMU"
    overrides = ["embedding=rand", "protocol.folds=3", "trainer.max_epochs=6"]
    ranked = textcnn.audit([row.text for row in rows], labels, overrides)
    assert (ranked.label[:30] == "NMU").sum() == 8
