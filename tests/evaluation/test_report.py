import csv
import html
import io
import os
import re
from pathlib import Path

import numpy as np
import pytest

from textcnn.evaluation.predictions import Predictions, majority
from textcnn.evaluation.report import Report
from textcnn.evaluation.scores import summarise
from textcnn.runtime.task import SingleLabel

from helpers import QUICK, keyword_rows, read_table, write_table


def report(labels, predicted):
    rows = np.arange(len(labels))
    labels, predicted = (np.fromiter(zip(column), object) for column in (labels, predicted))
    answers = Predictions(SingleLabel(()), rows, rows, rows, rows, labels, predicted, np.full(len(rows), 0.9))
    baselines = {"majority": summarise([answers.by(majority(labels, len(rows)))])}
    return Report(
        "name",
        summarise([answers]) | {"baselines": baselines, "cut_share": 0},
        answers,
        {},
    )


@pytest.mark.parametrize(("labels", "predicted", "advises"), [("aaaa", "aaaa", False), ("aabb", "aaaa", True)])
def test_only_a_model_at_chance_gets_advice(caplog, labels, predicted, advises):
    report(labels, predicted).log()
    assert ("Try more rows" in caplog.text) == advises


@pytest.mark.parametrize("classes", [20, 77])
def test_the_worst_classes_and_commonest_confusions_come_first_and_nothing_scrolls(classes):
    names = [f"<c{number}>" for number in range(classes)]
    predicted = names * 4
    predicted[17::classes] = ["<c3>", "<c3>", "<c3>", "<c17>"]
    predicted[5] = "<c6>"
    page = report(names * 4, predicted).html(with_texts=False)

    sections = dict(re.findall(r"<h2>(.*?)</h2>(.*?)(?=<h2>|$)", page, re.DOTALL))
    listed = {title: re.findall(r"&lt;c(\d+)&gt;", body) for title, body in sections.items()}
    assert list(listed)[:2] == ["Worst classes", "Commonest confusions"]
    assert listed["Worst classes"][:4] == ["17", "3", "5", "6"]
    assert listed["Commonest confusions"] == ["17", "3", "5", "6"]
    assert len({*listed["Worst classes"], *listed["The other classes"]}) == classes
    assert "&lt;c17&gt; → &lt;c3&gt;: 3" in sections["Confusion matrix"]
    assert not re.search(r"<c\d|max-height|overflow(-[xy])?:", page)


def test_a_page_has_the_terminals_warnings_and_a_spreadsheets_row_numbers(cli):
    rows = [[text, label] for text, label in keyword_rows({"a": 40, "b": 40})]
    rows[0][0] += "\non two lines"
    rows[1][1], rows[2][1] = "", "A"
    write_table("rows.csv", [*rows[:3], [], *rows[3:]])
    logs = {
        "out": cli("train", "rows.csv", *QUICK, "output=out"),
        "new": cli("evaluate", "out", "rows.csv", "-o", "new"),
    }
    sheet = [None, *csv.reader(io.StringIO(Path("rows.csv").read_text("utf-8")))]
    for folder, result in logs.items():
        page = html.unescape(Path(folder, "report.html").read_text("utf-8"))
        warnings = [
            line for line in result.err.splitlines() if line.startswith(("Skipped 1 rows", "Reading the label"))
        ]
        assert len(warnings) == 2
        assert all(f"<li>{warning}" in page for warning in warnings)
        assert all(sheet[int(row["sheet_row"])][0] == row["text"] for row in read_table(f"{folder}/predictions.csv"))
        shown = re.findall(r'<td>(\d+)\s*<td class="text" dir="auto">(.*?)\s*<td', page, re.DOTALL)
        assert shown
        assert all(sheet[int(number)][0] == re.sub("</?mark>", "", text) for number, text in shown)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_a_private_output_stays_private(cli, sample_run):
    arguments = "evaluate", sample_run, sample_run / "predictions.csv", "-o", "scored"
    cli(*arguments)
    modes = {Path("scored"): 0o700, Path("scored/predictions.csv"): 0o600}
    for path, mode in modes.items():
        path.chmod(mode)
    cli(*arguments)
    assert {path: path.stat().st_mode & 0o777 for path in modes} == modes
