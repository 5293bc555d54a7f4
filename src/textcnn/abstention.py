"""Choosing when a model answers, so that its precision is guaranteed.

The candidates are fixed without looking at the labels, from strict to lenient. They are tested in that order, each by
an exact binomial test, as in Learn then Test (Angelopoulos et al., 2021). So the search needs no further correction.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from textcnn.data.rows import Row
from textcnn.evaluation.evaluate import check_labels, rows_in_memory
from textcnn.evaluation.overlap import overlap_warnings, refuse_training_rows
from textcnn.evaluation.trials import Trials
from textcnn.runtime.errors import UserError, require
from textcnn.runtime.inputs import text_list
from textcnn.runtime.model import Policy, SavedModel
from textcnn.runtime.predictor import Predictor, as_predictor

log = logging.getLogger(__name__)

RISK = 0.1  # that a policy's true precision is below its target
CONFIDENCE = f"{1 - RISK:.0%}"
STEPS = 100
# A run of tests ends at its first failure. So that one early mistake does not end the search, runs start at several
# steps, each with a share of the risk. A run that gets as far as the next start passes its share on.
STARTS = {5: 0.1, 15: 0.15, 30: 0.25, 60: 0.5}
MIN_OUT_OF_SCOPE = 0.01  # of the labelled rows. Even the most lenient policy refuses what is less in scope than those.
# For each row that fails on probability, so many fail on scope. Without off-topic rows, that test only costs coverage.
SCOPE_RATIO, SCOPE_RATIO_WITH_OFF_TOPIC = 0.25, 1.0


class _Tally(NamedTuple):
    """For each candidate. Copies of a row are no further evidence for it, but a common mistake counts against it."""

    answered: np.ndarray
    mistakes: np.ndarray
    answered_with_copies: np.ndarray
    mistakes_with_copies: np.ndarray

    @property
    def observed(self) -> np.ndarray:
        """The precision, with or without the copies: whichever is lower."""
        errors = self.mistakes / np.maximum(self.answered, 1)
        errors_with_copies = self.mistakes_with_copies / np.maximum(self.answered_with_copies, 1)
        return np.where(self.answered > 0, 1 - np.maximum(errors, errors_with_copies), 0)


def calibrate(model: Any, texts: Any, labels: Any, precision: float = 0.98, off_topic: Any = None) -> Predictor:
    """A copy of a model that abstains where it is unsure, so that its answers reach a precision with 90% confidence.

    Args:
        model: A model's folder, a loaded model or a fitted estimator. It stays as it is.
        texts: Texts that it was not trained on: a list, a Series, or a table with its text columns.
        labels: As for `evaluate`.
        precision: The fraction of the answers that must be right.
        off_topic: Texts that belong to no class, in about their proportion of your traffic.

    Raises:
        UserError: If these rows cannot promise that precision. The message names one that they can.
    """
    saved = as_predictor(model).saved
    rows = rows_in_memory(saved, texts, labels)
    check_labels(rows, saved)
    others = [] if off_topic is None else text_list(off_topic, saved.columns)
    return Predictor(calibrate_rows(saved, rows, precision, others)[0]).warm_up(0)


def calibrate_rows(
    model: SavedModel, rows: Sequence[Row], precision: float, off_topic: Sequence[str] = ()
) -> tuple[SavedModel, dict[str, Any]]:
    """The model with a new policy in place of any that it had, and how that does on these rows."""
    require(0 < precision < 1, f"The precision must be above 0 and below 1, as in 0.98, and not {precision:g}.")
    texts, labels = [row.text for row in rows], [row.labels for row in rows]
    refuse_training_rows(model, texts)
    for warning in overlap_warnings(model, texts):
        log.warning("%s", warning)
    trials = Trials.of(Predictor(replace(model, policy=None)), texts, labels, off_topic)
    policy = choose_policy(trials, float(precision))
    _log_promise(trials, policy)
    thresholds = {"min_probability": policy.min_probability, "min_scope": policy.min_scope}
    return replace(model, policy=policy), trials.summary(policy) | thresholds


def _log_promise(trials: Trials, policy: Policy) -> None:
    answered, is_off_topic = trials.answered(policy), trials.is_off_topic
    log.info("The new model answers %.1f%% of the labelled rows.", 100 * answered[~is_off_topic].mean())
    log.info("On texts like these, its precision is at least %g, with %s confidence.", policy.precision, CONFIDENCE)
    if is_off_topic.any():
        log.info(
            "It answers %.1f%% of the off-topic texts. The promise holds while those are at most %.1f%% of all texts.",
            100 * answered[is_off_topic].mean(),
            100 * trials.distinct().is_off_topic.mean(),
        )
    else:
        log.info("The promise does not cover texts about other topics. --off-topic FILE takes examples of those.")


def choose_policy(trials: Trials, precision: float) -> Policy:
    """The most lenient candidate whose precision is at least `precision`, with 90% confidence."""
    distinct = trials.distinct()
    candidates = _candidates(distinct, precision)
    tally = _Tally(*_count(distinct, candidates), *_count(trials, candidates))
    step = _last_to_pass(tally, precision)
    if step is None:
        raise UserError(_why_not(tally, precision, len(distinct.is_right), len(trials.is_right)))
    return candidates[step]


def _count(trials: Trials, candidates: list[Policy]) -> tuple[np.ndarray, np.ndarray]:
    masks = [trials.answered(policy) for policy in candidates]
    return np.array([mask.sum() for mask in masks]), np.array([(mask & ~trials.is_right).sum() for mask in masks])


def _candidates(trials: Trials, precision: float) -> list[Policy]:
    """Each lets another hundredth of the labelled rows pass on probability."""
    rows = trials.may_answer & ~trials.is_off_topic
    require(rows.any(), "No row has both a label and a token that the model knows.")
    failing = 1 - np.arange(1, STEPS + 1) / STEPS
    ratio = SCOPE_RATIO_WITH_OFF_TOPIC if trials.is_off_topic.any() else SCOPE_RATIO
    probabilities = _cuts(trials.confidence[rows], failing)
    probabilities[-1] = 0
    scopes = _cuts(trials.scope[rows], np.maximum(ratio * failing, MIN_OUT_OF_SCOPE))
    return [Policy(precision, *pair) for pair in zip(probabilities.tolist(), scopes.tolist(), strict=True)]


def _cuts(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Thresholds with those shares of the values below. Each lies between two values, so rounding decides no row."""
    distinct = np.unique(values)
    midpoints = np.r_[distinct[0] - 1e-3, (distinct[:-1] + distinct[1:]) / 2]
    return midpoints[distinct.searchsorted(np.quantile(values, shares, method="lower"))]


def _last_to_pass(tally: _Tally, precision: float) -> int | None:
    """Fixed-sequence tests with several starts, also known as the fallback procedure."""
    last, level, waiting = None, 0.0, 0.0
    steps = zip(tally.answered.tolist(), tally.mistakes.tolist(), tally.observed.tolist(), strict=True)
    for step, (count, wrong, observed) in enumerate(steps):
        waiting += RISK * STARTS.get(step + 1, 0)
        if precision**count <= waiting:  # A run waits for a step with so many rows that it could pass.
            level, waiting = level + waiting, 0.0
        if level and observed >= precision and special.bdtr(wrong, count, 1 - precision) <= level:
            last = step
        else:
            level = 0.0
    return last


def _why_not(tally: _Tally, precision: float, distinct: int, rows: int) -> str:
    needed = math.ceil(math.log(RISK, precision))
    promise = f"a precision of {precision:g} with {CONFIDENCE} confidence"
    counted = f"{rows:,} rows" if distinct == rows else f"Copies count once, and {distinct:,} of {rows:,} rows"
    if tally.answered[-1] < needed:
        reason = f"{counted} are too few to promise {promise}: that takes {needed:,} answers with no mistake."
    elif (tally.observed >= precision).any():
        reason = f"{counted} are too few to promise {promise}: too few of the model's answers are that precise."
    else:
        reason = f"No threshold gives {promise}: the best on these rows is {tally.observed.max():.3f}."
    lower = [target / 100 for target in range(99, 0, -1) if target / 100 < precision]
    best = next((target for target in lower if _last_to_pass(tally, target) is not None), None)
    return f"{reason} These rows can promise {best:g}." if best else reason
