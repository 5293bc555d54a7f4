"""What a model has to beat, on the same split."""

import warnings
from collections import Counter
from collections.abc import Iterable

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.svm import LinearSVC

from textcnn.config.schema import TrainerSettings
from textcnn.data.splits import Split
from textcnn.data.targets import Labels
from textcnn.runtime.settings import TokenizerSettings
from textcnn.runtime.text.tokenizers import WordTokenizer
from textcnn.runtime.text.vocabulary import number_tokens
from textcnn.training.calibration import choose_thresholds

BIGRAM_BUCKETS = 2**21 - 9
MAX_WEIGHTS = 5 * 10**7
MAX_WORK = 3 * 10**9  # classes times non-zero features: some minutes
TUNED_BELOW_WORK = 10**7


def majority(labels: Labels, rows: int) -> Labels:
    [(commonest, _)] = Counter(tuple(sorted(names)) for names in labels).most_common(1)
    return [commonest] * rows


class _WordsAndCharacters(WordTokenizer):
    """Chinese does better as characters and their bigrams than as words."""

    def segment(self, run: str) -> list[str]:
        return list(run)


def count_ngrams(texts: Iterable[str]) -> sparse.csr_array:
    """[texts, features]: counts of words, and of hashed bigrams."""
    words, packed = number_tokens(map(_WordsAndCharacters(TokenizerSettings()), texts))
    blocks = []
    for start in range(0, len(packed), 20_000):
        part = packed.take(np.arange(start, min(start + 20_000, len(packed))))
        following = np.roll(part.ids, -1).astype(np.int64) + 1
        following[part.offsets[1:][part.lengths > 0] - 1] = 0  # The end of a text.
        bigrams = len(words) + (part.ids * np.int64(1_000_003) + following * 7919) % BIGRAM_BUCKETS
        features = np.column_stack((part.ids, bigrams)).astype(np.int32).ravel()
        arrays = np.ones(len(features), np.float32), features, 2 * part.offsets.astype(np.int32)
        blocks.append(sparse.csr_array(arrays, (len(part), len(words) + BIGRAM_BUCKETS)))
        blocks[-1].sum_duplicates()
    return sparse.vstack(blocks, "csr")


def tfidf(counts: sparse.csr_array, targets: np.ndarray, split: Split, trainer: TrainerSettings) -> np.ndarray | None:
    """A linear SVM's answers on the test rows, in the form of `targets`. None if it would take too long."""
    fitted = (split.for_refit() if trainer.refit else split).train  # It gets the rows that the network gets.
    refit = len(fitted) > len(split.train)
    truth, train = targets[fitted], counts[fitted]
    classes = truth.shape[1] if truth.ndim == 2 else len(np.unique(truth))
    work = train.nnz * (1 if classes == 2 else classes)
    if work > MAX_WORK or classes < 2:
        return None
    frequency = np.bincount(train.indices, minlength=train.shape[1])
    kept = np.sort(np.argsort(-frequency, kind="stable")[: min(np.count_nonzero(frequency), MAX_WEIGHTS // classes)])
    weighting = TfidfTransformer(sublinear_tf=True)
    train = weighting.fit_transform(train[:, kept])
    # With no validation rows, the training rows stand in.
    held = split.validation if len(split.validation) else split.train
    validation, test = (weighting.transform(counts[rows][:, kept]) for rows in (held, split.test))

    def fit(labels: np.ndarray, c: float, rows: int | None = None) -> LinearSVC:
        """On the first so many rows. Any validation rows come last."""
        balanced = "balanced" if trainer.class_weights == "balanced" else None
        svm = LinearSVC(C=c, dual=True, tol=0.01, class_weight=balanced, random_state=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return svm.fit(train if rows is None else train[:rows], labels[:rows])

    unrefitted = len(split.train) if refit else None
    if truth.ndim == 1:
        if work >= TUNED_BELOW_WORK or not len(split.validation) or np.ptp(truth[:unrefitted]) == 0:
            return fit(truth, 1).predict(test)
        svms = (fit(truth, c, unrefitted) for c in (1.0, 0.3, 3.0))
        best = max(svms, key=lambda svm: svm.score(validation, targets[held]))
        return (fit(truth, best.C) if refit else best).predict(test)

    def scores(features: sparse.csr_array, rows: int | None) -> np.ndarray:
        return np.column_stack(
            [
                fit(column, 0.3, rows).decision_function(features)
                if 0 < column[:rows].mean() < 1
                else np.full(features.shape[0], 2.0 * column[0] - 1)
                for column in truth.T
            ]
        )

    both = scores(sparse.vstack((validation, test)), unrefitted)
    return (scores(test, None) if refit else both[len(held) :]) >= choose_thresholds(both[: len(held)], targets[held])
