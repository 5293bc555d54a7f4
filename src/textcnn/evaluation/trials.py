"""Which texts a policy answers, and how precisely."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from textcnn.data.copies import number_copies
from textcnn.evaluation.predictions import BATCH_ROWS
from textcnn.evaluation.scores import design_effect
from textcnn.runtime.model import Policy
from textcnn.runtime.predictor import Predictor
from textcnn.runtime.task import Label, label_sets


@dataclass(frozen=True)
class Trials:
    """What a model makes of some texts that it was not trained on."""

    confidence: np.ndarray
    scope: np.ndarray
    may_answer: np.ndarray  # under a policy that is lenient enough
    is_right: np.ndarray
    is_off_topic: np.ndarray
    copies: np.ndarray  # a number for each row, which its copies share

    @classmethod
    def of(
        cls, model: Predictor, texts: Sequence[str], labels: Sequence[Sequence[Label]], off_topic: Sequence[str] = ()
    ) -> Self:
        """Any label for an off-topic text is a mistake. A row whose labels the model lacks is off topic too."""
        texts = [*texts, *off_topic]
        truths = label_sets([*labels, *[()] * len(off_topic)])
        classes = set(map(str, model.classes_.tolist()))
        is_off_topic = np.array([bool(truth) and classes.isdisjoint(truth) for truth in truths])
        is_off_topic[len(labels) :] = True
        parts = []
        for first in range(0, len(texts), BATCH_ROWS):
            batch = slice(first, first + BATCH_ROWS)
            answers = model.classify(texts[batch])
            matches = model.task.is_right(answers.best, truths[batch])
            parts.append((answers.confidence, model.in_scope(texts[batch]), answers.known, matches))
        confidence, scope, known, is_right = map(np.concatenate, zip(*parts, strict=True))
        # An empty list for an off-topic text is as good as no answer, and must not raise the precision.
        may_answer = known & ~(is_off_topic & is_right)
        return cls(confidence, scope, may_answer, is_right, is_off_topic, number_copies(texts, truths))

    def distinct(self) -> Self:
        """With one of each row's copies."""
        _, rows = np.unique(self.copies, return_index=True)
        return type(self)(*(column[rows] for column in vars(self).values()))

    def answered(self, policy: Policy) -> np.ndarray:
        return self.may_answer & (self.confidence >= policy.min_probability) & (self.scope >= policy.min_scope)

    def summary(self, policy: Policy) -> dict[str, Any]:
        """As `metrics.json` has it. With no text answered, the precision is None."""
        answered = self.answered(policy)
        count, mistakes = int(answered.sum()), int((answered & ~self.is_right).sum())
        right, wrong = np.array([count - mistakes, mistakes]) / design_effect(self.copies[answered])
        low = special.betaincinv(right, wrong + 1, 0.025) if right else 0
        high = special.betaincinv(right + 1, wrong, 0.975) if wrong else 1
        return {
            "target": policy.precision,
            "coverage": float(answered.mean()),
            "precision": 1 - mistakes / count if count else None,
            "precision_interval": {"low": float(low), "high": float(high)},  # Clopper and Pearson's
            "answered": count,
            "off_topic": int(self.is_off_topic.sum()),
            "off_topic_answered": int((answered & self.is_off_topic).sum()),
        }
