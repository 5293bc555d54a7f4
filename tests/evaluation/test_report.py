import re

import numpy as np
import pytest

from textcnn.evaluation.baselines import majority
from textcnn.evaluation.predictions import Predictions
from textcnn.evaluation.report import Report
from textcnn.evaluation.scores import summarise


def report(labels, predicted):
    rows = np.arange(len(labels))
    labels, predicted = (np.fromiter(zip(column), object) for column in (labels, predicted))
    answers = Predictions(False, rows, rows, rows, labels, predicted, np.full(len(rows), 0.9))
    baselines = {"majority": summarise([answers.by(majority(labels, len(rows)))])}
    return Report("name", summarise([answers]) | {"baselines": baselines, "cut_share": 0}, answers, {})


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
