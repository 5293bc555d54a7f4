from collections import Counter
from itertools import pairwise
from math import log, sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import LinearSVC

import textcnn
from textcnn.runtime.ngrams import NGramScorer
from textcnn.runtime.task import SingleLabel
from textcnn.training.calibration import HeldOut
from textcnn.training.corpus import Examples
from textcnn.training.ngrams import fit_linear_path

from helpers import pack

RNG = np.random.default_rng(0)
TRAINING = [RNG.integers(0, 12, RNG.integers(0, 7)).tolist() for _ in range(90)]
LABELS = np.array([sum(text) % 3 for text in TRAINING])
PATH = fit_linear_path(Examples(pack(TRAINING), LABELS), np.arange(90), SingleLabel("abc"), np.ones(3))


def ngrams(text):
    return [*filter(None, text), *pairwise([0, *text, 0])]


TEXTS_WITH = Counter(ngram for text in TRAINING for ngram in set(ngrams(text)))
IDF = {ngram: log(91 / (1 + n)) + 1 for ngram, n in TEXTS_WITH.items() if n >= 2}


def features(text):
    norm = sqrt(sum(IDF.get(ngram, 0) ** 2 for ngram in ngrams(text))) or 1
    return [ngrams(text).count(ngram) * idf / norm for ngram, idf in IDF.items()]


SVM = LinearSVC(C=0.5, tol=1e-6).fit(list(map(features, TRAINING)), LABELS)


def log_count_ratio(ngram, label):
    """The odds of the label given the n-gram, with one more text of average odds, over the odds given any n-gram."""
    occurrences = [(each, LABELS[n]) for n, text in enumerate(TRAINING) for each in set(ngrams(text)) if each in IDF]
    prior = np.mean([of_text == label for _, of_text in occurrences])
    posterior = (occurrences.count((ngram, label)) + prior) / (TEXTS_WITH[ngram] + 1)
    return log(posterior / (1 - posterior)) - log(prior / (1 - prior))


BAYES = np.array([[log_count_ratio(ngram, label) for label in range(3)] for ngram in IDF])


@given(st.lists(st.lists(st.integers(0, 14), max_size=9), min_size=1, max_size=5), st.booleans())
def test_it_is_an_svm_plus_naive_bayes_over_words_and_pairs(texts, compiled):
    weights, bias = PATH.mixed([0.5, 2])
    scorer, logits = NGramScorer(weights, 3), np.tile(bias.astype(float), (len(texts), 1))
    if compiled:
        scorer.warm_up()
    scorer.add_logits(pack(texts), logits)
    rows = np.array(list(map(features, texts)))
    apart = np.stack((0.4 * SVM.decision_function(rows), 0.2 * rows @ BAYES), axis=2)
    np.testing.assert_allclose(PATH.logits(pack(texts)), apart, atol=0.02)
    np.testing.assert_allclose(logits, apart @ [0.5, 2], atol=0.02)


@pytest.mark.parametrize("shares", [(2, 0.2), (0, 2)])
def test_calibration_finds_each_linear_models_share(shares):
    rng = np.random.default_rng(0)
    network, linear = rng.normal(size=(4000, 3)), rng.normal(size=(4000, 3, 2))
    labels = (0.7 * (network + linear @ shares) + rng.gumbel(size=(4000, 3))).argmax(1)
    calibration = HeldOut(network, linear, np.eye(3)[labels], np.ones(4000, bool), np.ones(4000)).calibrate(
        SingleLabel("abc")
    )
    assert [calibration.scale, *calibration.linear_shares] == pytest.approx([0.7, *shares], rel=0.1, abs=0.06)


def test_a_pair_that_one_text_alone_has_is_not_saved():
    assert len(PATH.keys) - 1 == len(IDF) < len(TEXTS_WITH)


@pytest.fixture(scope="module")
def model():
    texts = [
        f"{mood} w{n % 5} 服务{chinese} {n}"
        for n in range(30)
        for mood, chinese in (("good", "好"), ("not good", "差"))
    ]
    classifier = textcnn.TextClassifier(embedding="rand", maps=4, max_epochs=2, overrides=["embedding.dim=8"])
    return classifier.fit(texts, ["yes", "no"] * 30).predictor_


@given(st.lists(st.sampled_from(["good", "not", " ", " ", "服务", "好看", "差劲", "new", "!"])).map("".join))
def test_both_paths_terms_add_up_to_the_logit(model, text):
    explanation = model.explain(text)
    total = explanation.bias + sum(phrase.weight for phrase in explanation.phrases)
    assert total == pytest.approx(model.decision_function([text]).max(), abs=1e-4)


def test_a_pair_is_explained_by_its_two_words(model):
    assert model.explain("zzz zzz not good zzz zzz", "no").strongest()[0].text in ("not", "not good")
    assert "not good" in [phrase.text for phrase in model.explain("not good", "no").phrases]


def test_an_unknown_chinese_word_is_read_as_its_characters(model):
    spelled, apart, unknown = model.decision_function(["差劲", "差 劲", "zzz"])
    np.testing.assert_allclose(spelled, apart)
    assert abs(spelled - unknown).max() > 0.1
    assert {phrase.text for phrase in model.explain("差劲").phrases} <= {"差", "劲", "差劲"}
    assert model.explain("差劲", "no").strongest()[0].text.startswith("差")
