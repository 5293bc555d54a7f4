"""Prediction from raw text."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from . import explanation
from .errors import listing, require
from .explanation import Explanation
from .folder import read_model, save_model
from .forks import fork_safe_lock
from .inputs import as_labels, as_texts, in_batches
from .model import SavedModel
from .ngrams import NGramScorer
from .scope import LOWEST_SCORE
from .scorer import Shortcut, build_scorer
from .task import Label
from .text.encoder import Encoder
from .text.packed import Packed
from .text.spans import piece_spans, token_spans
from .text.tokenizers import build_tokenizer
from .text.vocabulary import Vocabulary

BATCH_TEXTS = 512
SCORED_TEXTS = 2048  # Each step of scoring has its own tables, which stay in the cache for a batch.
WARM_WORDS = 8192  # A whole vocabulary would take as long again as the rest of loading.
SHORTCUT_TEXTS = 16
_ALL_KNOWN = np.ones(SHORTCUT_TEXTS, bool)


class Answers(NamedTuple):
    labels: np.ndarray  # each text's label, or the list of its labels; None where the model abstains
    confidence: np.ndarray  # the probability that the whole answer is right
    probabilities: np.ndarray  # [texts, classes]
    known: np.ndarray  # False for a text with no known token, which passes no threshold
    answered: np.ndarray  # False where the model abstains
    best: np.ndarray  # the labels that it would give if it never abstained
    reasons: np.ndarray  # None where it answers, and otherwise "unsure", "out_of_scope" or "no_known_word"


class Predictor:
    """A trained classifier. A text's result does not depend on the texts that come with it.

    The methods take a list of texts, or a table with the `columns` that the model was trained on.
    """

    def __init__(self, model: SavedModel) -> None:
        self.saved = model
        self.task = model.task
        self.classes_ = model.task.class_array
        self.columns = list(model.columns)
        self.policy = model.policy
        self.texts_cut = 0  # so far, of those that were longer than the model reads
        self.texts_unknown = 0  # and of those with no known token
        self._tokenizer = build_tokenizer(model.tokenizer)
        self._vocabulary = Vocabulary(model.words, model.tokenizer)
        self._encode = Encoder(self._tokenizer, self._vocabulary)
        self._scorer = build_scorer(model)
        self._ngrams = NGramScorer(model.ngrams, len(model.classes)) if model.ngrams else None
        self._prior_logits = prior_logits(model)
        self._lock = fork_safe_lock()  # Servers call one model from many threads, and the caches change.
        self._shortcut: Shortcut | None = None  # once the encoder has loaded its kernels

    def predict(self, texts: Any) -> np.ndarray:
        """Each text's label, or the list of its labels. None where the model's policy abstains."""
        if self.policy or not self.task.exclusive:
            return self.classify(texts).labels
        return self.classes_.take(self.decision_function(texts).argmax(1))

    def predict_proba(self, texts: Any) -> np.ndarray:
        """[texts, classes], in the order of `classes_`."""
        return self.task.probabilities(self.decision_function(texts))

    def decision_function(self, texts: Any) -> np.ndarray:
        """The logits: [texts, classes]."""
        logits = self._score_few(texts)
        return self._score_many(texts)[0] if logits is None else logits

    def score(self, texts: Any, labels: Any, sample_weight: Any = None) -> float:
        """Accuracy. Under multi-label, all of a text's labels must be right. An abstention is not right."""
        answers, truth = self.classify(texts), as_labels(labels, self.saved.classes)
        require(len(answers.best) == len(truth), f"There are {len(answers.best)} texts but {len(truth)} labels.")
        weights = np.ones(len(truth)) if sample_weight is None else np.asarray(sample_weight, float)
        is_valid = weights.shape == (len(truth),) and (weights >= 0).all() and 0 < weights.sum() < np.inf
        require(truth, "There are no texts to score.")
        require(is_valid, "sample_weight must have a number for each text: none negative, and not all 0.")
        return float(np.average(answers.answered & self.task.is_right(answers.best, truth), weights=weights))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a model folder, for `textcnn.load` and the command line. It replaces a model, and no other file."""
        save_model(self.saved, folder)

    def in_scope(self, texts: Any) -> np.ndarray:
        """A score for each text: the higher, the more it is like the training texts."""
        texts = list(as_texts(texts, self.columns))
        return self._in_scope(texts, *self._score(texts))

    def classify(self, texts: Any, threshold: float = 0) -> Answers:
        """The labels, together with their probabilities.

        A text is answered if the model's policy accepts it, and its confidence is at least `threshold`.
        """
        if self.policy:
            texts = list(as_texts(texts, self.columns))  # They are read twice.
        logits, known = self._score(texts)
        probabilities = self.task.probabilities(logits)
        chosen = self.task.decide(probabilities)
        if not self.task.exclusive:  # A text with no known token passes no threshold.
            chosen[~known] = False
        best, confidence = self.task.answers(chosen), self.task.likelihood(probabilities, chosen)
        reasons = np.empty(len(best), object)  # None throughout
        if not self.policy and not threshold:
            return Answers(best, confidence, probabilities, known, np.ones(len(best), bool), best, reasons)
        is_sure, is_in_scope = confidence >= threshold, np.ones(len(best), bool)
        if self.policy:
            is_sure &= confidence >= self.policy.min_probability
            is_in_scope = self._in_scope(texts, logits, known) >= self.policy.min_scope
        # Where several reasons hold, the last says the most.
        reasons[~is_sure] = "unsure"
        reasons[~is_in_scope] = "out_of_scope"
        reasons[~known] = "no_known_word"
        answered = is_sure & is_in_scope & known
        labels = best.astype(object)
        labels[~answered] = None
        return Answers(labels, confidence, probabilities, known, answered, best, reasons)

    def _in_scope(self, texts: list[str], logits: np.ndarray, known: np.ndarray) -> np.ndarray:
        scope, highest = self.saved.scope, logits.max(1)
        if not scope or not texts:
            return highest
        terms = []
        for batch in in_batches(texts, BATCH_TEXTS):
            with self._lock:
                packed = self._encode(batch)
                features = self._scorer.features(packed)
            assert features is not None  # The scope was fitted to them.
            terms.append(scope.score(packed, features, self.saved.table))
        return np.where(known, np.maximum(highest + np.concatenate(terms), LOWEST_SCORE), LOWEST_SCORE)

    def _score(self, texts: Any, count: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """The logits, and which texts have a known token."""
        if (logits := self._score_few(texts)) is not None:
            return logits, _ALL_KNOWN[: len(logits)].copy()
        return self._score_many(texts, count)

    def _score_many(self, texts: Any, count: bool = True) -> tuple[np.ndarray, np.ndarray]:
        texts = as_texts(texts, self.columns)
        batches = [self._score_batch(batch, count) for batch in in_batches(texts, SCORED_TEXTS)]
        if len(batches) == 1:
            return batches[0]
        nothing = np.empty((0, len(self.classes_))), np.empty(0, bool)
        logits, known = zip(nothing, *batches, strict=True)
        return np.concatenate(logits), np.concatenate(known)

    def _score_few(self, texts: Any) -> np.ndarray | None:
        """The logits of a few ordinary texts, or else None."""
        if not self._shortcut or type(texts) is not list or len(texts) > SHORTCUT_TEXTS:
            return None
        with self._lock:
            return self._shortcut(texts)

    def _score_batch(self, texts: list[str], count: bool) -> tuple[np.ndarray, np.ndarray]:
        with self._lock:
            cut_before = self._tokenizer.texts_cut
            packed = self._encode(texts)
            self.texts_cut += (self._tokenizer.texts_cut - cut_before) * count
            if self._encode.table and not self._shortcut:
                space = self._vocabulary.find(" ")  # Subwords may hold one, as NFKC spells ¨ with it.
                self._shortcut = self._scorer.shortcut(self._encode.table, space, self._ngrams)
            # Formats 1 and 2 leave every text to the network.
            known = np.ones(len(texts), bool) if self._prior_logits is None else self._vocabulary.knows(packed)
            unknown = len(known) - int(np.count_nonzero(known))
            if not unknown:
                return self._logits(packed), known
            self.texts_unknown += unknown * count
            logits = np.full((len(texts), len(self.classes_)), self._prior_logits)
            if known.any():
                logits[known] = self._logits(packed.take(np.flatnonzero(known)))
        return logits, known

    def _logits(self, texts: Packed) -> np.ndarray:
        logits = self._scorer.logits(texts)
        if self._ngrams:
            self._ngrams.add_logits(texts, logits)
        return logits

    def explain(self, text: str, label: Label | None = None) -> Explanation:
        """Why the text gets this label, by default its likeliest."""
        classes = self.saved.classes
        require(label is None or label in classes, f"There is no class {label!r}. The classes are {listing(classes)}.")
        [logits], [is_known] = self._score([text], count=False)
        target = int(logits.argmax()) if label is None else classes.index(label)
        logit = float(logits[target])
        if not is_known:
            return Explanation(text, classes[target], logit, bias=logit, phrases=[])
        phrases, bias = self._explain_exactly(text, target) or self._explain_by_occlusion(text, target)
        return Explanation(text, classes[target], logit, bias, phrases)

    def _explain_exactly(self, text: str, target: int) -> tuple[list[explanation.Phrase], float] | None:
        if self.saved.tokenizer.plugin:  # Only a built-in tokenizer can say where its tokens are in the text.
            return None
        with self._lock:
            packed = self._encode([text])
            if not (windows := self._scorer.windows(packed, target)):
                return None
            located = zip(self._tokenizer(text), token_spans(self._tokenizer, text), strict=True)
        spans = [part for token, span in located for part in piece_spans(span, self._vocabulary.pieces(token))]
        by_path = [windows, self._ngrams.windows(packed, target)] if self._ngrams else [windows]
        starts, widths, terms = (np.concatenate(arrays) for arrays in zip(*by_path, strict=True))
        phrases = explanation.from_windows(text, spans, starts, widths, terms)
        # A filter that does best on the padding has no phrase, so its term counts as bias.
        unplaced = float(terms.sum(dtype=float)) - sum(phrase.weight for phrase in phrases)
        return phrases, float(self.saved.output.bias[target]) + unplaced

    def _explain_by_occlusion(self, text: str, target: int) -> tuple[list[explanation.Phrase], float]:
        def target_logits(texts: Iterable[str]) -> np.ndarray:
            logits, _ = self._score(texts, count=False)
            if self.task.exclusive:  # Softmax ignores what all classes share.
                logits -= logits.mean(1, keepdims=True)
            return logits[:, target]

        with self._lock:
            runs = explanation.runs_of_words(text, self._tokenizer)
        return explanation.by_occlusion(text, runs, target_logits), float(target_logits([""])[0])

    def warm_up(self, words: int | None = None) -> Self:
        """Load the kernels and fill the caches now, and not during predictions: for the commonest `words`, or all."""
        words = len(self.saved.words) if words is None else words
        if not self.saved.needs_torch:  # Beside torch, the kernels would not repay their loading.
            with self._lock:
                self._encode.warm_up(words)
                self._scorer.warm_up(words)
                if self._ngrams:
                    self._ngrams.warm_up()
                self._logits(Packed.join([[0]]))
            for _ in range(2):  # The second time tries the shortcut.
                self._score([""], count=False)
        return self

    def __repr__(self) -> str:
        saved = self.saved
        facts = [saved.network.name, f"{len(saved.words):,} tokens"]
        if self.policy:
            facts.append(f"abstains for a precision of {self.policy.precision:g}")
        facts.append(f"{len(saved.classes):,} {'classes' if self.task.exclusive else 'labels'}")
        return f"<Predictor: {', '.join(facts)}: {listing(map(repr, saved.classes), 5)}>"

    def __reduce__(self) -> tuple[type["Predictor"], tuple[SavedModel]]:
        return Predictor, (self.saved,)  # Worker processes build their own caches.


def load(folder: str | os.PathLike[str], trust_code: bool = False) -> Predictor:
    """The model in a model folder, or in a run's folder, ready to predict at full speed.

    A model that was trained with your own network, tokenizer or pooling imports that code, and needs `trust_code`.
    """
    return Predictor(read_model(Path(folder), trust_code)).warm_up(WARM_WORDS)


def as_predictor(model: Any) -> Predictor:
    """From a model's folder, a loaded model or a fitted estimator."""
    if isinstance(model, str | os.PathLike):
        return Predictor(read_model(Path(model)))
    model = getattr(model, "predictor_", model)
    require(isinstance(model, Predictor), "The model must be a folder, a loaded model or a fitted TextClassifier.")
    return model


def top_labels(classes: np.ndarray, probabilities: np.ndarray, count: int) -> list[list[dict[str, Any]]]:
    """Each text's likeliest labels."""
    best = np.argsort(-probabilities, kind="stable")[:, :count]
    labels, highest = classes[best], np.take_along_axis(probabilities, best, 1).round(6)
    return [
        [{"label": label, "probability": probability} for label, probability in zip(*row, strict=True)]
        for row in zip(labels.tolist(), highest.tolist(), strict=True)
    ]


def prior_logits(model: SavedModel) -> np.ndarray | None:
    """The logits whose probabilities are the classes' priors."""
    if model.priors is None:
        return None
    logits = model.task.logits(np.clip(model.priors, 1e-12, 1 - 1e-12))
    return logits - logits.mean() if model.task.exclusive else logits
