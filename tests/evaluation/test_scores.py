import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from textcnn.config.schema import DatasetSettings, TrainerSettings
from textcnn.data.sources import read_dataset
from textcnn.data.splits import Split
from textcnn.evaluation.baselines import count_ngrams, tfidf
from textcnn.evaluation.predictions import Predictions
from textcnn.evaluation.scores import score, summarise
from textcnn.runtime.settings import TokenizerSettings
from textcnn.runtime.text.tokenizers import build_tokenizer

SETS = st.sets(st.sampled_from("abcd"))


def predictions(labels, predicted, probabilities=None, multilabel=False):
    columns = (np.fromiter((tuple(sorted(names)) for names in column), object) for column in (labels, predicted))
    return Predictions(multilabel, *[np.arange(len(labels))] * 3, *columns, probabilities)


@given(st.lists(st.tuples(SETS, SETS)))
def test_multi_label_scores_equal_scikit_learns(pairs):
    labels, predicted = zip(({"a", "b"}, {"a"}), *pairs, strict=True)
    truth, answers = map(MultiLabelBinarizer().fit(labels + predicted).transform, (labels, predicted))
    expected = {f"{kind}_f1": metrics.f1_score(truth, answers, average=kind) for kind in ("macro", "micro")}
    expected["accuracy"] = metrics.accuracy_score(truth, answers)
    assert score(predictions(labels, predicted, multilabel=True)) == pytest.approx(expected)


def test_intervals_hold_the_truth_about_95_times_in_100():
    rng, classes, hits = np.random.default_rng(0), np.array(["a", "b"]), []
    for _ in range(150):
        labels = rng.integers(0, 2, 150)
        summary = summarise([predictions(classes[labels], classes[labels ^ (rng.random(150) < 0.2)])])
        hits.append([bounds["low"] <= 0.8 <= bounds["high"] for bounds in summary["intervals"].values()])
    assert np.mean(hits, 0) == pytest.approx([0.95, 0.95], abs=0.045)


def test_a_perfect_score_on_few_rows_leaves_doubt():
    intervals = summarise([predictions("abab", "abab")])["intervals"]
    assert [bounds["low"] for bounds in intervals.values()] == pytest.approx([0.51, 0.51], abs=0.01)


def test_calibration_error():
    answers = predictions("aaaaaa", "aaabab", np.array([0.95, 0.95, 0.95, 0.95, 0.6, 0.6]))
    assert summarise([answers])["calibration_error"] == pytest.approx(4 / 6 * (0.95 - 0.75) + 2 / 6 * (0.6 - 0.5))


def test_the_baseline_is_as_good_as_scikit_learns_usual_pipeline():
    rows = read_dataset(DatasetSettings()).rows
    texts, targets = [row.text for row in rows], np.unique([row.labels[0] for row in rows], return_inverse=True)[1]
    ours = tfidf(
        count_ngrams(texts),
        targets,
        Split("final", np.arange(400), np.arange(0), np.arange(400, 600)),
        TrainerSettings(),
    )
    words = TfidfVectorizer(
        tokenizer=build_tokenizer(TokenizerSettings()), token_pattern=None, ngram_range=(1, 2), sublinear_tf=True
    )
    theirs = make_pipeline(words, LinearSVC()).fit(texts[:400], targets[:400]).predict(texts[400:])
    assert (ours == theirs).mean() > 0.95
    assert (ours == targets[400:]).mean() == pytest.approx((theirs == targets[400:]).mean(), abs=0.02)
