"""What a model has to beat, on the same split."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import regex
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.svm import LinearSVC

from textcnn.config.schema import TrainerSettings
from textcnn.data.splits import Split
from textcnn.runtime.settings import TokenizerSettings
from textcnn.runtime.task import Task, relative
from textcnn.runtime.text.tokenizers import WordTokenizer
from textcnn.runtime.text.vocabulary import number_tokens

BIGRAM_BUCKETS = 2**21 - 9
MAX_WEIGHTS = 5 * 10**7
MAX_WORK = 3 * 10**9  # classes times non-zero features: some minutes
TUNED_BELOW_WORK = 10**7


class _WordsAndCharacters(WordTokenizer):
    """Chinese does better as characters and their bigrams than as words. No model is kept, so nothing is masked."""

    def mask(self, text: str) -> str:
        return text

    def placeholder(self, match: regex.Match[str]) -> str:
        return match[0]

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


def tfidf(
    counts: sparse.csr_array,
    task: Task,
    targets: np.ndarray,
    split: Split,
    trainer: TrainerSettings,
    row_weights: np.ndarray | None = None,
) -> np.ndarray | None:
    """A linear SVM's answers on the test rows, in the form of `targets`. None if it would take too long."""
    # It gets the rows that the network gets: under a refit, the validation rows come after the training rows.
    rows = (split.for_refit() if trainer.refit else split).train
    truth, train = targets[rows], counts[rows]
    classes = len(np.unique(truth)) if task.exclusive else len(task.classes)
    work = train.nnz * (1 if classes == 2 else classes)
    if work > MAX_WORK or classes < 2:
        return None
    frequency = np.bincount(train.indices, minlength=train.shape[1])
    kept = np.sort(np.argsort(-frequency, kind="stable")[: min(np.count_nonzero(frequency), MAX_WEIGHTS // classes)])
    weighting = TfidfTransformer(sublinear_tf=True)
    row_weights = np.ones(len(targets)) if row_weights is None else row_weights
    weights, is_balanced = relative(row_weights[rows]), trainer.class_weights == "balanced"
    if task.exclusive and not is_balanced:
        weights *= task.class_weights(trainer.class_weights, truth)[truth]
    svms = _SVMs(weighting.fit_transform(train[:, kept]), weights, len(split.train), is_balanced)
    held_out = split.validation if len(split.validation) else split.train
    validation = weighting.transform(counts[held_out][:, kept])
    test = weighting.transform(counts[split.test][:, kept])

    if not task.exclusive:
        both = svms.scores(truth, sparse.vstack((validation, test)), final=False)
        scores = svms.scores(truth, test, final=True) if svms.refits else both[len(held_out) :]
        return task.with_thresholds(both[: len(held_out)], targets[held_out], row_weights[held_out]).decide(scores)
    if work >= TUNED_BELOW_WORK or not len(split.validation) or np.ptp(truth[: len(split.train)]) == 0:
        return svms.fit(truth, 1, final=True).predict(test)
    candidates = (svms.fit(truth, cost, final=False) for cost in (1.0, 0.3, 3.0))
    best = max(candidates, key=lambda svm: svm.score(validation, targets[held_out], row_weights[held_out]))
    return (svms.fit(truth, best.C, final=True) if svms.refits else best).predict(test)


@dataclass(frozen=True)
class _SVMs:
    """A `final` fit takes all the rows. The others leave out any validation rows among them."""

    features: sparse.csr_array
    row_weights: np.ndarray
    training_rows: int
    balanced: bool

    @property
    def refits(self) -> bool:
        return self.features.shape[0] > self.training_rows

    def fit(self, labels: np.ndarray, cost: float, final: bool) -> LinearSVC:
        features = self.features[: self.training_rows] if self.refits and not final else self.features
        svm = LinearSVC(C=cost, dual=True, tol=0.01, class_weight="balanced" if self.balanced else None, random_state=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return svm.fit(features, labels[: features.shape[0]], self.row_weights[: features.shape[0]])

    def scores(self, truth: np.ndarray, features: sparse.csr_array, final: bool) -> np.ndarray:
        """[texts, labels], from an SVM a label."""
        columns = []
        for has_label in truth.T:
            if 0 < has_label[: None if final else self.training_rows].mean() < 1:
                columns.append(self.fit(has_label, 0.3, final).decision_function(features))
            else:
                columns.append(np.full(features.shape[0], 2.0 * has_label[0] - 1))
        return np.column_stack(columns)
