import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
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
from textcnn.evaluation.scores import Confusion, score, summarise
from textcnn.runtime.settings import TokenizerSettings
from textcnn.runtime.task import MultiLabel, SingleLabel, Task
from textcnn.runtime.text.tokenizers import build_tokenizer
from textcnn.studies.fits import Fits
from textcnn.studies.paired import paired_difference

SETS = st.sets(st.sampled_from("abcd"))


def predictions(labels, predicted, probabilities=None, multilabel=False):
    columns = (np.fromiter((tuple(sorted(names)) for names in column), object) for column in (labels, predicted))
    return Predictions(
        (MultiLabel if multilabel else SingleLabel)(()), *[np.arange(len(labels))] * 4, *columns, probabilities
    )


@given(st.lists(st.tuples(SETS, SETS)))
def test_multi_label_scores_equal_scikit_learns(pairs):
    labels, predicted = zip(({"a", "b"}, {"a"}), *pairs, strict=True)
    truth, answers = map(MultiLabelBinarizer().fit(labels + predicted).transform, (labels, predicted))
    expected = {f"{kind}_f1": metrics.f1_score(truth, answers, average=kind) for kind in ("macro", "micro")}
    expected["accuracy"] = metrics.accuracy_score(truth, answers)
    assert score(predictions(labels, predicted, multilabel=True)) == pytest.approx(expected)


def single_label(rng, classes, rows, accuracy):
    """Equal classes whose mistakes spread evenly, so that the true macro-F1 is the accuracy."""
    labels = np.repeat(np.arange(classes), rows)
    shift = rng.integers(1, classes, len(labels)) * (rng.random(len(labels)) > accuracy)
    return predictions(labels[:, None].tolist(), ((labels + shift) % classes)[:, None].tolist())


def multi_label(rng, classes, rows, f1):
    """Ever rarer labels, each with as many false positives as false negatives."""
    shares = 0.3 / np.arange(1, classes + 1)
    truth = rng.random((rows, classes)) < shares
    answers = rng.random(truth.shape) < np.where(truth, f1, (1 - f1) * shares / (1 - shares))
    return predictions(*([np.flatnonzero(row).tolist() for row in table] for table in (truth, answers)), None, True)


@pytest.mark.parametrize(
    ("draw", "classes", "rows", "truth"),
    [
        (single_label, 77, 3, 0.8),
        (single_label, 77, 3, 0.5),
        (single_label, 200, 2, 0.8),
        (single_label, 200, 2, 0.5),
        (single_label, 2, 75, 0.8),
        (single_label, 10, 20, 0.9),
        (multi_label, 20, 200, 0.6),
    ],
)
def test_f1_intervals_hold_the_truth_and_are_not_much_wider_than_they_must_be(draw, classes, rows, truth):
    rng = np.random.default_rng(0)
    summaries = [summarise([draw(rng, classes, rows, truth)]) for _ in range(200)]
    for name in sorted(summaries[0].keys() & {"macro_f1", "micro_f1"}):
        low, high = (np.array([summary["intervals"][name][end] for summary in summaries]) for end in ("low", "high"))
        coverage = np.mean((low <= truth) & (truth <= high))
        needed = 2 * np.quantile([abs(summary[name] - truth) for summary in summaries], 0.95)
        print(f"{name} {classes} x {rows} at {truth}: {coverage:.1%}, width {np.mean(high - low):.3f} for {needed:.3f}")
        assert coverage >= 0.9
        assert np.mean(high - low) < 1.35 * needed


def test_accuracy_has_wilsons_interval_and_replications_narrow_none():
    fit = predictions("aaaaabbbbb", "aaaabbbbaa")
    expected = stats.binomtest(7, 10).proportion_ci(method="wilson")._asdict()
    assert summarise([fit])["intervals"]["accuracy"] == pytest.approx(expected)
    for name, bounds in summarise([fit] * 3, repeats=3)["intervals"].items():
        assert bounds == pytest.approx(summarise([fit])["intervals"][name])


def test_the_variance_and_the_influences_of_f1_against_scikit_learn():
    def f1(weights):
        return metrics.f1_score(labels, predicted, average="macro", sample_weight=weights)

    labels, predicted = list("aaabbbccdd"), list("aabbbccaaa")
    ours = Confusion(predictions(labels, predicted)).f1_scores()["macro_f1"]
    gradient = np.array([f1(1 + 1e-6 * row) - ours.value for row in np.eye(10)]) / 1e-6
    assert ours.variance == pytest.approx(gradient @ gradient, rel=1e-4)
    assert ours.influence == pytest.approx([ours.value - f1(1 - row) for row in np.eye(10)])


@pytest.mark.parametrize(("classes", "rows"), [(200, 2), (5, 24)])
def test_two_equal_models_rarely_differ_in_macro_f1(classes, rows):
    def fits():
        f1 = Confusion(single_label(rng, classes, rows, 0.8)).f1_scores()["macro_f1"]
        return Fits(np.array([[f1.value]]), 0.25, np.arange(classes * rows), f1.influence)

    rng = np.random.default_rng(0)
    differences = [paired_difference([(fits(), fits())]) for _ in range(150)]
    assert np.mean([low <= 0 <= high for _, low, high in differences]) >= 0.92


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
        Task.of([row.labels for row in rows]),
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


def test_tfidf_reads_the_numbers_and_addresses_that_a_model_masks():
    codes = ["error 4100017", "error 4100023", "call 020 7946 0958", "call 020 7946 0959", "a@b.org", "c@d.org"]
    targets, rows = np.arange(60) % 6, np.arange(60)
    split = Split("final", rows[:48], rows[:0], rows[48:])
    answers = tfidf(count_ngrams(codes * 10), SingleLabel(codes), targets, split, TrainerSettings())
    assert answers.tolist() == targets[48:].tolist()
